"""The tables of least squares on several ranks and shares."""

from benchmarks.report.results import Results
from benchmarks.report.table import Cell, Column, Table, exponent, ratio, value, whole
from benchmarks.suite import catalog, groups

PROBLEMS = [each.name for each in catalog.PROBLEMS]


def _largest_difference(way: str) -> Cell:
    """Of the final costs from that of one. A failed check shows as its time does."""

    def cell(results: Results, name: str) -> float | None:
        measures = [f"exact_{way}_{count}" for count in groups.DIVIDED_COUNTS]
        times = [results.get(name, "occator", measure) for measure in measures]
        costs = [results.get(name, "occator", f"{measure}_final_cost") for measure in measures]
        if None in times:
            return None
        differences = [abs(cost / costs[0] - 1) for cost in costs if cost and costs[0]]
        return max(differences, default=0) + 0 * sum(time or 0 for time in times)

    return cell


def _against_one(figure: str) -> Cell:
    return ratio(value(f"default_ranks_1{figure}"), value(f"default_ranks_8{figure}"))


DIVIDED = {
    "divided-speed": Table(
        "Problem",
        PROBLEMS,
        value("default_ranks_8"),
        [
            Column("1 rank, s", value("default_ranks_1", scale=1e-3)),
            Column("8 ranks, s", value("default_ranks_8", scale=1e-3)),
            Column("Speed-up", _against_one("")),
            Column("Of `Solve` alone", _against_one("_solve_ms")),
            Column("1 rank, MB", value("default_ranks_1_resident_bytes", scale=1e-6)),
            Column("Largest of 8, MB", value("default_ranks_8_resident_bytes", scale=1e-6)),
            Column("Iterations", value("default_ranks_8_iterations"), whole),
            Column("Of conjugate gradients", value("default_ranks_8_cg_iterations"), whole),
            Column("Sent in each, MB", value("default_ranks_8_iteration_bytes", scale=1e-6)),
        ],
    ),
    "divided-costs": Table(
        "Problem",
        PROBLEMS,
        value("exact_ranks_1"),
        [
            Column("CPU ranks", _largest_difference("ranks"), exponent),
            Column("GPU ranks", _largest_difference("gpu_ranks"), exponent),
            Column("GPU shares", _largest_difference("shares"), exponent),
            Column("Largest of 8 over the mean", value("exact_ranks_8_imbalance")),
        ],
    ),
}
