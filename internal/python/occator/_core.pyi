import enum
from collections.abc import Sequence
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

class Factor:
    def __init__(
        self,
        in_float: bool,
        devices: Sequence[int],
        few_solves: bool,
        memory_limit: int,
        num_threads: int,
        /,
    ) -> None: ...
    def factorize(self, matrix: SparseArrays, stream: int, /) -> None: ...
    def refactorize(self, values: Array, stream: int, /) -> None: ...
    def solve(self, b: Array, x: Array, stream: int, /) -> None: ...
    def summary(self) -> dict[str, Any]: ...

def iterate(
    matrix: SparseArrays,
    preconditioner: str | Factor,
    b: Array,
    guess: Array | None,
    x: Array,
    rtol: float | None,
    atol: float,
    maxiter: int | None,
    device: int,
    stream: int,
    num_threads: int,
) -> dict[str, Any]: ...
def synchronize(device: int, stream: int, /) -> None: ...
def device_names() -> dict[int, str]: ...
def release_cached_memory() -> None: ...
