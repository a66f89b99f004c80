"""The functors of the built-in models, from the arrays of measurements, information and offsets."""

from typing import Any

import numpy as np

from occator import _core
from occator._buffers import (
    Buffer,
    assign,
    empty_beside,
    flat_view,
    read_array,
    require_shape,
    to_numpy,
)
from occator._core import Array

_IDENTITY_POSES = {3: [0.0, 0, 0], 7: [0.0, 0, 0, 0, 0, 0, 1]}


def _square_roots(information: Any) -> Any:
    size = information.shape[-1]
    given = to_numpy(information)
    matrices = np.ascontiguousarray(given, np.float64).reshape(-1, size, size)

    def require(is_good: Any, expected: str) -> None:
        if not is_good.all():
            first = np.argwhere(~is_good)[0, 0]
            raise ValueError(f"the information matrix of entry {first} is not {expected}")

    require(np.isfinite(matrices), "finite")
    # An inverted covariance is symmetric only to its own rounding.
    scales = np.sqrt(abs(matrices.diagonal(axis1=1, axis2=2)))
    differences = abs(matrices - matrices.transpose(0, 2, 1))
    require(differences <= 1e-3 * scales[:, :, None] * scales[:, None, :], "symmetric")
    roots = np.empty_like(matrices)
    failed = _core.sqrt_information(
        size, flat_view(matrices, "information"), flat_view(roots, "roots", True)
    )
    require(np.arange(len(matrices)) != failed, "positive semidefinite")
    return roots


class _GraphFunctors:
    """Each row is a measurement, the square root of its information, and any offsets."""

    def __init__(
        self, model: str, measurements: Any, information: Any, sqrt_information: Any, offsets: Any
    ) -> None:
        size, argument_sizes, width, functor_size = _core.MODELS[model]
        count = len(measurements)
        self._measurements = measurements
        self._shapes = (count, width), (size, size)
        self._takes_roots = information is not None
        name = "information" if self._takes_roots else "sqrt_information"
        if self._takes_roots and sqrt_information is not None:
            raise TypeError("expected information or sqrt_information, but not both")
        matrices = information if self._takes_roots else sqrt_information
        self._matrices = read_array(np.eye(size) if matrices is None else matrices, name)
        require_shape(self._matrices, name, (size, size), (count, size, size))

        self._offsets = None
        if functor_size > width + size * size:
            shape = (width,) if len(argument_sizes) == 1 else (2, width)
            identity = np.broadcast_to(_IDENTITY_POSES[width], shape)
            self._offsets = read_array(identity if offsets is None else offsets, "offsets")
            require_shape(self._offsets, "offsets", shape, (count, *shape))
        elif offsets is not None:
            raise TypeError(f"the model {model!r} has no offsets")
        self._memory = empty_beside(measurements, (count, functor_size), "float64")
        self.view = flat_view(self._memory, "data")

    def load(self) -> Array:
        (count, width), (size, _) = self._shapes
        end = width + size * size
        roots = _square_roots(self._matrices) if self._takes_roots else self._matrices
        assign(self._memory[:, :width], self._measurements.reshape(count, width))
        assign(self._memory[:, width:end], roots.reshape(-1, size * size))
        if self._offsets is not None:
            assign(self._memory[:, end:], self._offsets.reshape(-1, self._memory.shape[1] - end))
        return flat_view(self._memory, "data")


def read_functors(
    model: str, count: int, data: Any, information: Any, sqrt_information: Any, offsets: Any
) -> Buffer | _GraphFunctors:
    _, _, width, functor_size = _core.MODELS[model]
    require_shape(data, "data", (count, width), (count,) if width == 1 else (count, width))
    if functor_size > width:
        return _GraphFunctors(model, data, information, sqrt_information, offsets)
    if not (information is None and sqrt_information is None and offsets is None):
        raise TypeError(f"the model {model!r} has no information or offsets; pass weights")
    return Buffer(data, "data")
