"""The tables of docs/performance.md, by the names in their markers."""

from benchmarks.report.divided import DIVIDED
from benchmarks.report.results import Results
from benchmarks.report.table import Cell, Column, Table, exponent, percent, ratio, value, whole
from benchmarks.suite import catalog, groups, ranks

PROBLEMS = [each.name for each in catalog.PROBLEMS]
SYSTEMS = [each.name for each in catalog.SYSTEMS]


def _names(group: str) -> list[str]:
    return [argument.removeprefix("@") for argument in groups.GROUPS[group].built_in]


def _speed_up(header: str, peer: str, measure: str, ours: str | None = None) -> Column:
    return Column(header, ratio(value(measure, peer), value(ours or measure)), has_mean=True)


def _excess(header: str, measure: str) -> Column:
    """Of the final cost over Ceres's in the same run."""
    costs = ratio(value(f"{measure}_final_cost"), value("optimize_final_cost", "ceres"))
    return Column(header, costs, lambda number: exponent(number - 1))


def _largest(*cells: Cell) -> Cell:
    def cell(results: Results, name: str) -> float | None:
        numbers = (each(results, name) for each in cells)
        return max((number for number in numbers if number is not None), default=None)

    return cell


def _in_blocks(measure: str, solver: str = "occator") -> Cell:
    """The rows are block sizes, which the measure's name holds."""
    return lambda results, size: results.get("blocks", solver, measure.format(size))


def _largest_share(count: int) -> Column:
    measure = "largest_share_bytes_on_" + groups.shares_of_one_gpu(count)
    return Column(f"{count} shares", ratio(value(measure, scale=count), value("factor_bytes")))


def _check_beyond_a_solve(suffix: str) -> Column:
    """What the checks add to a factorization, less one solve, over the time without them."""

    def excess(results: Results, name: str) -> float | None:
        checked, solve, unchecked = (
            results.get(name, "occator", measure + suffix)
            for measure in ("factorize", "solve1", "factorize_unchecked")
        )
        if checked is None or solve is None or unchecked is None:
            return None
        return (checked - solve) / unchecked - 1

    return Column("Checks, beyond one solve", excess, percent)


def _cpu_table(suffix: str) -> Table:
    def over_the_better(measure: str) -> Column:
        def better(results: Results, name: str) -> float | None:
            times = (results.get(name, peer, measure + suffix) for peer in ("cholmod", "pardiso"))
            return min((time for time in times if time is not None), default=None)

        return Column("Speed-up", ratio(better, value(measure + suffix)), has_mean=True)

    memory = value("resident_bytes" + suffix)
    return Table(
        "System",
        SYSTEMS,
        value("first_solution" + suffix, "cholmod"),
        [
            Column("First solution, ms", value("first_solution" + suffix)),
            over_the_better("first_solution"),
            Column("Refactorize, ms", value("factorize" + suffix)),
            over_the_better("factorize"),
            Column("Solve, ms", value("solve1" + suffix)),
            over_the_better("solve1"),
            _check_beyond_a_solve(suffix),
            Column(
                "Memory / CHOLMOD's",
                ratio(memory, value("resident_bytes" + suffix, "cholmod")),
                has_mean=True,
            ),
            Column("`peak_bytes` / memory", ratio(value("peak_bytes" + suffix), memory)),
        ],
        ("cholmod", "pardiso"),
    )


def _selected_inverse(suffix: str) -> Table:
    measure = "selected_inverse" + suffix
    return Table(
        "System",
        SYSTEMS,
        value(measure),
        [
            Column("First call, ms", value(measure + "_first_ms")),
            Column("Later calls, ms", value(measure)),
            Column(
                "Over the factorization's time",
                ratio(value(measure), value("factorize" + suffix)),
                has_mean=True,
            ),
            Column("Over its peak memory", value(measure + "_peak_ratio"), has_mean=True),
            Column("Difference from solves", value(measure + "_error"), exponent),
        ],
    )


ENTRIES = Column("Entries of L, M", value("factor_nonzeros", scale=1e-6))
CERES = Column("Ceres, ms", value("optimize", "ceres"))
DROP_IN = [
    CERES,
    Column("`occator::Solve`, ms", value("optimize")),
    _speed_up("Speed-up", "ceres", "optimize"),
]
ASSEMBLY = {
    "Eigen's `setFromTriplets`": ("eigen", "assemble"),
    "Occator, from the GPU's memory": ("occator", "assemble"),
    "from the host's": ("occator", "assemble_from_host"),
    "new values on the same triplets": ("occator", "reassemble"),
    "the same positions in another order": ("occator", "reassemble_moved"),
}
ASSEMBLY_TIME = Column("ms", lambda results, row: results.get("triplets", *ASSEMBLY[row]))

