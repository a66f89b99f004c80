"""Times the Python package beside cholespy, from PyTorch, and prints TSV."""

import argparse
import os
import pathlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import cholespy
import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg
import torch

import occator

PACKAGES = {"occator": occator, "cholespy": cholespy}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def median_ms(call: Callable[[], object], budget: float, waits: bool = True) -> float:
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 2001):
        wait()
        start = time.perf_counter()
        call()
        if waits:
            wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def report(name: str, package: str, measure: str, value: float) -> None:
    print(f"{name}\t{package}\t{measure}\t{value:.4g}", flush=True)


def builder(package: str, matrix: Any) -> Callable[[], Any]:
    coo, module = sp.coo_matrix(matrix), PACKAGES[package]
    arrays = [torch.tensor(array, device=DEVICE) for array in (coo.row, coo.col, coo.data)]
    return lambda: module.CholeskySolverF(coo.shape[0], *arrays, module.MatrixType.COO)


def solve(solver: Any, b: Any) -> Any:
    x = torch.empty_like(b)
    solver.solve(b, x)
    return x


def right_hand_sides(matrix: Any) -> Any:
    b = np.random.default_rng(0).standard_normal((matrix.shape[0], 3))
    return torch.tensor(b, dtype=torch.float32, device=DEVICE)


def benchmark(name: str, package: str, matrix: Any, budget: float) -> None:
    build, solvers = builder(package, matrix), []
    report(name, package, "build_ms", median_ms(lambda: solvers.append(build()), budget))
    b = right_hand_sides(matrix)
    x, sides = solve(solvers[0], b).cpu().double().numpy(), b.cpu().numpy()
    scale = abs(matrix).sum(axis=1).max() * abs(x).max() + abs(sides).max()
    report(name, package, "backward_error", abs(sides - matrix @ x).max() / scale)
    report(name, package, "solve_ms", median_ms(lambda: solve(solvers[0], b), budget))


def compare_errors(name: str, matrix: Any) -> None:
    """On I + 1000 L, for the uniform Laplacian of the matrix's graph, against SuperLU in double."""
    edges = (sp.tril(matrix, -1) != 0).astype(float)
    edges = edges + edges.T
    stiff = sp.csc_matrix(sp.diags(1 + 1000 * np.ravel(edges.sum(axis=1))) - 1000 * edges)
    b = right_hand_sides(stiff)
    exact = scipy.sparse.linalg.splu(stiff).solve(b.cpu().double().numpy())
    for package in PACKAGES:
        error = solve(builder(package, stiff)(), b).cpu().numpy() - exact
        report(name, package, "forward_error", float(np.linalg.norm(error) / np.linalg.norm(exact)))


def measure_overhead(budget: float) -> None:
    """With no columns, a call does all its work in Python and none in the library."""
    solver, b = builder("occator", sp.identity(1))(), torch.ones(1, 0, device=DEVICE)
    x = torch.empty_like(b)
    report("-", "occator", "overhead_ms", median_ms(lambda: solver.solve(b, x), budget, False))
    b, x = torch.ones(2, 1, 3, device=DEVICE)
    solver.solve(b, x)
    report("-", "occator", "call_ms", median_ms(lambda: solver.solve(b, x), budget, False))


def measure_growth(count: int) -> None:
    matrix = sp.diags([-1.0, 4.0, -1.0], [-1, 0, 1], shape=(200, 200))
    build, b = builder("occator", matrix), right_hand_sides(matrix)

    def bytes_after(solvers: int) -> tuple[int, int]:
        for _ in range(solvers):
            solve(build(), b)
        wait()
        pages = int(pathlib.Path("/proc/self/statm").read_text().split()[1])
        free = torch.cuda.mem_get_info()[0] if DEVICE == "cuda" else 0
        return pages * os.sysconf("SC_PAGE_SIZE"), -free

    before, after = bytes_after(200), bytes_after(count)
    report(f"{count} solvers", "occator", "host_growth_bytes", after[0] - before[0])
    report(f"{count} solvers", "occator", "device_growth_bytes", after[1] - before[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", nargs="*", type=pathlib.Path, help="Matrix Market files")
    parser.add_argument("--packages", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--budget", type=float, default=0.3, help="seconds to repeat each measure")
    parser.add_argument("--errors", action="store_true", help="also compare errors on I + 1000 L")
    parser.add_argument("--solvers", type=int, default=0, help="how many to create and drop")
    options = parser.parse_args()

    print("input\tpackage\tmeasure\tvalue")
    # CUDA's start-up and the loading of kernels are in no time.
    small = sp.diags([-1.0, 4.0, -1.0], [-1, 0, 1], shape=(200, 200))
    for package in options.packages:
        solve(builder(package, small)(), right_hand_sides(small))
    measure_overhead(options.budget)
    for path in options.matrices:
        matrix = sp.csr_matrix(scipy.io.mmread(path))
        for package in options.packages:
            benchmark(path.stem, package, matrix, options.budget)
        if options.errors:
            compare_errors(path.stem, matrix)
    if options.solvers:
        measure_growth(options.solvers)


if __name__ == "__main__":
    main()
