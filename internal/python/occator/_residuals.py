"""The batches of a least-squares problem, and the checks of their arguments."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from occator import _core
from occator._buffers import (
    Buffer,
    empty_beside,
    flat_view,
    read_array,
    require_shape,
)
from occator._options import one_of
from occator._parameters import Parameters
from occator._problem_state import ProblemState

if TYPE_CHECKING:
    from occator._functions import Function


Loss = Literal["huber", "soft_l1", "cauchy", "arctan", "tukey"]


def read_arguments(
    state: ProblemState, arguments: tuple[Any, ...], data: tuple[Any, ...]
) -> tuple[list[Parameters], list[Buffer]]:
    arrays: list[Parameters] = []
    given: dict[int, Any] = {}
    for k, argument in enumerate(arguments):
        is_pair = isinstance(argument, tuple | list) and len(argument) == 2
        array = argument[0] if is_pair else argument
        if not isinstance(array, Parameters) or array._state is not state:
            raise TypeError(f"argument {k} is not this problem's parameters, alone or with indices")
        arrays.append(array)
        if is_pair:
            given[k] = read_array(argument[1], f"argument {k}'s array of indices", ("int", "uint"))
    if not arrays:
        raise TypeError("residuals need at least one argument")
    lengths = [each.shape[0] for each in (*given.values(), *data) if each.ndim > 0]
    count = lengths[0] if lengths else max(array._shape[0] for array in arrays)

    indices = []
    for k, array in enumerate(arrays):
        name, blocks = f"argument {k}'s array of indices", array._shape[0]
        if k not in given:
            if blocks not in (1, count):
                raise ValueError(
                    f"argument {k} has {blocks} blocks for {count} entries; pass indices"
                )
            given[k] = np.arange(count, dtype=np.int32) % max(blocks, 1)
        require_shape(given[k], name, (count,))
        if blocks == 0 < count:
            raise ValueError(f"argument {k} has no blocks for its {count} entries")
        indices.append(Buffer(given[k], name, ("int64", "int32")))
    return arrays, indices


def check_model(model: str, arrays: list[Parameters], data: tuple[Any, ...]) -> int:
    """Returns its number of residuals."""
    num_residuals, sizes, _, _ = _core.MODELS[one_of(_core.MODELS, model, "the model")]
    given = tuple(array._size for array in arrays)
    if given != sizes:
        raise ValueError(f"the arguments have blocks of sizes {given}; {model!r} expects {sizes}")
    for k, array in enumerate(arrays):
        if array._size == 7 and array._manifold != "se3":
            raise ValueError(f"argument {k} of {model!r} is a pose; add it with manifold='se3'")
    if len(data) != 1:
        raise TypeError(f"data has {len(data)} arrays; {model!r} expects one of measurements")
    return num_residuals


def read_function(
    function: Callable[..., Any], arrays: list[Parameters], data: tuple[Any, ...], count: int
) -> "Function":
    from occator._functions import Function

    for each in data:
        require_shape(each, "data", (count, *each.shape[1:]))
    values = [array._buffer.array for array in arrays]
    return Function(function, values, [array._shape for array in arrays], data, count)


def check_loss(loss: Loss | None, scale: float) -> None:
    if loss is not None:
        _core.check_loss(one_of(_core.LOSSES, loss, "loss"), float(scale))


def read_weights(weights: Any, shape: tuple[int, int]) -> Buffer:
    if weights is None:
        return Buffer(np.empty(0), "weights")
    weights = read_array(weights, "weights", ("float", "int", "uint", "bool"))
    if isinstance(weights, np.ndarray) and weights.ndim == 0:
        weights = np.broadcast_to(weights, shape[:1])
    require_shape(weights, "weights", shape[:1], shape)
    return Buffer(weights, "weights")


class Residuals:
    """A batch of residual blocks in a problem, as `Problem.add_residuals` returns it."""

    def __init__(
        self, state: ProblemState, batch: int, shape: tuple[int, int], beside: Any
    ) -> None:
        self._state = state
        self._id = batch
        self._shape = shape
        self._beside = beside

    def set_loss(self, loss: Loss | None, scale: float = 1.0) -> None:
        """Sets a robust loss, as Ceres defines it, which discounts norms beyond `scale`."""
        check_loss(loss, scale)
        with self._state.locked() as native:
            if loss is None:
                native.remove_loss(self._id)
            else:
                native.set_loss(self._id, loss, float(scale))

    def set_weights(self, weights: Any) -> None:
        """Multiplies all residuals, each entry's or each one, by a weight such as 1/σ.

        A weight of 0 or False leaves an entry out, even if it cannot be evaluated.
        """
        buffer = read_weights(weights, self._shape)
        with self._state.locked() as native:
            native.set_weights(self._id, buffer.view)
            self._state.weights[self._id] = buffer

    def evaluate(self) -> Any:
        """A row of residuals for each entry, at the present parameters, with no weight or loss.

        The result is of the kind and on the device of the first array of parameters.
        """
        residuals = empty_beside(self._beside, self._shape, "float64")
        view = flat_view(residuals, "the residuals", True)
        options = _core.SolverOptions()
        with self._state.locked() as native:
            options.set_stream(self._state.load(view))
            native.evaluate_residuals(self._id, view, options, self._state.evaluate)
        return residuals
