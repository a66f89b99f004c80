"""Least squares divided among MPI ranks and among shares of one GPU, as whole processes."""

import hashlib
import json
import math
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.report.results import Results
from benchmarks.suite.catalog import Input
from benchmarks.suite.groups import DIVIDED_COUNTS, shares_of_one_gpu

# How far the final cost may be from that of one rank. Rounding decides which of kitti-250's steps
# are accepted.
EXACT_TOLERANCE = 1e-6
LOOSE_TOLERANCE = 1e-3
SENSITIVE = ("kitti-250",)


@dataclass(frozen=True)
class Outcome:
    seconds: float
    report: dict[str, Any]
    output_hash: str


def on_ranks(programs: Path, count: int) -> list[str]:
    """`mpirun` takes its options from the environment."""
    return ["mpirun", "-n", str(count), str(programs / "occator-mpi")]


def optimize(program: list[str], path: Path, options: list[str]) -> Outcome | None:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / path.name
        command = [*program, "optimize", str(path), "--output", str(output), "--json", *options]
        start = time.perf_counter()
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            print(f"failed: {shlex.join(command)}\n{process.stderr[-2000:]}", file=sys.stderr)
            return None
        digest = hashlib.sha256(output.read_bytes()).hexdigest()
        return Outcome(seconds, json.loads(process.stdout), digest)


def figures_of(report: dict[str, Any]) -> dict[str, float]:
    figures = {key: report[key] for key in ("final_cost", "iterations", "cg_iterations")}
    figures |= {"solve_ms": 1e3 * report["optimize_seconds"], "peak_bytes": report["peak_bytes"]}
    if "rank_resident_bytes" in report:
        figures["resident_bytes"] = report["rank_resident_bytes"]
    if shares := report.get("shares"):
        sent = max(share["sent_bytes"] - share["setup_sent_bytes"] for share in shares)
        residuals = [share["residuals"] for share in shares]
        figures["iteration_bytes"] = sent / max(report["iterations"], 1)
        figures["imbalance"] = max(residuals) * len(residuals) / sum(residuals)
    return figures


def measure_divided(
    programs: Path, path: Path, each: Input, wanted: Callable[[str], bool], results: Results
) -> bool:
    """A measure is STEPS_WAY_COUNT: default or exact steps, on CPU ranks, GPU ranks or GPU shares.

    Its time is NaN if the cost is not that of a count of 1, or if a second run on 3 differs.
    """
    has_mpi, has_gpu = (programs / "occator-mpi").exists(), "gpu" in results.machine
    passed = True
    for steps, solver in ("default", "auto"), ("exact", "sparse_schur"):
        is_strict = steps == "exact" and each.name not in SENSITIVE
        tolerance = EXACT_TOLERANCE if is_strict else LOOSE_TOLERANCE
        for way, possible in (
            ("ranks", has_mpi),
            ("gpu_ranks", has_mpi and has_gpu),
            ("shares", has_gpu),
        ):
            cost = None
            for count in DIVIDED_COUNTS if possible else ():
                measure = f"{steps}_{way}_{count}"
                if not wanted(measure):
                    continue
                program = on_ranks(programs, count)
                devices = ["--devices", "cpu" if way == "ranks" else "0", "--threads", "1"]
                if way == "shares":
                    program = [str(programs / "occator")]
                    devices = ["--devices", shares_of_one_gpu(count)]
                options = [*devices, "--linear-solver", solver, "--max-iterations", "100"]
                outcome = optimize(program, path, options)
                ms = math.nan
                if outcome is not None:
                    cost = cost or outcome.report["final_cost"]
                    again = optimize(program, path, options) if count == 3 else outcome
                    repeats = again is not None and again.output_hash == outcome.output_hash
                    if repeats and abs(outcome.report["final_cost"] / cost - 1) <= tolerance:
                        ms = 1e3 * outcome.seconds
                    for figure, value in figures_of(outcome.report).items():
                        results.figures[each.name, "occator", f"{measure}_{figure}"] = value
                results.times[each.name, "occator", measure] = ms
                print(f"{each.name}\toccator\t{measure}\t{ms:.6g}\tnan", flush=True)
                passed = passed and not math.isnan(ms)
    return passed
