"""Sparse symmetric positive definite systems, on GPUs or the CPU.

`cholesky` factorizes a matrix and `cg` iterates on one. `CholeskySolverF`, `CholeskySolverD` and
`MatrixType` are cholespy's interface. `occator.torch` has a differentiable solve.
"""

import importlib
import typing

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

# Type checkers would take a __getattr__ to mean that any name exists.
if typing.TYPE_CHECKING:
    from occator import torch as torch
else:

    def __getattr__(name: str) -> object:
        """Imports PyTorch only for those who use `occator.torch`."""
        if name == "torch":
            return importlib.import_module("occator.torch")
        raise AttributeError(f"module 'occator' has no attribute {name!r}")
