import enum
from collections.abc import Callable
from typing import Any

VERSION: str
HOST: int
# The number of residuals, the sizes of the arguments, of a measurement and of a whole functor.
MODELS: dict[str, tuple[int, tuple[int, ...], int, int]]
LOSSES: list[str]
# The size of a block, and that of a step.
MANIFOLDS: dict[str, tuple[int, int]]

class Array:
    def __init__(self, source: object, name: str, stream: int, writable: bool, /) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def device(self) -> int: ...
    @property
    def stream(self) -> int: ...
    @property
    def address(self) -> int: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def is_contiguous_vector(self) -> bool: ...
    def download(self) -> tuple[bytearray, int, int]: ...

class Format(enum.Enum):
    COO = 0
    CSR = 1
    CSC = 2

class SparseArrays:
    def __init__(
        self,
        format: Format,
        num_rows: int,
        rows: Array,
        columns: Array,
        values: Array,
        lower_only: bool,
        /,
    ) -> None: ...

class Workload(enum.Enum):
    few_solves = 0
    many_solves = 1

class Ordering(enum.Enum):
    auto = 0
    minimum_degree = 1
    nested_dissection = 2
    given = 3

class Factorizer(enum.Enum):
    auto = 0
    cholmod = 1
    multifrontal = 2
    simplicial = 3
    supernodal = 4

class FactorOptions:
    devices: list[int]
    memory_limit: int
    num_threads: int
    workload: Workload
    ordering: Ordering
    permutation: list[int]
    block_sizes: list[int]
    factorizer: Factorizer
    factorize_in_float: bool
    check_factor: bool

class Factor:
    def __init__(self, in_float: bool, options: FactorOptions, /) -> None: ...
    def like(self) -> Factor: ...
    def factorize(self, matrix: SparseArrays, stream: int, /) -> None: ...
    def refactorize(self, values: Array, stream: int, /) -> None: ...
    def solve(self, b: Array, x: Array, stream: int, /) -> None: ...
    def solve_and_round(self, b: Array, x: Array, /) -> None: ...
    def solve_half(self, transposed: bool, b: Array, x: Array, stream: int, /) -> None: ...
    def invert(self, diagonal_only: bool, results: Array, stream: int, /) -> None: ...
    def permutation(self, order: Array, /) -> None: ...
    def export_l(self) -> tuple[Any, Any, Any]: ...
    def export_matrix(self) -> tuple[Any, Any, Any]: ...
    def summary(self) -> dict[str, Any]: ...

class KnownPattern:
    def __init__(self, matrix: SparseArrays, stream: int, /) -> None: ...
    def matches(self, matrix: SparseArrays, stream: int, /) -> bool: ...

class BatchFactor:
    def __init__(self, in_float: bool, options: FactorOptions, /) -> None: ...
    def factorize(self, matrix: SparseArrays, num_members: int, stream: int, /) -> None: ...
    def solve(self, b: Array, x: Array, stream: int, /) -> None: ...
    def permutation(self, order: Array, /) -> None: ...
    def summary(self) -> dict[str, Any]: ...
    @property
    def failure(self) -> str: ...

def schur_complement(
    matrix: SparseArrays,
    keep: list[int],
    b: Array,
    s: Array,
    reduced_b: Array,
    options: FactorOptions,
    stream: int,
    /,
) -> list[str]: ...

class IncompleteOrdering(enum.Enum):
    auto = 0
    natural = 1
    multicolor = 2

class IterationOptions:
    rtol: float | None
    atol: float
    maxiter: int | None
    record_residuals: bool
    num_threads: int
    device: int
    stream: int
    block_size: int
    ordering: IncompleteOrdering

def iterate(
    matrix: SparseArrays,
    preconditioner: str | Factor,
    b: Array,
    guess: Array | None,
    x: Array,
    options: IterationOptions,
    callback: Callable[[int, float], bool] | None,
) -> dict[str, Any]: ...

class LinearSolver(enum.Enum):
    auto = 0
    cholesky = 1
    iterative_schur = 2
    cgnr = 3

class Precision(enum.Enum):
    auto = 0
    double = 1
    mixed = 2

class SolverOptions:
    devices: list[int]
    memory_limit: int
    factorizer: Factorizer
    reuse_factor: bool
    num_threads: int
    linear_solver: LinearSolver
    precision: Precision
    max_iterations: int
    max_seconds: float
    function_tolerance: float
    gradient_tolerance: float
    parameter_tolerance: float
    initial_trust_region_radius: float
    def set_stream(self, stream: int, /) -> None: ...

class Problem:
    def add_parameters(self, values: Array, block_size: int, /) -> int: ...
    def add_parameters_on(self, values: Array, manifold: str, /) -> int: ...
    def set_constant(self, array: int, blocks: list[int] | None, /) -> None: ...
    def set_variable(self, array: int, blocks: list[int] | None, /) -> None: ...
    def hold_coordinates(
        self, array: int, coordinates: list[int], blocks: list[int] | None, /
    ) -> None: ...
    def set_bounds(self, array: int, lower: list[float], upper: list[float], /) -> None: ...
    def add_model(
        self, name: str, functors: Array, arrays: list[int], indices: list[Array], /
    ) -> int: ...
    def add_function(
        self,
        function: int,
        num_residuals: int,
        sizes: list[int],
        runs_on_gpu: bool,
        arrays: list[int],
        indices: list[Array],
        /,
    ) -> int: ...
    def set_loss(self, batch: int, name: str, scale: float, /) -> None: ...
    def remove_loss(self, batch: int, /) -> None: ...
    def set_weights(self, batch: int, weights: Array, /) -> None: ...
    def solve(
        self,
        options: SolverOptions,
        evaluate: Callable[..., None],
        callback: Callable[[dict[str, Any]], bool] | None,
        /,
    ) -> dict[str, Any]: ...
    def covariances(
        self,
        arrays: list[int],
        results: list[Array],
        options: SolverOptions,
        apply_loss: bool,
        ambient_space: bool,
        evaluate: Callable[..., None],
        /,
    ) -> dict[str, Any]: ...
    def evaluate_residuals(
        self, batch: int, residuals: Array, options: SolverOptions, evaluate: Callable[..., None], /
    ) -> None: ...

def check_loss(name: str, scale: float, /) -> None: ...
def sqrt_information(size: int, information: Array, roots: Array, /) -> int: ...
def borrow(address: int, count: int, holds_ints: bool, device: int, /) -> Any: ...
def synchronize(device: int, stream: int, /) -> None: ...
def device_names() -> dict[int, str]: ...
def release_cached_memory() -> None: ...
