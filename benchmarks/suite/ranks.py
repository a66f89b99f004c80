"""Runs `occator-mpi solve` on ranks of one thread each."""

import json
import math
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.report.results import Results
from benchmarks.suite.divided import on_ranks

RANK_COUNTS = (1, 2, 3, 8)
TOLERANCE = 1e-14


def _summary_of(command: list[str]) -> dict[str, Any] | None:
    process = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode != 0:
        print(f"failed: {shlex.join(command)}", file=sys.stderr)
        return None
    summary: dict[str, Any] = json.loads(process.stdout)
    return summary


def measure_solve(programs: Path, path: Path, name: str, count: int, results: Results) -> bool:
    """One process makes one factorization, so this is the time of a first one."""
    arguments = ["solve", str(path), "--devices=cpu", "--threads=1"]
    summary = _summary_of([*on_ranks(programs, count), *arguments])
    measure = f"factorize_on_{count}_ranks"
    error = summary["backward_error"] if summary else math.nan
    ms = 1e3 * summary["factorize_seconds"] if summary and error <= TOLERANCE else math.nan
    results.times[name, "occator", measure] = ms
    results.figures[name, "occator", f"{measure}_error"] = error
    print(f"{name}\toccator\t{measure}\t{ms:.6g}\t{error:.3g}", flush=True)
    if summary:
        largest = max(share["factor_bytes"] for share in summary["shares"])
        part = largest / summary["factor_bytes"]
        results.figures[name, "occator", f"{measure}_largest_part"] = part
    return not math.isnan(ms)
