"""The marginal covariances of a least-squares problem."""

import warnings
from typing import Any

import numpy as np

from occator import _core
from occator._buffers import empty_beside, flat_view
from occator._parameters import Parameters
from occator._problem_state import ProblemState


class UndeterminedError(np.linalg.LinAlgError):
    """There are no covariances, because the Jacobian lacks rank, exactly or within rounding."""

    # What to hold: the number of an array in the order of `add_parameters`, a block, a coordinate.
    coordinates: list[tuple[int, int, int]]
    # Whether that is one coordinate of a direction that moves several blocks, as a free gauge does.
    # Otherwise they are all those that would be undetermined even if the other blocks were known.
    jointly: bool


def compute_covariances(
    state: ProblemState,
    arrays: tuple[Parameters, ...],
    options: _core.SolverOptions,
    *,
    apply_loss: bool,
    ambient: bool,
) -> tuple[Any, ...]:
    if not arrays:
        raise TypeError("name the parameters whose covariances are wanted")
    results = []
    for array in arrays:
        if not isinstance(array, Parameters):
            kind = type(array).__name__
            raise TypeError(f"parameters is a {kind}; expected what add_parameters returned")
        if array._state is not state:
            raise ValueError("the parameters belong to another problem")
        side = array._size if ambient else array._tangent_size
        count = array._shape[:1] if len(array._buffer.shape) > 1 else ()
        results.append(empty_beside(array._buffer.memory, (*count, side, side), "float64"))
    views = [flat_view(result, "the covariances", True) for result in results]
    ids = [array._id for array in arrays]
    with state.locked() as native:
        options.set_stream(state.load(*views))
        fields = native.covariances(ids, views, options, apply_loss, ambient, state.evaluate)
    for warning in fields["warnings"]:
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    if fields["undetermined"]:
        error = UndeterminedError(fields["message"])
        error.coordinates, error.jointly = fields["undetermined"], fields["jointly"]
        raise error
    return tuple(results)
