"""Runs groups of measures, and collects their results."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from benchmarks.report.results import Results
from benchmarks.suite import ranks
from benchmarks.suite.catalog import Input
from benchmarks.suite.divided import measure_divided
from benchmarks.suite.groups import GROUPS, OUTLIERS_SUFFIX, Group

PROCESS_OPTIONS = {
    "process": [],
    "process_cpu": ["--devices", "cpu"],
    "process_gpu": ["--devices", "0"],
}
PYTHON_PROGRAM = Path(__file__).parent.parent / "python_problem.py"
PYTHON_MEASURES = ("python_built_in", "python_function")


def selects(patterns: str, name: str) -> bool:
    """As in occator_benchmark: the last shell pattern that matches decides, and - leaves out."""
    selected = patterns.startswith("-")
    for pattern in patterns.split(","):
        if fnmatchcase(name, pattern.removeprefix("-")):
            selected = not pattern.startswith("-")
    return selected


@dataclass(frozen=True)
class Run:
    # Holds occator_benchmark and occator.
    programs: Path
    # Holds the suite's files.
    folder: Path
    # Patterns for the inputs' names.
    only: str
    budget: float
    # These replace each group's own.
    solvers: str | None = None
    measures: str | None = None

    def describe_machine(self) -> dict[str, str]:
        command = [str(self.programs / "occator_benchmark"), "--describe"]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        return dict(line.split("\t", 1) for line in lines.splitlines())

    def files_of(self, name: str) -> list[Input]:
        return [each for each in GROUPS[name].files if selects(self.only, each.name)]

    def measure(self, name: str, results: Results) -> bool:
        """Adds the group's results on the files that exist. Returns whether all checks passed."""
        files = [each for each in self.files_of(name) if (self.folder / each.file).exists()]
        if name.startswith("divided-"):
            wanted = partial(selects, self.measures or GROUPS[name].measures)
            passed = [
                measure_divided(self.programs, self.folder / each.file, each, wanted, results)
                for each in files
            ]
            return all(passed)
        if name == "process":
            return self._time_processes(GROUPS[name], files, results)
        if name == "python-problem":
            return self._time_python(GROUPS[name], files, results)
        if name == "ranks-solve":
            return self._solve_on_ranks(GROUPS[name], files, results)
        group = GROUPS[name]
        if not group.has_one_thread:
            return self._call_benchmark(group, files, results)
        # Three of four cores stay idle, so that no process is short of memory bandwidth.
        with ThreadPoolExecutor(max(1, int(results.machine["threads"]) // 4)) as pool:
            passed = list(
                pool.map(lambda each: self._call_benchmark(group, [each], results), files[::-1])
            )
        return all(passed)

    def _solve_on_ranks(self, group: Group, files: list[Input], results: Results) -> bool:
        if not (self.programs / "occator-mpi").exists():
            print("ranks-solve is left out: it needs occator-mpi", file=sys.stderr)
            return True
        passed = [
            ranks.measure_solve(self.programs, self.folder / each.file, each.name, count, results)
            for each in files
            for count in ranks.RANK_COUNTS
            if selects(self.measures or group.measures, f"factorize_on_{count}_ranks")
        ]
        return all(passed)

    def _call_benchmark(self, group: Group, files: list[Input], results: Results) -> bool:
        inputs = [each for each in group.built_in if selects(self.only, each[1:])]
        options = [f"--budget={self.budget}", *group.options]
        options += [f"--solvers={self.solvers or group.solvers}"]
        options += [f"--measures={self.measures or group.measures}"]
        for each in files:
            path = (self.folder / each.file).absolute()
            inputs.append(f"@outliers:{path}" if group.with_outliers else str(path))
            name = each.name + OUTLIERS_SUFFIX if group.with_outliers else each.name
            if each.linear_solver:
                options.append(f"--linear-solver={name}={each.linear_solver}")
            if each.reference_cost and not group.with_outliers:
                options.append(f"--reference-cost={name}={each.reference_cost}")
        if not inputs:
            return True
        with tempfile.NamedTemporaryFile("r", encoding="utf-8") as figures:
            program = str(self.programs / "occator_benchmark")
            command = [program, *options, f"--figures={figures.name}", *inputs]
            threads = {"OMP_NUM_THREADS": "1"} if group.has_one_thread else {}
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, text=True, env=os.environ | threads
            ) as process:
                times = ""
                for line in process.stdout or ():
                    print(line, end="", flush=True)
                    times += line
            results.add_tsv(times + figures.read())
        return process.returncode == 0

    def _time_python(self, group: Group, files: list[Input], results: Results) -> bool:
        # A build's own package comes before an installed one.
        path = [str(self.programs.parent / "python"), os.environ.get("PYTHONPATH", "")]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))}
        probe = [sys.executable, "-c", "import occator, torch"]
        if subprocess.run(probe, env=environment, capture_output=True, check=False).returncode != 0:
            print("python-problem is left out: it needs the package and PyTorch", file=sys.stderr)
            return True
        passed = self._call_benchmark(group, files, results)
        measures = [
            each for each in PYTHON_MEASURES if selects(self.measures or group.measures, each)
        ]
        for each in files if measures else ():
            command = [sys.executable, str(PYTHON_PROGRAM), f"--budget={self.budget}"]
            command += [str(self.folder / each.file), str(each.reference_cost), *measures]
            run = subprocess.run(
                command, env=environment, stdout=subprocess.PIPE, text=True, check=False
            )
            print(run.stdout, end="", flush=True)
            results.add_tsv(run.stdout)
            times = (results.times.get((each.name, "occator", name), math.nan) for name in measures)
            passed = passed and not math.isnan(sum(times))
        return passed

    def _time_processes(self, group: Group, files: list[Input], results: Results) -> bool:
        passed = True
        for each in files:
            for measure, options in PROCESS_OPTIONS.items():
                lacks_gpu = measure == "process_gpu" and "gpu" not in results.machine
                if lacks_gpu or not selects(self.measures or group.measures, measure):
                    continue
                path = (self.folder / each.file).absolute()
                ms = self._median_ms(
                    [str(self.programs / "occator"), "optimize", str(path), *options]
                )
                results.times[each.name, "occator", measure] = ms
                print(f"{each.name}\toccator\t{measure}\t{ms:.6g}\tnan", flush=True)
                passed = passed and not math.isnan(ms)
        return passed

    def _median_ms(self, command: list[str]) -> float:
        """By occator_benchmark's rule: a warm-up, and then runs until the budget is spent."""
        seconds: list[float] = []
        while len(seconds) < 2 or sum(seconds[1:]) < self.budget:
            start = time.perf_counter()
            if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0:
                print(f"failed: {' '.join(command)}", file=sys.stderr)
                return math.nan
            seconds.append(time.perf_counter() - start)
        return 1e3 * statistics.median(seconds[1:])
