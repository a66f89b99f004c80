"""The library's least-squares problem, with the arrays that it points to."""

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from occator import _core
from occator._buffers import (
    Buffer,
    ParameterBuffer,
)
from occator._operands import common_stream

if TYPE_CHECKING:
    from occator._functions import Function


class ProblemState:
    """The library's problem and all that it points to, which a `Problem` shares with its parts."""

    def __init__(self) -> None:
        self.native = _core.Problem()
        self.parameters: list[ParameterBuffer] = []
        # Indices and functors.
        self.inputs: list[Any] = []
        self.weights: dict[int, Buffer] = {}
        self.functions: list[Function] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def locked(self) -> Iterator[_core.Problem]:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("the problem is in use, by another thread or by the calling solve")
        try:
            yield self.native
        finally:
            for function in self.functions:
                function.unload()
            self._lock.release()

    def load(self, *others: _core.Array) -> int:
        """Brings all copies up to date. Returns the stream on which the arrays are ready."""
        views = [each.load() for each in (*self.parameters, *self.inputs, *self.weights.values())]
        views += [view for function in self.functions for view in function.load()]
        return common_stream([*views, *others])

    def evaluate(self, function: int, *fields: Any) -> None:
        self.functions[function].evaluate(*fields)
