"""The direct solver."""

import dataclasses
import weakref
from collections.abc import Iterable
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from occator import _core
from occator._devices import Device, device_name, public_device
from occator._factor_options import factor_options, precision
from occator._frameworks import framework_of, has_derivative, is_tensor, is_tracked
from occator._kinds import CanonicalPattern, Kind
from occator._operands import Sparse, is_sparse, read_sparse, real_values, right_hand_side, vector
from occator._restored import restore, store
from occator._solver import Snapshot, Solver
from occator._stored import StoredFactor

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
    # What "auto" chose.
    ordering: str
    factorizer: str
    # For each device: its bytes with the tables and work vectors of solves, and during a
    # factorization; and the operations of a factorization, and of a solve for one column.
    solve_bytes: tuple[int, ...]
    peak_bytes: tuple[int, ...]
    factorization_flops: tuple[float, ...]
    solve_flops: tuple[float, ...]
    # What the devices send each other for one column, besides b and x.
    exchanged_bytes: int


class Cholesky:
    """The factor of a sparse symmetric positive definite matrix A, as `cholesky` returns it.

    As a linear operator it is the inverse of A, so it can be the `M` of `occator.cg` and of the
    iterative solvers of SciPy and CuPy. Threads may share one; their solves run one after another.
    """

    # Makes NumPy leave `b @ factor` to __rmatmul__.
    __array_ufunc__ = None

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        # This object and its copies, until they refactorize.
        self._owners = weakref.WeakSet([self])
        # The shape of new values, or None if the caller cannot know their order.
        self._shape_of_values: tuple[int, ...] | None = None
        # The matrix or the values that were factorized, if PyTorch differentiates in them.
        self._source: Any = None
        self._entries: Any = None
        # Whether the solver has that matrix's entries as `coalesce` leaves them.
        self._is_coalesced = False
        # That of the last sparse matrix, and its pattern once something has needed it.
        self._kind = Kind()
        self._pattern: CanonicalPattern | None = None
        self._indices: Any = None

    def __copy__(self) -> "Cholesky":
        """Takes no memory until either of the two is refactorized."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__)
        self._owners.add(copy)
        return copy

    def __deepcopy__(self, memo: object) -> "Cholesky":
        copy = self.__copy__()
        copy._source = copy._entries = None
        return copy

    def __getstate__(self) -> dict[str, Any]:
        return store(self._solver, self._kind, self._shape_of_values is not None).state()

    def __setstate__(self, state: Any) -> None:
        stored = StoredFactor.from_state(state, values_ndim=1)
        Cholesky.__init__(self, restore(stored))
        self._kind = stored.kind
        self._shape_of_values = stored.values.shape if stored.keeps_order else None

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
        return CholeskySummary(**fields)

    def solve(self, b: _Array, out: Any = None) -> _Array:
        """Returns the x with A x = b, of the same kind and on the same device as b.

        b has shape (n,) or (n, k), and the factor's dtype or integers. If `out` is given, x is
        written into it; it may be b. On a GPU the work is queued on the current stream of PyTorch
        or CuPy. Without `out`, PyTorch can differentiate x in b and in a sparse tensor A.
        """
        b = right_hand_side(b, self._solver.dtype)
        if is_tracked(b) or (self._source is not None and is_tracked(self._source)):
            if out is not None:
                raise RuntimeError(
                    "a solve into out has no derivative; leave out, or detach b and A"
                )
            from occator import _autograd

            _autograd.require_tensor(b)
            return cast(_Array, _autograd.solve(*self._differentiable(), b))
        if out is None:
            return cast(_Array, self._solver.solve(b, None, "out"))
        if is_tracked(out):
            raise RuntimeError("out has a derivative, which the solve would make wrong; detach it")
        self._solver.solve(b, out, "out")
        framework_of(out, "out").mark_as_changed(out)
        return cast(_Array, out)

    def matvec(self, b: Any) -> Any:
        """`solve` for any type of number, as SciPy and CuPy apply an operator. So is `self @ b`."""
        if isinstance(b, list | tuple):
            b = np.asarray(b)
        if is_tensor(b) or not hasattr(b, "astype"):
            return self.solve(b)
        if b.dtype.kind == "c":
            return self.matvec(b.real) + 1j * self.matvec(b.imag)
        result = np.result_type(b.dtype, self.dtype)
        if result == self.dtype or b.size == 0:
            return self.solve(b.astype(self.dtype, copy=False)).astype(result, copy=False)
        # The residuals of an iteration can be too small or too large for float32.
        b = np.asarray(b, result) if isinstance(b, np.matrix) else b.astype(result, copy=False)
        scale = abs(b).max(axis=0)
        scale += scale == 0
        return self.solve((b / scale).astype(self.dtype)).astype(result) * scale

    rmatvec = matmat = rmatmat = __matmul__ = matvec

    def __rmatmul__(self, b: Any) -> Any:
        b = np.asarray(b) if isinstance(b, list | tuple) else b
        return self.matvec(b) if b.ndim == 1 else self.matvec(b.T).T

    def refactorize(self, A: Any) -> None:
        """Replaces the factor with that of a sparse matrix, or of new values for the last one.

        The ordering is kept if the pattern is the same. Values come in the order in which the last
        matrix stored them. After a failure there is no factor until a call succeeds.
        """
        if is_sparse(A):
            return self._factorize(A, read_sparse(A).prepared())
        values, expected = vector(A, "the array of values"), self._shape_of_values
        if expected is None:
            raise TypeError("new values need a matrix in COO, CSR or CSC; pass the new matrix")
        if values.shape != expected:
            raise ValueError(f"{values.name} has shape {values.shape}; expected {expected}")
        self._factorize(A, real_values(values))

    def _factorize(self, source: Any, matrix: Sparse | _core.Array) -> None:
        if len(self._owners) > 1:
            self._solver = self._solver.fresh()
            self._owners.discard(self)
            self._owners = weakref.WeakSet([self])
        if isinstance(matrix, Sparse):
            self._shape_of_values = matrix.values.shape if matrix.keeps_order else None
            self._kind, self._pattern, self._indices = Kind.of(source), None, None
        self._source = source if has_derivative(source) else None
        self._entries, self._is_coalesced = None, False
        self._solver.factorize(matrix, stacklevel=3)

    def _follow(self, A: Any, indices: Any, values: Any) -> None:
        """Differentiates in A from now on. Its entries are those that were just factorized."""
        from occator import _autograd

        self._source, self._is_coalesced = A if is_sparse(A) else values, True
        if not is_sparse(A) or _autograd.can_share_entries(A):
            self._entries = indices, values

    def logdet(self) -> Any:
        """The natural logarithm of the determinant of A.

        It is a float, unless PyTorch differentiates in A. Then it is a tensor, and its gradient
        costs a selected inverse.
        """
        if not is_tracked(self._source):
            return self.summary.log_determinant
        from occator import _autograd_logdet

        return _autograd_logdet.logdet(*self._differentiable(needs_order=True))

    @property
    def permutation(self) -> NDArray[np.int64]:
        """The p with `A[p][:, p] == L @ L.T`, as an array of NumPy's."""
        return self._solver.permutation()

    def L(self) -> Any:
        """The lower triangular factor, as a CSC matrix in the framework of A."""
        self._require_constant("L()")
        kind = dataclasses.replace(self._kind, format="csc")
        return kind.sparse(self._solver.num_rows, *map(kind.put, self._solver.export_l()))

    def solve_L(self, b: _Array) -> _Array:
        """Returns the x with L x = b. Both are in the numbering of L, and else as for `solve`."""
        return cast(_Array, self._solve_half(b, transposed=False))

    def solve_Lt(self, b: _Array) -> _Array:
        """The same for Lᵀ x = b. For white noise b, x is a sample with the precision L Lᵀ."""
        return cast(_Array, self._solve_half(b, transposed=True))

    def inverse_diagonal(self) -> Any:
        """The diagonal of A⁻¹, in the numbering, the framework and on the device of A."""
        self._require_constant("inverse_diagonal()")
        diagonal = self._kind.empty((self._solver.num_rows,), self._solver.dtype)
        return self._solver.invert(diagonal, diagonal_only=True)

    def selected_inverse(self) -> Any:
        """The entries of A⁻¹ on the pattern of A, as a sparse matrix like A.

        It has one triangle if A has. For other entries, give A explicit zeros there.
        """
        self._require_constant("selected_inverse()")
        solver = self._solver
        values = solver.invert(self._kind.empty((solver.num_values,), solver.dtype))
        if self._pattern is None:
            rows, columns, _ = solver.factor.export_matrix()
            self._pattern = CanonicalPattern(self._kind, solver.num_rows, rows, columns)
        return self._pattern.matrix(values)

    def _solve_half(self, b: Any, transposed: bool) -> Any:
        self._require_constant("a solve with L")
        b = right_hand_side(b, self._solver.dtype)
        if not is_tracked(b):
            return self._solver.solve_half(b, transposed)
        from occator import _autograd

        return _autograd.solve_half(Snapshot(self._solver), transposed, b)

    def _require_constant(self, what: str) -> None:
        if has_derivative(self._source):
            raise RuntimeError(
                f"A has a derivative, and {what} has none in A; detach A, or use torch.no_grad()"
            )

    def _differentiable(self, needs_order: bool = False) -> tuple[Any, Any, Any]:
        """The system, and the indices and values of A, or None if A is constant."""
        from occator import _autograd

        source, order = self._source, None
        if source is None:
            indices = values = None
        elif _autograd.can_share_entries(source):
            indices, values = self._entries = self._entries or _autograd.entries(source)
        elif is_sparse(source):
            indices, values = _autograd.entries(source)
            if needs_order and not self._is_coalesced:
                order = _autograd.coalescing_order(source)
        elif self._entries is not None:
            indices, values = self._entries
        else:
            if self._indices is None:
                self._indices = np.stack(self._solver.factor.export_matrix()[:2]).astype(np.int64)
            indices, values = Kind.of(source).put(self._indices), source
        return _autograd.System.of(Snapshot(self._solver, order)), indices, values

    def __repr__(self) -> str:
        n = self._solver.num_rows
        devices = ", ".join(map(device_name, self._solver.devices))
        return f"<occator.Cholesky of {n} x {n}, {self._solver.dtype}, on {devices}>"


