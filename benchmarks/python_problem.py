"""Times occator.Problem on PyTorch's tensors for one BAL scene, in occator_benchmark's TSV."""

import argparse
import math
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

import occator

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# As in least_squares/rules.h.
COST_TOLERANCE = 1e-3


def read_scene(path: Path) -> list[Any]:
    """The cameras, the points, the two indices and the pixels."""
    numbers = np.fromfile(path, sep=" ")
    num_cameras, _, count = numbers[:3].astype(int)
    rows, cameras, points = np.split(numbers[3:], np.cumsum([4 * count, 9 * num_cameras]))
    rows = rows.reshape(count, 4)
    indices = rows[:, :2].T.astype(np.int32)
    arrays = cameras.reshape(-1, 9), points.reshape(-1, 3), *indices, rows[:, 2:]
    return [torch.tensor(np.ascontiguousarray(array), device=DEVICE) for array in arrays]


def reprojection(camera: Any, point: Any, pixel: Any) -> Any:
    turn, shift, focal_length, k1, k2 = camera.split([3, 3, 1, 1, 1])
    angle = ((turn * turn).sum() + 1e-30).sqrt()
    axis, cosine = turn / angle, angle.cos()
    local = point * cosine + torch.linalg.cross(axis, point) * angle.sin() + shift
    xy, z = (local + axis * ((axis * point).sum() * (1 - cosine))).split([2, 1])
    p = -xy / z
    r2 = (p * p).sum()
    return focal_length * (1 + r2 * (k1 + k2 * r2)) * p - pixel


def solve(model: Any, scene: list[Any]) -> tuple[float, float, float]:
    """The seconds to pose and solve the problem, those outside the library, and the true cost."""
    cameras, points = scene[0].clone(), scene[1].clone()
    camera_indices, point_indices, pixels = scene[2:]
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    start = time.perf_counter()
    problem = occator.Problem()
    problem.add_residuals(
        model,
        (problem.add_parameters(cameras), camera_indices),
        (problem.add_parameters(points), point_indices),
        data=pixels,
    )
    summary = problem.solve()
    solved = time.perf_counter()
    # The time in C++ includes releasing the problem too.
    del problem
    seconds = time.perf_counter() - start
    residuals = torch.vmap(reprojection)(cameras[camera_indices], points[point_indices], pixels)
    return seconds, solved - start - summary.total_seconds, float(residuals.square().sum() / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("reference_cost", type=float)
    parser.add_argument("measures", nargs="+", choices=["python_built_in", "python_function"])
    parser.add_argument("--budget", type=float, default=0.1, help="seconds to repeat each measure")
    options = parser.parse_args()

    scene = read_scene(options.scene)
    for measure in options.measures:
        model = "bal" if measure == "python_built_in" else reprojection
        # A warm-up.
        solve(model, scene)
        runs = [solve(model, scene)]
        while sum(run[0] for run in runs) < options.budget:
            runs.append(solve(model, scene))
        seconds, overheads, costs = zip(*runs, strict=True)
        excess = max(costs) / options.reference_cost - 1
        ms = 1e3 * statistics.median(seconds) if excess <= COST_TOLERANCE else math.nan
        row = f"{options.scene.stem}\toccator\t{measure}"
        print(f"{row}\t{ms:.6g}\t{excess:.3g}")
        print(f"{row}_overhead_ms\t{1e3 * statistics.median(overheads):.6g}", flush=True)


if __name__ == "__main__":
    main()
