"""The direct solver."""

import dataclasses
import importlib
from collections.abc import Iterable
from typing import Any, Literal, TypeVar, cast

import numpy as np

from occator._devices import Device, device_ids, device_name, public_device
from occator._frameworks import framework_of
from occator._operands import FLOATS, Sparse, is_sparse, read_sparse, real_values, vector
from occator._options import integer, thread_limit
from occator._solver import Solver

_Array = TypeVar("_Array")


@dataclasses.dataclass(frozen=True)
class CholeskySummary:
    """What ran where, and what came of it."""

    num_rows: int
    # "cpu", or the ids of the GPUs that share the factor, and the bytes of it on each.
    devices: tuple[Device, ...]
    factor_bytes: tuple[int, ...]
    # The entries of L that are not zero by structure.
    factor_nonzeros: int
    num_supernodes: int
    # The steps of a triangular solve that must run one after another.
    num_levels: int
    log_determinant: float
    nearly_singular: bool
    # The steps of iterative refinement that each solve takes.
    refinement_steps: int
    analyze_seconds: float
    factorize_seconds: float
    warnings: tuple[str, ...]


def _shape_of_values(matrix: Sparse) -> tuple[int, ...] | None:
    """None if the caller cannot know their order."""
    return matrix.values.shape if matrix.keeps_order else None


class Cholesky:
    """The factor of a sparse symmetric positive definite matrix A, as `cholesky` returns it.

    As a linear operator it is the inverse of A, so it can be the `M` of `occator.cg` and of the
    iterative solvers of SciPy and CuPy. Threads may share one; their solves run one after another.
    """

    def __init__(self, solver: Solver, matrix: Sparse) -> None:
        self._solver = solver
        self._shape_of_values = _shape_of_values(matrix)

    @property
    def shape(self) -> tuple[int, int]:
        return self._solver.num_rows, self._solver.num_rows

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the factor, and of the arrays that `solve` takes."""
        return np.dtype(self._solver.dtype)

    @property
    def summary(self) -> CholeskySummary:
        self._solver.require_factor()
        fields = self._solver.factor.summary()
        fields["devices"] = tuple(map(public_device, fields["devices"]))
        fields["factor_bytes"] = tuple(fields["factor_bytes"])
        fields["warnings"] = tuple(fields["warnings"])
        return CholeskySummary(**fields)

    def solve(self, b: _Array, out: Any = None) -> _Array:
        """Returns the x with A x = b, of the same kind and on the same device as b.

        b has shape (n,) or (n, k) and the factor's dtype. If `out` is given, x is written into it;
        it may be b. On a GPU the work is queued on the current stream of PyTorch or CuPy.
        Without `out`, PyTorch can differentiate x in b.
        """
        if out is not None:
            self._solver.solve(b, out, "out")
            framework_of(out, "out").mark_as_changed(out)
            return cast(_Array, out)
        if framework_of(b, "b").needs_gradient(b):
            return cast(_Array, importlib.import_module("occator.torch").solve(self, b))
        return cast(_Array, self._solver.solve(b, None, "out"))

    def matvec(self, b: Any) -> Any:
        """`solve` for NumPy or CuPy arrays of either precision, as SciPy calls its `M`."""
        if b.dtype == "float64" and self.dtype == "float32" and b.size > 0:
            # The residuals of an iteration can be too small or too large for float32.
            scale = abs(b).max()
            scale += scale == 0
            return self.solve((b / scale).astype(self.dtype)).astype(b.dtype) * scale
        x = self.solve(b if b.dtype.kind == "c" else b.astype(self.dtype, copy=False))
        return x.astype(np.result_type(b.dtype, self.dtype), copy=False)

    rmatvec = matvec

    def refactorize(self, A: Any) -> None:
        """Replaces the factor with that of a sparse matrix, or of new values for the last one.

        The ordering is kept if the pattern is the same. Values come in the order in which the last
        matrix stored them. After a failure there is no factor until a call succeeds.
        """
        if is_sparse(A):
            matrix = read_sparse(A).prepared()
            self._shape_of_values = _shape_of_values(matrix)
            return self._solver.factorize(matrix, stacklevel=2)
        values, expected = vector(A, "the array of values"), self._shape_of_values
        if expected is None:
            raise TypeError("new values need a matrix in COO, CSR or CSC; pass the new matrix")
        if values.shape != expected:
            raise ValueError(f"{values.name} has shape {values.shape}; expected {expected}")
        self._solver.factorize(real_values(values), stacklevel=2)

    def logdet(self) -> float:
        """The natural logarithm of the determinant of A."""
        return self.summary.log_determinant

    def __repr__(self) -> str:
        n = self._solver.num_rows
        devices = ", ".join(map(device_name, self._solver.devices))
        return f"<occator.Cholesky of {n} x {n}, {self._solver.dtype}, on {devices}>"


def _precision(dtype: Any) -> str:
    """Reads the dtypes of NumPy and PyTorch."""
    text = str(dtype)
    name = text.removeprefix("torch.") if text.startswith("torch.") else np.dtype(dtype).name
    if name not in FLOATS:
        raise TypeError(f"dtype is {name}; expected float32 or float64")
    return name


def cholesky(
    A: Any,
    devices: Device | Iterable[Device] | None = None,
    *,
    dtype: Any = None,
    workload: Literal["many_solves", "few_solves"] = "many_solves",
    memory_limit: int = 0,
    num_threads: int = 0,
) -> Cholesky:
    """Factorizes a sparse symmetric positive definite matrix.

    Args:
        A: A sparse matrix of SciPy, PyTorch or CuPy, with one triangle or both.
        devices: "cpu", or the GPUs that share the factor. The default is OCCATOR_DEVICES, or else
            the GPU that holds A, or else the current GPU if A is large, or else the CPU.
        dtype: float32 or float64, in which the factor is stored and solves run. The default is
            float32 if A is. The factorization itself is in double precision.
        workload: How many solves one factorization serves.
        memory_limit: The most bytes to allocate on each GPU. 0 is whatever it has free.
        num_threads: The most CPU threads to use. 0 is one for each core.

    Raises:
        numpy.linalg.LinAlgError: A is not positive definite.
        ValueError: A is not symmetric or not finite, or a device does not exist.
        MemoryError: The factor does not fit.
    """
    if workload not in ("many_solves", "few_solves"):
        raise ValueError(f"workload is {workload!r}; expected 'many_solves' or 'few_solves'")
    matrix = read_sparse(A).prepared()
    solver = Solver(
        matrix.values.dtype if dtype is None else _precision(dtype),
        device_ids(devices),
        workload == "few_solves",
        integer(memory_limit, "memory_limit"),
        thread_limit(num_threads),
    )
    solver.factorize(matrix, stacklevel=2)
    return Cholesky(solver, matrix)