LEAST_SQUARES = {
    "arrays": Table(
        "Problem",
        PROBLEMS,
        value("to_cost"),
        [
            Column("To the cost, ms", value("to_cost")),
            Column("Iterations", value("to_cost_iterations"), whole),
            Column("In mixed precision, ms", value("to_cost_mixed")),
            Column("To convergence, ms", value("optimize_arrays")),
            Column("Iterations", value("optimize_arrays_iterations"), whole),
            Column("Solving again, ms", value("optimize_arrays_again")),
            Column("GPU memory, MB", value("optimize_arrays_peak_bytes", scale=1e-6)),
        ],
    ),
    "covariances": Table(
        "Problem",
        PROBLEMS,
        value("covariance_arrays"),
        [
            Column("Ceres, ms", value("covariance", "ceres")),
            Column("`occator::Covariance`, ms", value("covariance")),
            _speed_up("Speed-up", "ceres", "covariance"),
            Column("On the CPU, ms", value("covariance_cpu")),
            _speed_up("Speed-up", "ceres", "covariance", "covariance_cpu"),
            Column("From arrays, ms", value("covariance_arrays")),
            Column("On the CPU, ms", value("covariance_arrays_cpu")),
            Column(
                "Difference",
                _largest(value("covariance_error"), value("covariance_arrays_error")),
                exponent,
            ),
        ],
        ("ceres",),
    ),
    "ceres": Table(
        "Problem",
        PROBLEMS,
        CERES.cell,
        [
            *DROP_IN,
            Column("`occator::Problem`, ms", value("optimize_arrays")),
            _speed_up("Speed-up", "ceres", "optimize", "optimize_arrays"),
            _speed_up("CPU alone, `Solve`", "ceres", "optimize", "optimize_cpu"),
            _speed_up("CPU alone, `Problem`", "ceres", "optimize", "optimize_arrays_cpu"),
        ],
        ("ceres",),
    ),
    "applications": Table(
        "Problem",
        _names("applications"),
        CERES.cell,
        [*DROP_IN, _speed_up("CPU alone", "ceres", "optimize", "optimize_cpu")],
        ("ceres",),
    ),
    "functors": Table(
        "Problem",
        PROBLEMS + _names("functors"),
        value("optimize_moved"),
        [
            Column("`occator::Solve`, ms", value("optimize")),
            Column("With `occator::AutoDiffCostFunction`, ms", value("optimize_moved")),
            _speed_up("Speed-up", "occator", "optimize", "optimize_moved"),
            Column("Built-in camera, ms", value("optimize_arrays")),
            Column("As a user's functor, ms", value("optimize_arrays_functor")),
        ],
    ),
    "python-problem": Table(
        "Problem",
        PROBLEMS,
        value("python_built_in"),
        [
            Column("In C++, ms", value("optimize_arrays")),
            Column("Built-in camera, ms", value("python_built_in")),
            Column("Of that in Python, ms", value("python_built_in_overhead_ms")),
            Column("As a PyTorch function, ms", value("python_function")),
            Column("`occator::Solve`, ms", value("optimize")),
            Column("Speed-up of the function", ratio(value("optimize"), value("python_function"))),
        ],
    ),
    "costs": Table(
        "Problem",
        PROBLEMS + [name + groups.OUTLIERS_SUFFIX for name in PROBLEMS],
        CERES.cell,
        [
            Column("Ceres's final cost", value("optimize_final_cost", "ceres"), "{:,.7g}".format),
            _excess("`occator::Solve`", "optimize"),
            _excess("`occator::Problem`", "optimize_arrays"),
            _excess("In mixed precision", "optimize_arrays_mixed"),
        ],
        ("ceres",),
    ),
    "process": Table(
        "File",
        PROBLEMS,
        value("process"),
        [
            Column("By default, s", value("process", scale=1e-3)),
            Column("`--devices cpu`", value("process_cpu", scale=1e-3)),
            Column("`--devices 0`", value("process_gpu", scale=1e-3)),
        ],
    ),
}

