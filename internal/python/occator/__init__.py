"""Sparse symmetric positive definite systems, on GPUs or the CPU.

`cholesky` factorizes a matrix and `cg` iterates on one. `CholeskySolverF`, `CholeskySolverD` and
`MatrixType` are cholespy's interface. `occator.torch` has a differentiable solve.
"""

from occator import _core
from occator._cg import CgSummary, NotConvergedError, cg
from occator._cholesky import Cholesky, CholeskySummary, cholesky
from occator._cholespy import CholeskySolverD, CholeskySolverF, MatrixType
from occator._devices import list_devices, release_cached_memory

__version__: str = _core.VERSION

__all__ = [
    "CgSummary",
    "Cholesky",
    "CholeskySolverD",
    "CholeskySolverF",
    "CholeskySummary",
    "MatrixType",
    "NotConvergedError",
    "cg",
    "cholesky",
    "list_devices",
    "release_cached_memory",
]
