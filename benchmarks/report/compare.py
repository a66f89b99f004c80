"""Compares Occator's times in two runs."""

import math
import statistics

from benchmarks.report.results import Results


def compare(old: Results, new: Results, tolerance: float) -> tuple[str, bool]:
    """Returns a report, and whether every old time has a new one at most that fraction longer."""
    ratios: dict[str, dict[str, float]] = {}
    faults = []
    for (name, solver, measure), before in old.times.items():
        if solver != "occator" or math.isnan(before):
            continue
        after = new.times.get((name, solver, measure), math.nan)
        if math.isnan(after):
            faults.append(f"{name} {measure}: no new time")
            continue
        ratios.setdefault(measure, {})[name] = ratio = after / before
        if ratio > 1 + tolerance:
            faults.append(f"{name} {measure}: {before:.4g} to {after:.4g} ms, {ratio - 1:+.1%}")
    if not ratios:
        raise ValueError("the two runs have no time of Occator's in common")

    lines = ["New time over old:"]
    for measure, by_input in ratios.items():
        mean = statistics.geometric_mean(by_input.values())
        lines.append(f"{measure}: geometric mean {mean:.3f} of {len(by_input)}")
        lines.append("  " + "  ".join(f"{name} {ratio:.2f}" for name, ratio in by_input.items()))
    limit = f"more than {100 * tolerance:g}% longer"
    lines += [f"Missing, or {limit}:", *faults] if faults else [f"No time is {limit}."]
    return "\n".join(lines), not faults
