"""The direct solver for many matrices of one pattern."""

import dataclasses
import weakref
from collections.abc import Iterable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from occator import _core
from occator._batch_solver import BatchSnapshot, BatchSolver
from occator._buffers import read_array, to_numpy
from occator._devices import Device, public_device
from occator._factor_options import factor_options, precision
from occator._frameworks import has_derivative, is_tracked
from occator._kinds import Kind
from occator._members import Members, is_batch, read_members
from occator._operands import dtype_name, right_hand_side
from occator._stored import StoredFactor

_Array = TypeVar("_Array")


@dataclasses.dataclass(frozen=True)
class BatchCholeskySummary:
    """What ran where, and what came of each member. The sizes of a matrix are those of one."""

    num_members: int
    num_rows: int
    # "cpu", or the ids of the GPUs that share the batch, and the bytes on each.
    devices: tuple[Device, ...]
    factor_bytes: tuple[int, ...]
    peak_bytes: tuple[int, ...]
    factor_nonzeros: int
    ordering: str
    # Whether the members are factorized together, or are so large that they take turns.
    interleaved: bool
    # NaN for a member that failed.
    log_determinants: tuple[float, ...] = dataclasses.field(repr=False)
    # The members that failed, each with its cause, and those that are nearly singular.
    failures: dict[int, str]
    nearly_singular: tuple[int, ...]
    analyze_seconds: float
    factorize_seconds: float
    warnings: tuple[str, ...]


class BatchCholesky:
    """The factors of many matrices of one pattern, as `cholesky_batch` returns them."""

    def __init__(self, solver: BatchSolver) -> None:
        self._solver = solver
        # This object and its copies, until they refactorize.
        self._owners = weakref.WeakSet([self])
        # The matrices or the values that were factorized, if PyTorch differentiates in them.
        self._source: Any = None
        # What was read from them, if all uses must share that.
        self._shared: Members | None = None

    def __copy__(self) -> "BatchCholesky":
        """Takes no memory until either of the two is refactorized."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__)
        self._owners.add(copy)
        return copy

    def __deepcopy__(self, memo: object) -> "BatchCholesky":
        copy = self.__copy__()
        copy._source = copy._shared = None
        return copy

    def __getstate__(self) -> dict[str, Any]:
        solver, members = self._solver, self._members()
        return StoredFactor(
            members.rows.astype(np.int32),
            members.columns.astype(np.int32),
            to_numpy(members.values),
            solver.permutation().astype(np.int32),
            solver.dtype,
            solver.options,
            members.kind,
            members.keeps_order,
        ).state()

    def __setstate__(self, state: Any) -> None:
        stored = StoredFactor.from_state(state, values_ndim=2)
        n, kind = len(stored.permutation), stored.kind
        members = Members(n, stored.rows, stored.columns, None, kind, stored.keeps_order)

        def factorize() -> BatchSolver:
            devices = stored.options.devices
            place = kind if not devices or kind.device in devices else Kind()
            solver = BatchSolver(stored.dtype, stored.options_with_permutation())
            solver.factorize(dataclasses.replace(members, values=place.put(stored.values)), 4)
            solver.options, solver.restored = stored.options, members
            return solver

        BatchCholesky.__init__(self, stored.on_any_device(factorize))

    @property
    def shape(self) -> tuple[int, int, int]:
        members = self._members()
        return len(members.values), members.num_rows, members.num_rows

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the arrays that `solve` takes."""
        return np.dtype(self._solver.dtype)

    @property
    def summary(self) -> BatchCholeskySummary:
        fields = dict(self._solver.summary())
        fields["devices"] = tuple(map(public_device, fields["devices"]))
        fields["failures"] = dict(fields["failures"])
        return BatchCholeskySummary(**fields)

    @property
    def permutation(self) -> NDArray[np.int64]:
        """The rows in the order of their elimination, which all members share."""
        return self._solver.permutation()

    def solve(self, b: _Array) -> _Array:
        """Returns the x with A[m] x[m] = b[m], of the same kind and on the same device as b.

        b is an array of NumPy, PyTorch or CuPy, of shape (members, n) or (members, n, k). The x of
        a member that failed is NaN. PyTorch can differentiate x in b and in the matrices.
        """
        array = read_array(right_hand_side(b, self._solver.dtype), "b")
        count, n, _ = self.shape
        if array.ndim not in (2, 3) or tuple(array.shape[:2]) != (count, n):
            raise ValueError(
                f"b has shape {tuple(array.shape)}; expected ({count}, {n}) or ({count}, {n}, k)"
            )
        if not (is_tracked(array) or self._has_derivative()):
            x = self._solver.solve(array.reshape(count * n, *array.shape[2:]))
            return cast(_Array, x.reshape(array.shape))
        from occator import _autograd_batch

        return cast(_Array, _autograd_batch.solve_with(self._snapshot(), self._tracked(), array))

    def logdet(self) -> Any:
        """The log-determinant of each member, or NaN if it failed. PyTorch can differentiate it."""
        members = self._tracked()
        if members is None:
            numbers = np.array(self._solver.summary()["log_determinants"], self._solver.dtype)
            return self._members().kind.put(numbers)
        from occator import _autograd_batch

        return _autograd_batch.logdet_with(self._snapshot(), members)

    def refactorize(self, A: Any) -> None:
        """Replaces the factors with those of new matrices, or of new values for the pattern.

        Values have shape (members, entries). The analysis is kept if the pattern and the number of
        members are the same.
        """
        self._factorize(A, self._read(A))

    def _read(self, source: Any) -> Members:
        return read_members(source) if is_batch(source) else self._members().with_values(source)

    def _factorize(self, source: Any, members: Members, stacklevel: int = 3) -> None:
        if len(self._owners) > 1:
            self._solver = BatchSolver(self._solver.dtype, self._solver.options)
            self._owners.discard(self)
            self._owners = weakref.WeakSet([self])
        self._source = self._shared = None
        if has_derivative(members.values):
            self._source = list(source) if isinstance(source, list) else source
        self._solver.factorize(members, stacklevel)

    def _follow(self, A: Any, members: Members) -> None:
        """Differentiates in A from now on. Its members are those that were just factorized."""
        from occator import _autograd

        if is_batch(A):
            self._source = list(A) if isinstance(A, list) else A
        else:
            self._source = members.values
        if not is_batch(A) or all(map(_autograd.can_share_entries, self._sources())):
            self._shared = members

    def _members(self) -> Members:
        assert self._solver.members is not None
        return self._solver.members

    def _sources(self) -> Any:
        return self._source if isinstance(self._source, list | tuple) else [self._source]

    def _has_derivative(self) -> bool:
        return any(map(is_tracked, self._sources()))

    def _tracked(self) -> Members | None:
        """The members with their derivatives, or None if they are constant."""
        if not self._has_derivative():
            return None
        from occator import _autograd

        if not is_batch(self._source):
            return self._shared or self._read(self._source)
        if not all(map(_autograd.can_share_entries, self._sources())):
            return self._read(self._source)
        self._shared = self._shared or self._read(self._source)
        return self._shared

    def _snapshot(self) -> BatchSnapshot:
        return BatchSnapshot(self._solver)

    def __repr__(self) -> str:
        count, n, _ = self.shape
        return f"<occator.BatchCholesky of {count} x {n} x {n}, {self._solver.dtype}>"


