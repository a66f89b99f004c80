"""The unknowns of a least-squares problem."""

import math
from typing import Any, Literal

import numpy as np

from occator import _core
from occator._buffers import (
    ParameterBuffer,
    read_array,
    require_shape,
    to_numpy,
)
from occator._options import integers, one_of
from occator._problem_state import ProblemState

Manifold = Literal["quaternion_wxyz", "quaternion_xyzw", "se2", "se3"]


def _numbers_below(limit: int, values: Any, name: str) -> list[int]:
    """Reads one number, several, or a mask. A negative one counts from the end."""
    array = to_numpy(read_array(values, name, ("int", "uint", "bool")))
    if array.dtype == bool:
        require_shape(array, name, (limit,))
        array = np.flatnonzero(array)
    numbers = integers(np.atleast_1d(array), name)
    for number in numbers:
        if not -limit <= number < limit:
            raise IndexError(f"{name} has {number}, but there are {limit}")
    return [number % limit for number in numbers]


class Parameters:
    """An array of parameter blocks in a problem, as `Problem.add_parameters` returns it.

    Wherever a method takes `blocks`, those are indices or a mask, and the default is all blocks.
    """

    def __init__(self, state: ProblemState, values: Any, manifold: Manifold | None) -> None:
        name = f"parameter array {len(state.parameters)}"
        if isinstance(values, list | tuple):
            raise TypeError(f"{name} is a {type(values).__name__}; expected an array to write into")
        values = read_array(values, name, ("float",))
        shape = tuple(values.shape)
        self._shape: tuple[int, ...] = (1, *shape) if len(shape) == 1 else shape
        self._size = math.prod(self._shape[1:])
        if not shape or self._size == 0:
            raise ValueError(f"{name} has shape {shape}; expected (blocks, size) or (size,)")
        self._tangent_size = self._size
        if manifold is not None:
            size, self._tangent_size = _core.MANIFOLDS[
                one_of(_core.MANIFOLDS, manifold, "manifold")
            ]
            require_shape(values, name, (self._shape[0], size), (size,))
        self._state = state
        self._manifold = manifold
        self._buffer = ParameterBuffer(values, name, holds_se3=manifold == "se3")
        with state.locked() as native:
            for other in state.parameters:
                if other.overlaps(self._buffer):
                    raise ValueError(f"{name} overlaps {other.name}; add each array once")
            state.parameters.append(self._buffer)
            if manifold is None:
                self._id = native.add_parameters(self._buffer.view, self._size)
            else:
                self._id = native.add_parameters_on(self._buffer.view, manifold)

    def _blocks(self, blocks: Any) -> list[int] | None:
        return None if blocks is None else _numbers_below(self._shape[0], blocks, "blocks")

    def set_constant(self, blocks: Any = None) -> None:
        with self._state.locked() as native:
            native.set_constant(self._id, self._blocks(blocks))

    def hold_coordinates(self, coordinates: Any, blocks: Any = None) -> None:
        """Holds some of the first 64 coordinates of the blocks, or on a manifold of their steps."""
        held = _numbers_below(self._tangent_size, coordinates, "coordinates")
        if max(held, default=0) >= 64:
            raise ValueError(f"coordinates has {max(held)}; only the first 64 can be held")
        with self._state.locked() as native:
            native.hold_coordinates(self._id, held, self._blocks(blocks))

    def set_variable(self, blocks: Any = None) -> None:
        """Undoes `set_constant` and `hold_coordinates`."""
        with self._state.locked() as native:
            native.set_variable(self._id, self._blocks(blocks))

    def set_bounds(self, lower: Any = -math.inf, upper: Any = math.inf) -> None:
        """Each broadcasts to the array, and is copied. A start outside is moved onto the bounds."""
        bounds = [to_numpy(read_array(lower, "lower")), to_numpy(read_array(upper, "upper"))]
        is_shared = all(each.ndim < len(self._shape) for each in bounds)
        shape = self._shape[1:] if is_shared else self._shape
        low, high = (np.broadcast_to(each, shape).astype(float).ravel() for each in bounds)
        if not (low < high).all():
            raise ValueError("a lower bound is not below its upper one; to fix a number, hold it")
        with self._state.locked() as native:
            native.set_bounds(self._id, low.tolist(), high.tolist())
