"""The factor and the solve that both interfaces share."""

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occator import _core
from occator._buffers import empty_beside
from occator._core import HOST, Array
from occator._devices import device_name
from occator._frameworks import framework_of
from occator._operands import Sparse, common_stream, require_device


@dataclasses.dataclass(frozen=True)
class Restored:
    """What lets a factor that was loaded keep its stored permutation while its pattern lasts.

    The library may exchange rows that do not depend on each other, and does so differently on a GPU
    and the CPU. That only renumbers L.
    """

    pattern: _core.KnownPattern
    permutation: NDArray[Any]
    # The library's row of L for each stored one, and the reverse. None if they are the same.
    to_own: NDArray[Any] | None
    to_stored: NDArray[Any] | None

    @staticmethod
    def of(pattern: _core.KnownPattern, stored: NDArray[Any], own: NDArray[Any]) -> "Restored":
        if np.array_equal(stored, own):
            return Restored(pattern, stored, None, None)
        return Restored(pattern, stored, np.argsort(own)[stored], np.argsort(stored)[own])


class Solver:
    def __init__(self, dtype: str, options: _core.FactorOptions, rounds: bool = False) -> None:
        """With `rounds`, a float64 factor solves for float32 arrays on the host."""
        self.factor = _core.Factor(dtype == "float32", options)
        self.dtype = dtype
        self.options = options
        self.restored: Restored | None = None
        # Of the last matrix.
        self.num_values, self.dtype_of_values = 0, dtype
        self._rounds = rounds
        self.num_rows = 0
        self.devices: tuple[int, ...] = ()
        # Counts the attempts to factorize, so that whoever kept this can tell that it changed.
        self.generation = 0
        self._is_factorized = False

    def fresh(self) -> "Solver":
        """One with the same options and any analysis, and no factor yet."""
        solver = Solver(self.dtype, self.options)
        # After a failed analysis there is none to share.
        with contextlib.suppress(ValueError):
            solver.factor = self.factor.like()
            solver.restored = self.restored
        return solver

    def factorize(self, matrix: Sparse | Array, stacklevel: int | None) -> None:
        """Takes a prepared matrix, or prepared values for the pattern of the last one.

        Without a `stacklevel` it gives no warnings.
        """
        self.generation += 1
        # Until it fails there is a factor, for which another thread's solve waits in the library.
        try:
            if isinstance(matrix, Sparse):
                native, stream = matrix.native(), common_stream(matrix.arrays())
                if self.restored is not None and not self.restored.pattern.matches(native, stream):
                    self.factor = _core.Factor(self.dtype == "float32", self.options)
                    self.restored = None
                self.factor.factorize(native, stream)
            else:
                self.factor.refactorize(matrix, matrix.stream)
        except BaseException:
            self._is_factorized = False
            raise
        summary = self.factor.summary()
        self.num_rows = summary["num_rows"]
        self.devices = summary["devices"]
        values = matrix.values if isinstance(matrix, Sparse) else matrix
        self.num_values, self.dtype_of_values = values.shape[0], values.dtype
        self._is_factorized = True
        if stacklevel is None:
            return
        for warning in summary["warnings"]:
            warnings.warn(warning, RuntimeWarning, stacklevel=stacklevel + 1)

    def require_factor(self) -> None:
        if not self._is_factorized:
            raise ValueError("there is no factor, since the last factorization failed")

    def permutation(self) -> NDArray[np.int64]:
        self.require_factor()
        if self.restored is not None:
            return self.restored.permutation.astype(np.int64)
        order = np.empty(self.num_rows, np.int32)
        self.factor.permutation(Array(order, "the permutation", 0, True))
        return order.astype(np.int64)

    def export_l(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The offsets of its columns, its rows and its values."""
        self.require_factor()
        offsets, rows, values = self.factor.export_l()
        if self.restored is None or self.restored.to_stored is None:
            return offsets, rows, values
        counts, to_stored = np.diff(offsets), self.restored.to_stored
        rows = to_stored[rows]
        order = np.argsort(np.repeat(to_stored, counts) * self.num_rows + rows)
        np.cumsum(counts[self.restored.to_own], out=offsets[1:])
        return offsets, rows[order], values[order]

    def invert(self, results: Any, diagonal_only: bool = False) -> Any:
        """Writes the inverse on the pattern into a vector of NumPy, PyTorch or CuPy."""
        self.require_factor()
        view = framework_of(results, "the inverse").view(results, "the inverse", True)
        self.factor.invert(diagonal_only, view, view.stream)
        return results

    def solve_half(self, b: Any, transposed: bool) -> Any:
        """Solves with L or Lᵀ."""
        restored = self.restored
        run = functools.partial(self.factor.solve_half, transposed)
        if restored is None or restored.to_own is None or b.shape[:1] != (self.num_rows,):
            return self.solve(b, None, "x", run=run)
        return self.solve(b[restored.to_stored], None, "x", run=run)[restored.to_own]

    def solve(
        self,
        b: Any,
        x: Any,
        x_name: str,
        places: Sequence[int] | None = None,
        run: Callable[[Array, Array, int], None] | None = None,
    ) -> Any:
        """Solves into x, or into a new array if x is None.

        `places` limits the device of b, and `run` takes the place of the library's solve.
        """
        run = run or self.factor.solve
        self.require_factor()
        b_framework = framework_of(b, "b")
        b_view = b_framework.view(b, "b", False)
        shape = b_view.shape
        device = b_view.device
        if len(shape) not in (1, 2) or shape[0] != self.num_rows:
            n = self.num_rows
            raise ValueError(f"b has shape {shape}; expected ({n},) or ({n}, k)")
        if places is not None and device not in places:
            raise ValueError(
                f"b is on {device_name(device)}; "
                f"expected {device_name(self.devices[0])}, where the solver is"
            )

        if x is None:
            x = b_framework.empty_like(b)
        x_framework = framework_of(x, x_name)
        x_view = x_framework.view(x, x_name, True)
        if x_view.shape != shape and {x_view.shape, shape} != {shape[:1], (shape[0], 1)}:
            raise ValueError(f"{x_name} has shape {x_view.shape}; expected {shape}, as b has")
        require_device(x_view, device, "b")

        stream = b_view.stream
        is_ordered = b_framework.has_streams and x_framework.has_streams
        if self._rounds:
            self.factor.solve_and_round(b_view, x_view)
        elif device == HOST or (is_ordered and x_view.stream == stream):
            run(b_view, x_view, stream)
        else:
            # Nothing orders a framework's next use of b or x with this stream.
            run(b_view, x_view, common_stream((b_view, x_view)))
            _core.synchronize(device, stream)
        return x


class Snapshot:
    """The present factor of a solver, for PyTorch's derivatives. It fails once that is replaced."""

    # The rows of a member, in a batch.
    block_size: int | None = None

    def __init__(self, solver: Solver, order: Any = None) -> None:
        """`order` has, for each entry that PyTorch knows, its index in the solver's pattern."""
        self._solver, self._generation, self._order = solver, solver.generation, order
        self.dtype = solver.dtype

    def _current(self) -> Solver:
        if self._solver.generation != self._generation:
            raise RuntimeError("the factor was refactorized between its use and backward()")
        return self._solver

    def __call__(self, b: Any) -> Any:
        return self._current().solve(b, None, "x")

    def solve_half(self, b: Any, transposed: bool) -> Any:
        return self._current().solve_half(b, transposed)

    def log_determinant(self) -> Any:
        self._current().require_factor()
        return self._solver.factor.summary()["log_determinant"]

    def selected_inverse(self, values: Any) -> Any:
        solver = self._current()
        inverse = solver.invert(empty_beside(values, (solver.num_values,), self.dtype))
        return (inverse if self._order is None else inverse[self._order]).to(values)
