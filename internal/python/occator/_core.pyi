import enum
from collections.abc import Callable
from typing import Any

VERSION: str
HOST: int

class Array:
    def __init__(self, source: object, name: str, stream: int, writable: bool, /) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def device(self) -> int: ...
    @property
    def stream(self) -> int: ...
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
    def factorize(self, matrix: SparseArrays, stream: int, /) -> None: ...
    def refactorize(self, values: Array, stream: int, /) -> None: ...
    def solve(self, b: Array, x: Array, stream: int, /) -> None: ...
    def solve_and_round(self, b: Array, x: Array, /) -> None: ...
    def summary(self) -> dict[str, Any]: ...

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
def synchronize(device: int, stream: int, /) -> None: ...
def device_names() -> dict[int, str]: ...
def release_cached_memory() -> None: ...