# Pickles name the class, and this name is public.
Cholesky.__module__ = "occator"


def cholesky(
    A: Any,
    devices: Device | Iterable[Device] | None = None,
    *,
    dtype: Any = None,
    workload: Literal["many_solves", "few_solves"] = "many_solves",
    memory_limit: int = 0,
    num_threads: int = 0,
    ordering: Literal["auto", "minimum_degree", "nested_dissection", "given"] = "auto",
    permutation: Any = None,
    block_sizes: Any = None,
    factorizer: Literal["auto", "cholmod", "multifrontal", "simplicial", "supernodal"] = "auto",
    factorize_in_float: bool = False,
    check_factor: bool = True,
) -> Cholesky:
    """Factorizes a sparse symmetric positive definite matrix.

    Args:
        A: A sparse matrix of SciPy, PyTorch or CuPy, with one triangle or both.
        devices: "cpu", or the GPUs that share the factor, with "cpu" if the host may hold what
            they cannot. The default is OCCATOR_DEVICES, or else the GPU that holds A, or else the
            current GPU if A is large, or else the CPU.
        dtype: float32 or float64, in which the factor is stored and solves run. The default is
            float32 if A is.
        workload: How many solves one factorization serves.
        memory_limit: The most bytes to allocate on each GPU. 0 is whatever it has free.
        num_threads: The most CPU threads to use. 0 is one for each core.
        ordering: How to order the rows. "auto" takes whichever makes the workload cheaper.
        permutation: The rows in the order of their elimination, if you have your own.
        block_sizes: The sizes of the consecutive groups of rows to keep together, such as 6 for
            each pose. By default they are found from the pattern.
        factorizer: CHOLMOD's supernodal one on the CPU; Occator's multifrontal one, where the
            factor is stored; or on the CPU its supernodal or simplicial one, in float64.
        factorize_in_float: For GPUs with slow double precision. A float64 factor then refines each
            solve to its usual accuracy, and a float32 one can lose several digits.
        check_factor: Warns if A is nearly singular, and refines solves that need it.

    Raises:
        numpy.linalg.LinAlgError: A is not positive definite.
        ValueError: A is not symmetric or not finite, or a device does not exist.
        MemoryError: The factor does not fit.
    """
    options = factor_options(
        devices=devices,
        workload=workload,
        memory_limit=memory_limit,
        num_threads=num_threads,
        ordering=ordering,
        permutation=permutation,
        block_sizes=block_sizes,
        factorizer=factorizer,
        factorize_in_float=factorize_in_float,
        check_factor=check_factor,
    )
    matrix = read_sparse(A).prepared()
    factor = Cholesky(Solver(matrix.values.dtype if dtype is None else precision(dtype), options))
    factor._factorize(A, matrix)
    return factor
