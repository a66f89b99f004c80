"""The contiguous memory to which a problem points, for arrays of NumPy, PyTorch and CuPy.

It is the caller's own array where the library can read that. Otherwise it is a copy on the same
device, which is filled again before each solve, so the caller sees no difference.
"""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occator._core import Array
from occator._frameworks import framework_of, is_tensor


def _is_cupy(array: Any) -> bool:
    return "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray)


def _dtype(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.") if is_tensor(array) else array.dtype.name


def read_array(array: Any, name: str, kinds: tuple[str, ...] = ("float", "int", "uint")) -> Any:
    """Checks an array whose dtype starts with one of `kinds`. Lists and numbers become NumPy's."""
    if isinstance(array, list | tuple | range | int | float | np.generic):
        array = np.asarray(array)
        array = array if array.size > 0 else array.astype("int64")
    framework_of(array, name)
    if not (isinstance(array, np.ndarray) or is_tensor(array) or _is_cupy(array)):
        kind = type(array).__name__
        raise TypeError(f"{name} is a {kind}; expected an array of NumPy, PyTorch or CuPy")
    if not _dtype(array).startswith(kinds):
        raise TypeError(f"{name} has dtype {_dtype(array)}; expected {' or '.join(kinds)}")
    return np.asarray(array) if isinstance(array, np.ndarray) else array


def require_shape(array: Any, name: str, *shapes: tuple[int, ...]) -> None:
    if tuple(array.shape) not in shapes:
        expected = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"{name} has shape {tuple(array.shape)}; expected {expected}")


def to_numpy(array: Any) -> NDArray[Any]:
    if is_tensor(array):
        return np.asarray(array.numpy(force=True))
    return np.asarray(array.get() if _is_cupy(array) else array)


def empty_beside(array: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """Of the same kind and on the same device."""
    if is_tensor(array):
        return array.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
    if _is_cupy(array):
        with array.device:
            return sys.modules["cupy"].empty(shape, dtype)
    return np.empty(shape, dtype)


def assign(target: Any, source: Any) -> None:
    """Converts and broadcasts, between any two kinds of array."""
    if is_tensor(target):
        if not is_tensor(source):
            source = sys.modules["torch"].from_numpy(np.array(to_numpy(source), _dtype(target)))
        target.detach().copy_(source.detach())
    elif _is_cupy(target):
        with target.device:
            target[...] = sys.modules["cupy"].asarray(
                source if _is_cupy(source) else to_numpy(source)
            )
    else:
        target[...] = to_numpy(source)


def flat_view(array: Any, name: str, writable: bool = False) -> Array:
    """Of a contiguous array, with the stream that is current now."""
    return framework_of(array, name).view(array.reshape(-1), name, writable)


def _is_contiguous(array: Any) -> bool:
    if is_tensor(array):
        return bool(array.is_contiguous() and not array.is_neg())
    return bool(
        array.flags.c_contiguous
        and (_is_cupy(array) or array.flags.aligned and array.dtype.isnative)
    )


class Buffer:
    """The elements of an array, in the first of `dtypes` unless they have another of them."""

    def __init__(
        self, array: Any, name: str, dtypes: tuple[str, ...] = ("float64",), *, copies: bool = False
    ) -> None:
        self.array = array
        self.name = name
        self.shape: tuple[int, ...] = tuple(array.shape)
        self.is_copy = copies or _dtype(array) not in dtypes or not _is_contiguous(array)
        self.memory = empty_beside(array, self.shape, dtypes[0]) if self.is_copy else array
        self.view = flat_view(self.memory, name)

    def load(self) -> Array:
        """Brings the memory up to date, on the stream of the view that it returns."""
        require_shape(self.array, self.name, self.shape)
        if self.is_copy:
            assign(self.memory, self.array)
        view = flat_view(self.memory, self.name)
        if (view.address, view.dtype) != (self.view.address, self.view.dtype):
            raise ValueError(f"{self.name} has new memory; change its values in place instead")
        return view


class ParameterBuffer(Buffer):
    """A buffer that a solve writes."""

    def __init__(self, array: Any, name: str, *, holds_se3: bool) -> None:
        if isinstance(array, np.ndarray) and not array.flags.writeable:
            raise ValueError(f"{name} is read-only; expected an array to write the result into")
        if is_tensor(array) and array.grad_fn is not None:
            raise RuntimeError(
                f"{name} has a derivative, which a solve would make wrong; detach it"
            )
        super().__init__(array, name, copies=holds_se3)
        self._holds_se3 = holds_se3
        self._given = framework_of(array, name).view(array, name, False)
        # Strided arrays may interleave, so of those only the first element counts.
        size = math.prod(self.shape) if _is_contiguous(array) else 1
        self._end = self._given.address + size * array.dtype.itemsize

    def overlaps(self, other: "ParameterBuffer") -> bool:
        begin = max(self._given.address, other._given.address)
        return self._given.device == other._given.device and bool(
            begin < min(self._end, other._end)
        )

    def load(self) -> Array:
        view = super().load()
        if self._holds_se3:
            # The models take quaternions to have unit length. Those that do keep their bits.
            quaternions = self.memory.reshape(-1, 7)[:, 3:]
            lengths = (quaternions * quaternions).sum(1)[:, None] ** 0.5
            rounding = 1e-15 if _dtype(self.array) == "float64" else 3e-7
            quaternions /= lengths ** (abs(lengths - 1) > rounding)
        return view

    def store(self) -> None:
        if self.is_copy:
            assign(self.array, self.memory)
        else:
            framework_of(self.array, self.name).mark_as_changed(self.array)