# Pickles name the class, and this name is public.
BatchCholesky.__module__ = "occator"


def factorize_members(
    source: Any, members: Members, dtype: Any, options: _core.FactorOptions
) -> BatchCholesky:
    if dtype is None:
        dtype = "float32" if dtype_name(members.values) == "float32" else "float64"
    batch = BatchCholesky(BatchSolver(precision(dtype), options))
    batch._factorize(source, members, stacklevel=4)
    return batch


def cholesky_batch(
    A: Any,
    values: Any = None,
    *,
    devices: Device | Iterable[Device] | None = None,
    dtype: Any = None,
    **options: Any,
) -> BatchCholesky:
    """Factorizes many sparse symmetric positive definite matrices of one pattern.

    A member that is not positive definite, symmetric or finite is named in a `FailedMemberWarning`
    and in `summary.failures`. Its results are NaN, and those of the others are as without it.

    Args:
        A: A list of sparse matrices of SciPy, PyTorch or CuPy, or a sparse tensor of shape
            (members, n, n). With `values`, one matrix in COO, CSR or CSC, for its pattern.
        values: Of shape (members, entries), in the order in which A stores its entries.
        devices: "cpu", or the GPUs that share the batch. The default is as for `cholesky`.
        dtype: float32 or float64, that of b and x. The default is float32 if the values are.
        options: The other options of `cholesky`.
    """
    members = read_members(A, values)
    source = A if values is None else values
    return factorize_members(source, members, dtype, factor_options(devices=devices, **options))
