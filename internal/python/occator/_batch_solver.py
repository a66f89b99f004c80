"""The factors of a batch, with the matrices that they were made from."""

import dataclasses
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occator import _core
from occator._buffers import assign, empty_beside, flat_view
from occator._core import Format
from occator._factor_options import factor_options, option_arguments
from occator._frameworks import framework_of, is_tensor
from occator._members import Members
from occator._operands import Sparse, dtype_name, vector
from occator._solver import Solver


class FailedMemberWarning(RuntimeWarning):
    """Members of a batch are not positive definite, not symmetric or not finite."""


class BatchSolver:
    def __init__(self, dtype: str, options: _core.FactorOptions) -> None:
        self.factor = _core.BatchFactor(dtype == "float32", options)
        self.dtype = dtype
        self.options = options
        # With a copy of the values, which the library's factors overwrite.
        self.members: Members | None = None
        # After a load: the pattern for which `factor` has the stored permutation.
        self.restored: Members | None = None
        self.generation = 0
        self._fields: dict[str, Any] | None = None
        # All the members as the diagonal blocks of one matrix, for the selected inverse.
        self._blocks: Solver | None = None

    def factorize(self, members: Members, stacklevel: int) -> None:
        self.generation += 1
        self._fields = None
        if self.members is None or not _have_one_pattern(members, self.members):
            self._blocks = None
        if self.restored is not None and not _have_one_pattern(members, self.restored):
            self.factor = _core.BatchFactor(self.dtype == "float32", self.options)
            self.restored = None
        given = members.values
        dtype = "float32" if dtype_name(given) == "float32" else "float64"
        values = empty_beside(given, tuple(given.shape), dtype)
        assign(values, given)
        self.members = dataclasses.replace(members, values=values)
        view = flat_view(values, "the array of values")
        matrix = _coo(members.num_rows, members.rows, members.columns, view)
        self.factor.factorize(matrix.native(), len(values), view.stream)
        fields = self._fields = self.factor.summary()
        if fields["failures"]:
            warnings.warn(self.factor.failure, FailedMemberWarning, stacklevel=stacklevel + 1)
        for warning in fields["warnings"]:
            warnings.warn(warning, RuntimeWarning, stacklevel=stacklevel + 1)

    def summary(self) -> dict[str, Any]:
        if self._fields is None:
            raise ValueError("there are no factors, since the last factorization failed")
        return self._fields

    def solve(self, b: Any) -> Any:
        """For the rows of one member after another, in one or two dimensions."""
        self.summary()
        x = empty_beside(b, tuple(b.shape), self.dtype)
        framework = framework_of(b, "b")
        view = framework.view(b, "b", False)
        self.factor.solve(view, framework.view(x, "x", True), view.stream)
        return x

    def permutation(self) -> NDArray[np.int64]:
        order = np.empty(self.summary()["num_rows"], np.int32)
        self.factor.permutation(_core.Array(order, "the permutation", 0, True))
        return order.astype(np.int64)

    def selected_inverse(self) -> Any:
        """For values that are a tensor: that of each member, in their shape. Zero if it failed.

        It takes a second factorization, which rounds differently from the batch's. So nearly
        singular members are inverted alone, where they can neither fail the rest nor set the
        accuracy for it.
        """
        fields, members = self.summary(), self.members
        assert members is not None and is_tensor(members.values)
        good = [m for m in range(fields["num_members"]) if m not in fields["failures"]]
        alone = set(fields["nearly_singular"])
        try:
            inverse = self._invert_together(members, [m for m in good if m not in alone])
        except np.linalg.LinAlgError:
            inverse, alone = members.values.new_zeros(members.values.shape), set(good)
        if not alone:
            return inverse
        solver = self._solver_of_blocks(1)
        for m in sorted(alone):
            view = flat_view(members.values[m], "the array of values")
            try:
                solver.factorize(_coo(members.num_rows, members.rows, members.columns, view), None)
                inverse[m] = solver.invert(empty_beside(inverse, view.shape, self.dtype))
            except np.linalg.LinAlgError:
                message = f"member {m} of the batch is singular, so its logdet has no derivative"
                warnings.warn(message, FailedMemberWarning, stacklevel=2)
        return inverse

    def _invert_together(self, members: Members, chosen: list[int]) -> Any:
        """The other members get zeros."""
        values = members.values.clone()
        if not chosen:
            return values.zero_()
        count, n = len(values), members.num_rows
        others = np.setdiff1d(np.arange(count), chosen).tolist()
        values[others] = values[chosen[0]].clone()
        view = flat_view(values, "the array of values")
        # The batch has warned of its members.
        if self._blocks is not None and self._blocks.num_rows == count * n:
            self._blocks.factorize(view, stacklevel=None)
        else:
            starts = n * np.arange(count)[:, None]
            indices = (starts + members.rows).ravel(), (starts + members.columns).ravel()
            blocks = self._solver_of_blocks(count)
            blocks.factorize(_coo(count * n, *indices, view), stacklevel=None)
            self._blocks = blocks
        inverse = self._blocks.invert(empty_beside(values, view.shape, self.dtype))
        inverse = inverse.reshape(values.shape)
        inverse[others] = 0
        return inverse

    def _solver_of_blocks(self, count: int) -> Solver:
        """For the matrix with that many members on its diagonal."""
        order = self.permutation()
        given = option_arguments(self.options) | {"block_sizes": None}
        given["permutation"] = (len(order) * np.arange(count)[:, None] + order).ravel()
        return Solver(self.dtype, factor_options(**given))


class BatchSnapshot:
    """As a `Snapshot`, of the matrix with the members on its diagonal.

    A member that failed has solutions of zero, so that no NaN reaches a gradient.
    """

    def __init__(self, solver: BatchSolver) -> None:
        self._solver, self._generation = solver, solver.generation
        self._fields = solver.summary()
        self.dtype = solver.dtype
        self.block_size: int = self._fields["num_rows"]

    def _current(self) -> BatchSolver:
        if self._solver.generation != self._generation:
            raise RuntimeError("the batch was refactorized between its use and backward()")
        return self._solver

    def __call__(self, b: Any) -> Any:
        x = self._current().solve(b)
        if failed := list(self._fields["failures"]):
            x.view(self._fields["num_members"], -1)[failed] = 0
        return x

    def log_determinant(self) -> Any:
        return self._fields["log_determinants"]

    def selected_inverse(self, values: Any) -> Any:
        return self._current().selected_inverse().reshape(-1).to(values)


def _coo(n: int, rows: NDArray[Any], columns: NDArray[Any], values: _core.Array) -> Sparse:
    indices = vector(rows, "A's array of rows"), vector(columns, "A's array of columns")
    return Sparse(Format.COO, n, *indices, values).prepared()


def _have_one_pattern(a: Members, b: Members) -> bool:
    return (
        a.num_rows == b.num_rows
        and np.array_equal(a.rows, b.rows)
        and np.array_equal(a.columns, b.columns)
    )
