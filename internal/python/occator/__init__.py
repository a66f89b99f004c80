"""Sparse symmetric positive definite systems and nonlinear least squares, on GPUs or the CPU.

`cholesky` factorizes a matrix, `cholesky_batch` many of one pattern, and `cg` iterates on one.
`schur_complement` eliminates rows. `CholeskySolverF`, `CholeskySolverD` and `MatrixType` are
cholespy's interface. `occator.torch` has a differentiable solve and log-determinant.
`Problem` minimizes a sum of squares; `bundle_adjust` and `optimize_pose_graph` do so in one call.
"""

import importlib
import typing

from occator import _core
from occator._batch import BatchCholesky, BatchCholeskySummary, cholesky_batch
from occator._batch_solver import FailedMemberWarning
from occator._cg import CgSummary, NotConvergedError, cg
from occator._cholesky import Cholesky, CholeskySummary, cholesky
from occator._cholespy import CholeskySolverD, CholeskySolverF, MatrixType
from occator._covariance import UndeterminedError
from occator._devices import list_devices, release_cached_memory
from occator._geometry import bundle_adjust, optimize_pose_graph
from occator._parameters import Parameters
from occator._problem import Problem
from occator._residuals import Residuals
from occator._schur import schur_complement
from occator._stored import StoredFactorError
from occator._summaries import IterationSummary, SolverSummary

__version__: str = _core.VERSION

__all__ = [
    "BatchCholesky",
    "BatchCholeskySummary",
    "CgSummary",
    "Cholesky",
    "CholeskySolverD",
    "CholeskySolverF",
    "CholeskySummary",
    "FailedMemberWarning",
    "IterationSummary",
    "MatrixType",
    "NotConvergedError",
    "Parameters",
    "Problem",
    "Residuals",
    "SolverSummary",
    "StoredFactorError",
    "UndeterminedError",
    "bundle_adjust",
    "cg",
    "cholesky",
    "cholesky_batch",
    "list_devices",
    "optimize_pose_graph",
    "release_cached_memory",
    "schur_complement",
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