DIRECT = {
    "solve": Table(
        "System",
        SYSTEMS,
        value("solve1", "cudss"),
        [
            ENTRIES,
            Column("Levels", value("levels"), whole),
            Column("Occator, ms", value("solve1")),
            Column("cuDSS, ms", value("solve1", "cudss")),
            _speed_up("1 column", "cudss", "solve1"),
            _speed_up("3 columns", "cudss", "solve3"),
            _speed_up("32 columns", "cudss", "solve32"),
            Column(
                "Backward error",
                _largest(*(value(f"solve{count}_error") for count in (1, 3, 32))),
                exponent,
            ),
        ],
        ("cudss",),
    ),
    "factorize": Table(
        "System",
        SYSTEMS,
        value("factorize", "cudss"),
        [
            Column("Analyze, ms", value("analyze")),
            Column("Factorize, ms", value("factorize")),
            Column("Of the DGEMM rate", value("factorize_dgemm_share"), "{:.1%}".format),
            _speed_up("Factorize", "cudss", "factorize"),
            _speed_up("Refactorize and solve", "cudss", "refactorize_solve"),
            _speed_up("First solution", "cudss", "first_solution"),
        ],
        ("cudss",),
    ),
    "memory": Table(
        "System",
        SYSTEMS[-9:],
        value("peak_bytes", "cudss"),
        [
            Column("Factor, MB", value("factor_bytes", scale=1e-6)),
            Column("Held for solving, MB", value("solve_bytes", scale=1e-6)),
            Column("Peak, MB", value("peak_bytes", scale=1e-6)),
            Column("cuDSS's peak, MB", value("peak_bytes", "cudss", 1e-6)),
        ],
        ("cudss",),
    ),
    "checks": Table(
        "System",
        SYSTEMS,
        value("factorize_unchecked"),
        [
            Column("Unchecked, ms", value("factorize_unchecked")),
            Column("Checked, ms", value("factorize")),
            Column("Solve, ms", value("solve1")),
            _check_beyond_a_solve(""),
            Column("Steps of refinement", value("refinement_steps"), whole),
        ],
    ),
    "cpu": _cpu_table("_cpu"),
    "cpu1": _cpu_table("_cpu1"),
    "inverse": _selected_inverse(""),
    "inverse-cpu": _selected_inverse("_cpu"),
    "shares": Table(
        "System",
        SYSTEMS,
        value("solve1_on_0,0"),
        [
            *map(_largest_share, groups.SHARE_COUNTS),
            Column(
                "Exchanged, 8 shares",
                ratio(
                    value("exchanged_bytes_on_" + groups.shares_of_one_gpu(8)),
                    value("factor_bytes"),
                ),
                "{:.2%}".format,
            ),
            Column("{0,0} / {0}", ratio(value("solve1_on_0,0"), value("solve1"))),
        ],
    ),
    "batches": Table(
        "Input",
        _names("batches"),
        value("batch_refactorize_solve"),
        [
            Column("Entries of one L", value("batch_member_nonzeros"), whole),
            Column("Factorize, ms", value("batch_factorize")),
            Column("Solve, ms", value("batch_solve")),
            Column("Both, ms", value("batch_refactorize_solve")),
            Column("cuDSS, ms", value("batch_refactorize_solve", "cudss")),
            _speed_up("Speed-up", "cudss", "batch_refactorize_solve"),
            Column("CPU alone, ms", value("batch_refactorize_solve_cpu")),
        ],
        ("cudss",),
    ),
    "host-share": Table(
        "System",
        SYSTEMS,
        value("half_gpu"),
        [
            Column("Limit, MB", value("half_gpu_limit_bytes", scale=1e-6)),
            Column("Flops on the GPU", value("half_gpu_part_of_flops"), percent),
            Column("GPU and CPU, ms", value("half_gpu")),
            Column("CPU alone, ms", value("half_gpu_on_cpu")),
            Column("Speed-up", ratio(value("half_gpu_on_cpu"), value("half_gpu"))),
        ],
    ),
    "ranks-solve": Table(
        "System",
        SYSTEMS,
        value("factorize_on_1_ranks"),
        [
            Column("1 rank, s", value("factorize_on_1_ranks", scale=1e-3)),
            *(
                Column(
                    f"Speed-up on {count}",
                    ratio(value("factorize_on_1_ranks"), value(f"factorize_on_{count}_ranks")),
                )
                for count in ranks.RANK_COUNTS[1:]
            ),
            Column("Largest of 8 shares", value("factorize_on_8_ranks_largest_part"), percent),
            Column("Backward error on 8", value("factorize_on_8_ranks_error"), exponent),
        ],
    ),
    "large-systems": Table(
        "Input",
        _names("large-systems"),
        value("solve1"),
        [
            ENTRIES,
            Column("GFLOP", value("factorization_flops", scale=1e-9)),
            Column("Analyze, s", value("analyze", scale=1e-3)),
            Column("Factorize, ms", value("factorize")),
            Column("Solve, ms", value("solve1")),
            Column("GPU peak, GB", value("peak_bytes", scale=1e-9)),
            Column("Host, GB", value("host_bytes", scale=1e-9)),
        ],
    ),
}

ITERATIVE = {
    "pcg": Table(
        "System",
        SYSTEMS,
        value("pcg_ic0_converged"),
        [
            Column("Occator, ms", value("pcg_ic0")),
            Column("Iterations", value("pcg_ic0_iterations"), whole),
            Column("cuSPARSE, ms", value("pcg_ic0", "cusparse")),
            Column("Iterations", value("pcg_ic0_iterations", "cusparse"), whole),
        ],
    ),
    "products": Table(
        "Block size",
        [str(size) for size in range(1, 33)],
        _in_blocks("block_product{}"),
        [
            Column("ms", _in_blocks("block_product{}")),
            Column("Of the copy rate", _in_blocks("block_product{}_share_of_copy"), percent),
            *(
                Column(header, ratio(_in_blocks(peer, "cusparse"), _in_blocks("block_product{}")))
                for header, peer in [("Over CSR", "csr_product{}"), ("Over BSR", "block_product{}")]
            ),
        ],
    ),
    "assembly": Table("Assembly", list(ASSEMBLY), ASSEMBLY_TIME.cell, [ASSEMBLY_TIME]),
}

TABLES = LEAST_SQUARES | DIVIDED | DIRECT | ITERATIVE
