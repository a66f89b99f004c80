"""A user's PyTorch function of one entry, vectorized and differentiated with `torch.func`."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from occator import _core
from occator._buffers import flat_view, require_shape

# The most numbers of Jacobians that one call computes. That bounds PyTorch's temporaries, which
# should fit the CPU's caches, while a GPU needs long kernels to hide Python's time.
_CHUNK_NUMBERS = {"cpu": 1 << 20, "cuda": 1 << 26}


class Range(NamedTuple):
    """occator::ResidualRange, with addresses for its pointers."""

    begin: int
    end: int
    parameters: list[int]
    indices: list[int]
    # Empty if only residuals are wanted.
    jacobians: list[int]
    residuals: int
    on_gpu: bool
    stream: int


def _as_tensor(array: Any) -> Tensor:
    """With any floats in float64, which the blocks have."""
    if isinstance(array, Tensor):
        tensor = array.detach()
    else:
        if isinstance(array, np.ndarray):
            array = np.require(array, array.dtype.newbyteorder("="), ["C", "A", "W"])
        # A tensor has no negative stride, even on an axis of length 1.
        tensor = torch.from_dlpack(array.copy() if min(array.strides) < 0 else array)
    return tensor.double() if tensor.is_floating_point() else tensor


def _borrow(
    address: int, shape: tuple[int, ...], device: torch.device, ints: bool = False
) -> Tensor:
    number = _core.HOST if device.type == "cpu" else device.index
    capsule = _core.borrow(address, math.prod(shape), ints, number).__dlpack__()
    return torch.from_dlpack(capsule).view(shape)


@contextlib.contextmanager
def _ordered_with(stream: int, device: torch.device) -> Iterator[None]:
    """PyTorch stays on its own stream, for which its cached memory and the user's tensors are."""
    if device.type == "cpu" or torch.cuda.current_stream(device).cuda_stream == stream:
        yield
        return
    ours = torch.cuda.current_stream(device)
    theirs = (
        torch.cuda.ExternalStream(stream, device) if stream else torch.cuda.default_stream(device)
    )
    ours.wait_stream(theirs)
    try:
        yield
    finally:
        theirs.wait_stream(ours)


class Function:
    def __init__(
        self,
        function: Callable[..., Any],
        parameters: Sequence[Any],
        shapes: Sequence[tuple[int, ...]],
        data: Sequence[Any],
        count: int,
    ) -> None:
        """Each of `shapes` is the number of blocks of an argument, and then the shape of one."""
        self._function = function
        self._shapes = shapes
        self._data = [(array, tuple(array.shape)) for array in data]
        self._tensors: dict[torch.device, list[Tensor]] = {}
        self._count = count
        self.sizes = [math.prod(shape[1:]) for shape in shapes]
        self.num_residuals = 1
        pairs = zip(parameters, shapes, strict=True)
        first = [_as_tensor(array.reshape(shape)[:1]) for array, shape in pairs]
        first += [_as_tensor(array[:1]) for array in data]
        device = next((tensor.device for tensor in first if tensor.is_cuda), torch.device("cpu"))
        self.runs_on_gpu = device.type == "cuda"
        if count > 0:
            with torch.no_grad():
                copies = (tensor.to(device, copy=True) for tensor in first)
                residuals = torch.func.vmap(self._call)(*copies)
            self.num_residuals = residuals.shape[1]
        if self.num_residuals == 0:
            raise ValueError("the function returned no residuals")

    def _call(self, *arguments: Tensor) -> Tensor:
        result = self._function(*arguments)
        parts = result if isinstance(result, tuple | list) and result else [result]
        for part in parts:
            if not isinstance(part, Tensor) or not part.is_floating_point():
                given = part.dtype if isinstance(part, Tensor) else f"a {type(part).__name__}"
                raise TypeError(f"the function returned {given}; expected tensors of real floats")
        return (
            parts[0].reshape(-1)
            if len(parts) == 1
            else torch.cat([part.reshape(-1) for part in parts])
        )

    def _call_twice(self, *arguments: Tensor) -> tuple[Tensor, Tensor]:
        residuals = self._call(*arguments)
        return residuals, residuals

    def load(self) -> list[_core.Array]:
        """Before each solve. Returns views whose streams the solve must follow."""
        self.unload()
        for array, shape in self._data:
            require_shape(array, "data", shape)
        return [
            flat_view(array[:1], "data")
            for array, _ in self._data
            if not isinstance(array, np.ndarray)
        ]

    def unload(self) -> None:
        self._tensors.clear()

    def _data_on(self, device: torch.device) -> list[Tensor]:
        if device not in self._tensors:
            tensors = [_as_tensor(array).to(device) for array, _ in self._data]
            # Autograd cannot save a tensor that was made in inference mode.
            self._tensors[device] = [
                each.clone() if each.is_inference() else each for each in tensors
            ]
        return self._tensors[device]

    def evaluate(self, *fields: Any) -> None:
        whole = Range(*fields)
        device = (
            torch.device("cuda", torch.cuda.current_device())
            if whole.on_gpu
            else torch.device("cpu")
        )
        with torch.inference_mode(False), torch.no_grad(), _ordered_with(whole.stream, device):
            self._evaluate(whole, device)

    def _evaluate(self, whole: Range, device: torch.device) -> None:
        count, height, width = whole.end - whole.begin, self.num_residuals, sum(self.sizes)
        arrays = [
            _borrow(*pair, device) for pair in zip(whole.parameters, self._shapes, strict=True)
        ]
        indices = [_borrow(address, (self._count,), device, ints=True) for address in whole.indices]
        outputs = [_borrow(whole.residuals, (count, height), device)]
        for address, size in zip(whole.jacobians, self.sizes, strict=False):
            outputs.append(_borrow(address, (count, height * size), device))

        # Reverse mode takes a pass for each residual, and forward mode a slower one for each input.
        differentiate = torch.func.jacrev if height <= 2 * width else torch.func.jacfwd
        linearize = differentiate(self._call_twice, tuple(range(len(arrays))), has_aux=True)
        chunk = max(1, _CHUNK_NUMBERS[device.type] // (height * width))
        for begin in range(whole.begin, whole.end, chunk):
            end = min(begin + chunk, whole.end)
            arguments = [
                array.index_select(0, each[begin:end])
                for array, each in zip(arrays, indices, strict=True)
            ]
            # Copies, since the function may change its arguments in place.
            arguments += [tensor[begin:end].clone() for tensor in self._data_on(device)]
            if whole.jacobians:
                jacobians, residuals = torch.func.vmap(linearize)(*arguments)
            else:
                jacobians, residuals = (), torch.func.vmap(self._call)(*arguments)
            if residuals.shape[1] != height:
                raise ValueError(
                    f"the function returned {residuals.shape[1]} residuals, after {height}"
                )
            for output, result in zip(outputs, (residuals, *jacobians), strict=True):
                output[begin - whole.begin : end - whole.begin].view(result.shape).copy_(result)
