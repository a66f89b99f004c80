"""What DLPack leaves to each framework: its current stream, and how to make an array.

A framework is taken from `sys.modules`, since whoever has one of its arrays has imported it.
"""

import functools
import sys
from typing import Any

import numpy as np

from occator._core import Array


class Framework:
    """Any DLPack producer. An export orders the array with CUDA's default stream."""

    # Whether the framework's later work queues behind the stream that `view` reports.
    has_streams = False

    def view(self, array: Any, name: str, writable: bool) -> Array:
        return Array(array, name, 0, writable)

    def empty_like(self, array: Any) -> Any:
        if not hasattr(array, "__array_namespace__"):
            raise TypeError(
                f"cannot make a new {type(array).__name__}, which has no __array_namespace__; "
                "pass an array for the solution"
            )
        return array.__array_namespace__().empty_like(array)

    def astype(self, array: Any, dtype: str) -> Any:
        if not hasattr(array, "astype"):
            raise TypeError(f"cannot convert a {type(array).__name__} to {dtype}")
        return array.astype(dtype)

    def mark_as_changed(self, array: Any) -> None:
        """Tells the framework of a write that it did not see."""


class _NumPy(Framework):
    def view(self, array: Any, name: str, writable: bool) -> Array:
        if not (array.flags.aligned and array.dtype.isnative):
            if writable:
                raise ValueError(f"{name} is unaligned or byte-swapped; expected a native array")
            array = array.astype(array.dtype.newbyteorder("="))
        if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
            raise TypeError(f"{name} has dtype {array.dtype}; expected numbers of at most 64 bits")
        return Array(array, name, 0, writable)

    def empty_like(self, array: Any) -> Any:
        return np.empty_like(array, dtype=array.dtype.newbyteorder("="))


class _PyTorch(Framework):
    has_streams = True

    def __init__(self) -> None:
        self._torch = sys.modules["torch"]

    def view(self, array: Any, name: str, writable: bool) -> Array:
        torch = self._torch
        if array.layout is not torch.strided:
            raise TypeError(f"{name} has layout {array.layout}; expected a dense tensor")
        # DLPack would drop the sign that such a view has yet to apply.
        if array.is_neg():
            if writable:
                raise ValueError(f"{name} is a negated view; expected a plain tensor")
            array = array.resolve_neg()
        if array.is_cuda:
            # As Triton does: torch.cuda.current_stream takes longer than the rest of a call.
            stream = torch._C._cuda_getCurrentRawStream(array.get_device())
        elif array.is_cpu:
            stream = 0
        else:
            raise ValueError(f"{name} is on {array.device}; expected the CPU or a CUDA GPU")
        # Unlike __dlpack__, this takes a tensor that requires grad, or is not on the current GPU.
        return Array(torch.to_dlpack(array), name, stream, writable)

    def empty_like(self, array: Any) -> Any:
        return self._torch.empty_like(array)

    def astype(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self._torch, dtype))

    def mark_as_changed(self, array: Any) -> None:
        # A backward pass that saved the old values then fails, and does not use the new ones.
        if not array.is_inference():
            self._torch.autograd.graph.increment_version(array)


class _CuPy(Framework):
    has_streams = True

    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def view(self, array: Any, name: str, writable: bool) -> Array:
        with array.device:
            stream = self._cupy.cuda.get_current_stream().ptr
            return Array(array.__dlpack__(stream=-1), name, stream, writable)

    def empty_like(self, array: Any) -> Any:
        with array.device:
            return self._cupy.empty_like(array)


class _Jax(Framework):
    """Its arrays are immutable by convention. cholespy writes into them, and so does Occator."""

    def view(self, array: Any, name: str, writable: bool) -> Array:
        if isinstance(array, sys.modules["jax"].core.Tracer):
            raise TypeError(f"{name} is traced by jit, grad or vmap; expected a concrete array")
        return Array(array.__dlpack__(), name, 0, writable)

    def empty_like(self, array: Any) -> Any:
        return sys.modules["jax"].numpy.empty(array.shape, array.dtype, device=array.device)


