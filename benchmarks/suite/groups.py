"""The parts of a whole run. Each is one call of occator_benchmark, or times whole processes."""

from dataclasses import dataclass, field

from benchmarks.suite.catalog import GRAPHS, PROBLEMS, SCENES, SUITE, SYSTEMS, Input

# What occator_benchmark adds to the name of a problem with outliers.
OUTLIERS_SUFFIX = "+outliers"
SHARE_COUNTS = (2, 4, 8)
DIVIDED_COUNTS = (1, 2, 3, 8)


@dataclass(frozen=True)
class Group:
    solvers: str
    measures: str
    files: list[Input] = field(default_factory=list)
    # The inputs that occator_benchmark generates itself.
    built_in: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    with_outliers: bool = False
    needs_gpu: bool = False
    # If so, each input has a process with one thread, and a few run at once.
    has_one_thread: bool = False


def shares_of_one_gpu(count: int) -> str:
    return ",".join("0" * count)


def _files(*names: str) -> list[Input]:
    return [SUITE[name] for name in names]


_ARRAYS = "to_cost,to_cost_mixed,optimize_arrays,optimize_arrays_again"
_APPLICATION_SOLVERS = (
    "--linear-solver=colmap=DENSE_SCHUR",
    "--linear-solver=cartographer=SPARSE_NORMAL_CHOLESKY",
)

GROUPS = {
    "arrays": Group("occator", _ARRAYS, PROBLEMS),
    "ceres": Group(
        "occator,ceres", "optimize,optimize_arrays,optimize_arrays_mixed", GRAPHS + SCENES
    ),
    "ceres-cpu": Group("occator", "optimize_cpu,optimize_arrays_cpu", GRAPHS + SCENES),
    # With outliers Ceres takes many more iterations, so this leaves out the largest problems.
    "outliers": Group(
        "occator,ceres",
        "optimize,optimize_arrays,optimize_arrays_mixed",
        GRAPHS[:3] + SCENES[:4],
        with_outliers=True,
    ),
    "applications": Group(
        "occator,ceres",
        "optimize,optimize_cpu",
        built_in=("@colmap", "@cartographer", "@local"),
        options=_APPLICATION_SOLVERS,
    ),
    "functors": Group(
        "occator",
        "optimize,optimize_moved,optimize_arrays,optimize_arrays_functor",
        SCENES,
        built_in=("@colmap", "@cartographer"),
        options=_APPLICATION_SOLVERS,
    ),
    "python-problem": Group(
        "occator",
        "optimize,optimize_arrays,python_*",
        _files("ladybug-49.txt", "aerial-1024.txt", "aerial-4096.txt"),
    ),
    "covariances": Group(
        "occator,ceres",
        "covariance*",
        _files("sphere2500.g2o", "city10000.g2o", "aerial-1024.txt"),
    ),
    "process": Group(
        "occator",
        "process*",
        _files(
            "parking-garage.g2o",
            "lattice-8000.g2o",
            "ladybug-49.txt",
            "aerial-1024.txt",
            "photos-1778.txt",
        ),
    ),
    "divided-speed": Group(
        "occator",
        "default_ranks_[18]",
        _files("aerial-1024.txt", "photos-257.txt", "photos-1778.txt"),
    ),
    "divided-costs": Group("occator", "exact_*", GRAPHS + SCENES + _files("photos-257.txt")),
    "cudss": Group(
        "occator,cudss",
        "analyze,factorize,solve1,solve3,solve32,refactorize_solve,first_solution,size",
        SYSTEMS,
        built_in=("@machine",),
        needs_gpu=True,
    ),
    "checks": Group(
        "occator", "factorize,factorize_unchecked,solve1,size", SYSTEMS, needs_gpu=True
    ),
    "cpu": Group(
        "occator,cholmod,pardiso",
        "*_cpu,-selected_inverse_cpu",
        SYSTEMS,
        options=("--devices=cpu",),
    ),
    "cpu1": Group(
        "occator,cholmod,pardiso",
        "*_cpu1",
        SYSTEMS,
        options=("--devices=cpu",),
        has_one_thread=True,
    ),
    "inverse": Group("occator", "factorize,selected_inverse", SYSTEMS, needs_gpu=True),
    "inverse-cpu": Group(
        "occator", "factorize_cpu,selected_inverse_cpu", SYSTEMS, options=("--devices=cpu",)
    ),
    "shares": Group(
        "occator",
        "size,solve1,solve1_on_*",
        SYSTEMS[-9:],
        options=tuple(f"--devices={shares_of_one_gpu(count)}" for count in (1, *SHARE_COUNTS)),
        needs_gpu=True,
    ),
    "host-share": Group(
        "occator", "half_gpu*", _files("grid-64x64x64.mtx", "hexahedra-40.mtx"), needs_gpu=True
    ),
    "ranks-solve": Group(
        "occator", "factorize_on_*_ranks", _files("grid-64x64x64.mtx", "hexahedra-40.mtx")
    ),
    "large-systems": Group(
        "occator",
        "analyze,factorize,solve1,size",
        built_in=("@square:800", "@square:3200", "@cube:64", "@cube:100", "@cube:128", "@cube:150"),
        needs_gpu=True,
    ),
    "batches": Group(
        "occator,cudss",
        "batch_*",
        built_in=(
            *(f"@batch-{shape}:1000" for shape in ("square", "cube", "band", "poses")),
            "@batch-square:100",
            "@batch-square:10000",
            "@batch-large:10",
        ),
    ),
    "pcg": Group("occator,cusparse", "pcg_ic0", SYSTEMS, needs_gpu=True),
    "products": Group(
        "occator,cusparse,eigen",
        "block_product*,csr_product*,*assemble*",
        built_in=("@blocks", "@triplets"),
        needs_gpu=True,
    ),
}
