"""Writes results as Markdown tables, and puts them between the markers of a page."""

import math
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.report.results import SOLVER_NAMES, Results

# A number for one input, or None if the run did not measure it.
Cell = Callable[[Results, str], float | None]


def value(measure: str, solver: str = "occator", scale: float = 1) -> Cell:
    def cell(results: Results, name: str) -> float | None:
        found = results.get(name, solver, measure)
        return None if found is None else scale * found

    return cell


def ratio(numerator: Cell, denominator: Cell) -> Cell:
    def cell(results: Results, name: str) -> float | None:
        above, below = numerator(results, name), denominator(results, name)
        return None if above is None or not below else above / below

    return cell


def three_digits(number: float) -> str:
    rounded = float(f"{number:.3g}")
    decimals = 2 - math.floor(math.log10(abs(rounded))) if rounded else 0
    return f"{rounded:,.{max(decimals, 0)}f}"


def whole(number: float) -> str:
    return f"{number:,.0f}"


def percent(number: float) -> str:
    return f"{number:.0%}"


def exponent(number: float) -> str:
    return f"{number:.1e}" if number else "0"


@dataclass(frozen=True)
class Column:
    header: str
    cell: Cell
    write: Callable[[float], str] = three_digits
    # Whether the last row has its geometric mean.
    has_mean: bool = False

    def text(self, number: float | None) -> str:
        if number is None:
            return ""
        return self.write(number) if math.isfinite(number) else "failed"

    def mean(self, numbers: list[float | None]) -> str:
        """A mean over some of the rows would flatter, so it needs them all."""
        usable = [number for number in numbers if number is not None and number > 0]
        if not self.has_mean or len(usable) < len(numbers):
            return ""
        return f"**{self.write(statistics.geometric_mean(usable))}**"


@dataclass(frozen=True)
class Table:
    corner: str
    rows: list[str]
    # An input has a row only if it has a number here.
    required: Cell
    columns: list[Column]
    peers: tuple[str, ...] = ()

    def markdown(self, results: Results) -> str | None:
        """None if the run has no row for it. A column with no number is left out."""
        names = [name for name in self.rows if self.required(results, name) is not None]
        if not names:
            return None
        filled = [(each, [each.cell(results, name) for name in names]) for each in self.columns]
        filled = [each for each in filled if any(number is not None for number in each[1])]
        rows = [[self.corner, *(column.header for column, _ in filled)]]
        for index, name in enumerate(names):
            rows.append([name, *(column.text(numbers[index]) for column, numbers in filled)])
        means = [column.mean(numbers) for column, numbers in filled]
        if any(means) and len(names) > 1:
            rows.append(["**Geometric mean**", *means])
        lines = [f"| {' | '.join(row)} |" for row in rows]
        lines.insert(1, "|---|" + "--:|" * len(filled))
        return "\n".join([*lines, "", self._caption(results.machine)])

    def _caption(self, machine: dict[str, str]) -> str:
        if "threads" not in machine:
            raise ValueError("the results do not name their machine: use the JSON of `measure`")
        hardware = [machine.get("gpu"), f"{machine['threads']} threads of {machine['cpu']}"]
        peers = [f"{SOLVER_NAMES[peer]} {machine[peer]}" for peer in self.peers if peer in machine]
        caption = "; ".join(filter(None, [", ".join(filter(None, hardware)), ", ".join(peers)]))
        return re.sub(r"([\\`*_<\[|])", r"\\\1", caption) + "."


def update_page(page: str, tables: dict[str, Table], runs: list[Results]) -> tuple[str, list[str]]:
    """Returns the page and the names of the tables that were written.

    Each comes from the last run that has rows for it, so that a peer's time is from the same run as
    Occator's. The others stay as they are.
    """
    written = []
    for name, table in tables.items():
        text = next(filter(None, (table.markdown(run) for run in reversed(runs))), None)
        if text is None:
            continue
        begin, end = f"<!-- begin {name} -->\n", f"<!-- end {name} -->"
        before, _, rest = page.partition(begin)
        _, found, after = rest.partition(end)
        if not found:
            raise ValueError(f"the page lacks the markers {begin.strip()} and {end}")
        page = f"{before}{begin}{text}\n{end}{after}"
        written.append(name)
    return page, written