class _TensorFlow(Framework):
    def __init__(self) -> None:
        self._tf = sys.modules["tensorflow"]

    def view(self, array: Any, name: str, writable: bool) -> Array:
        # Reading a variable may copy it, and its buffer is shared with its earlier reads.
        if writable and not isinstance(array, self._tf.Tensor):
            raise TypeError(f"{name} is a {type(array).__name__}; expected a tf.Tensor")
        capsule = self._tf.experimental.dlpack.to_dlpack(self._tf.convert_to_tensor(array))
        return Array(capsule, name, 0, writable)

    def empty_like(self, array: Any) -> Any:
        with self._tf.device(array.device):
            return self._tf.raw_ops.Empty(shape=array.shape, dtype=array.dtype)

    def astype(self, array: Any, dtype: str) -> Any:
        return self._tf.cast(array, dtype)


class _DrJit(Framework):
    def __init__(self) -> None:
        self._dr = sys.modules["drjit"]

    def view(self, array: Any, name: str, writable: bool) -> Array:
        dr = self._dr
        # A nested array exports a copy, with its dimensions in another order than (n, k).
        if not dr.is_tensor_v(array) and dr.depth_v(array) > 1:
            raise TypeError(f"{name} is an {type(array).__name__}; expected a tensor or flat array")
        dr.eval(array)
        capsule = array.__dlpack__()
        dr.sync_thread()
        return Array(capsule, name, 0, writable)

    def empty_like(self, array: Any) -> Any:
        return self._dr.empty(type(array), array.shape)


_BY_PACKAGE = {
    "numpy": _NumPy,
    "torch": _PyTorch,
    "cupy": _CuPy,
    "jax": _Jax,
    "jaxlib": _Jax,
    "tensorflow": _TensorFlow,
    "drjit": _DrJit,
}


@functools.lru_cache(maxsize=64)
def _framework_of_type(kind: Any) -> Framework | None:
    # DLPack would drop a mask.
    if issubclass(kind, (np.generic, np.ma.MaskedArray)):
        return None
    for base in kind.__mro__:
        if framework := _BY_PACKAGE.get(base.__module__.partition(".")[0]):
            return framework()
    return Framework() if hasattr(kind, "__dlpack__") else None


def framework_of(array: object, name: str) -> Framework:
    kind: Any = type(array)
    framework = _framework_of_type(kind)
    if framework is None:
        raise TypeError(f"{name} is a {kind.__name__}; expected an array that DLPack can describe")
    return framework


def is_tensor(array: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def unwrapped(tensor: Any) -> Any:
    """Without the wrappers of `torch.func`, which have no memory, and may not show its layout."""
    functorch = sys.modules["torch"]._C._functorch
    while functorch.is_functorch_wrapped_tensor(tensor):
        tensor = functorch.get_unwrapped(tensor)
    return tensor


def has_derivative(array: Any) -> bool:
    """Whether it is a tensor that autograd, forward mode or a transform of PyTorch follows now."""
    if not is_tensor(array):
        return False
    torch = sys.modules["torch"]
    if array.requires_grad and torch.is_grad_enabled():
        return True
    if torch._C._functorch.is_functorch_wrapped_tensor(array):
        return True
    forward_ad = torch.autograd.forward_ad
    if forward_ad._current_level < 0 or array.layout is not torch.strided:
        return False
    return forward_ad.unpack_dual(array).tangent is not None


def is_tracked(array: Any) -> bool:
    """Whether what is computed from it must go through a `torch.autograd.Function`.

    Inside a transform even a constant must, since new tensors are wrappers with no memory.
    """
    if not is_tensor(array):
        return False
    return sys.modules["torch"]._C._are_functorch_transforms_active() or has_derivative(array)
