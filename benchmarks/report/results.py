"""The results of one run on one machine, and their files."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

SOLVER_NAMES = {
    "occator": "Occator",
    "ceres": "Ceres",
    "cholmod": "CHOLMOD",
    "cudss": "cuDSS",
    "cusparse": "cuSPARSE",
    "eigen": "Eigen",
    "pardiso": "PARDISO",
}

# The input, the solver, and the measure or figure.
Key = tuple[str, str, str]


@dataclass
class Results:
    # What `occator_benchmark --describe` printed.
    machine: dict[str, str] = field(default_factory=dict)
    # In milliseconds. NaN stands for a result that failed its check.
    times: dict[Key, float] = field(default_factory=dict)
    # These include the error of each time, as MEASURE_error.
    figures: dict[Key, float] = field(default_factory=dict)

    def get(self, name: str, solver: str, measure: str) -> float | None:
        key = name, solver, measure
        return self.times.get(key, self.figures.get(key))

    def inputs(self) -> list[str]:
        return list(dict.fromkeys(key[0] for key in [*self.times, *self.figures]))

    def add_tsv(self, text: str) -> None:
        """Takes the times or the figures of occator_benchmark, from one run or several in a row.

        A time that comes more than once is the least of them, or NaN if any is.
        """
        times: dict[Key, float] = {}
        for number, line in enumerate(text.splitlines(), 1):
            match line.split("\t"):
                case ["input", "solver", *_] | [""]:
                    pass
                case [name, solver, measure, time, error]:
                    both = float(time), times.get((name, solver, measure), math.inf)
                    times[name, solver, measure] = math.nan if math.isnan(sum(both)) else min(both)
                    self.figures[name, solver, f"{measure}_error"] = float(error)
                case [name, solver, figure, value]:
                    self.figures[name, solver, figure] = float(value)
                case _:
                    raise ValueError(f"line {number} is not a row of occator_benchmark")
        self.times |= times

    def save(self, path: Path) -> None:
        rows = {"times": _to_rows(self.times), "figures": _to_rows(self.figures)}
        replace_file(path, json.dumps({"machine": self.machine} | rows, indent=1) + "\n")


def load(path: Path) -> Results:
    """From the JSON that `save` wrote, or the TSV that occator_benchmark printed."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not text.lstrip().startswith("{"):
            results = Results()
            results.add_tsv(text)
            return results
        saved = json.loads(text)
        return Results(saved["machine"], _from_rows(saved["times"]), _from_rows(saved["figures"]))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} does not hold results of the benchmark: {error}") from error


def replace_file(path: Path, text: str) -> None:
    """Writes the file whole or not at all."""
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def _to_rows(values: dict[Key, float]) -> list[list[object]]:
    """JSON has no NaN or infinity, so both become null."""
    return [[*key, value if math.isfinite(value) else None] for key, value in values.items()]


def _from_rows(rows: list[tuple[str, str, str, float | None]]) -> dict[Key, float]:
    return {(a, b, c): math.nan if value is None else float(value) for a, b, c, value in rows}
