"""The factor and the solve that both interfaces share."""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from occator import _core
from occator._core import HOST, Array
from occator._devices import device_name
from occator._frameworks import framework_of
from occator._operands import Sparse, common_stream, require_device


class Solver:
    def __init__(self, dtype: str, options: _core.FactorOptions, rounds: bool = False) -> None:
        """With `rounds`, a float64 factor solves for float32 arrays on the host."""
        self.factor = _core.Factor(dtype == "float32", options)
        self.dtype = dtype
        self._options = options
        self._rounds = rounds
        self.num_rows = 0
        self.devices: tuple[int, ...] = ()
        # Counts the attempts to factorize, so that whoever kept this can tell that it changed.
        self.generation = 0
        self._is_factorized = False

    def fresh(self) -> "Solver":
        """One with the same options and any analysis, and no factor yet."""
        solver = Solver(self.dtype, self._options)
        # After a failed analysis there is none to share.
        with contextlib.suppress(ValueError):
            solver.factor = self.factor.like()
        return solver

    def factorize(self, matrix: Sparse | Array, stacklevel: int) -> None:
        """Takes a prepared matrix, or prepared values for the pattern of the last one."""
        self.generation += 1
        # Until it fails there is a factor, for which another thread's solve waits in the library.
        try:
            if isinstance(matrix, Sparse):
                self.factor.factorize(matrix.native(), common_stream(matrix.arrays()))
            else:
                self.factor.refactorize(matrix, matrix.stream)
        except BaseException:
            self._is_factorized = False
            raise
        summary = self.factor.summary()
        self.num_rows = summary["num_rows"]
        self.devices = summary["devices"]
        self._is_factorized = True
        for warning in summary["warnings"]:
            warnings.warn(warning, RuntimeWarning, stacklevel=stacklevel + 1)

    def require_factor(self) -> None:
        if not self._is_factorized:
            raise ValueError("there is no factor, since the last factorization failed")

    def inverse(self) -> Callable[[Any], Any]:
        """A function that solves with the present factor, and fails once that is replaced."""
        generation = self.generation

        def solve(b: Any) -> Any:
            if self.generation != generation:
                raise RuntimeError("the factor was refactorized between the solve and backward()")
            return self.solve(b, None, "x")

        return solve

    def solve(self, b: Any, x: Any, x_name: str, places: Sequence[int] | None = None) -> Any:
        """Solves into x, or into a new array if x is None. `places` limits the device of b."""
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
            self.factor.solve(b_view, x_view, stream)
        else:
            # Nothing orders a framework's next use of b or x with this stream.
            self.factor.solve(b_view, x_view, common_stream((b_view, x_view)))
            _core.synchronize(device, stream)
        return x
