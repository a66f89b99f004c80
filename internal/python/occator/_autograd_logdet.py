"""The derivatives of log det A. The first is the selected inverse: A⁻¹ on the pattern of A."""

from typing import Any, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad

from occator._autograd import System, mirror_weights, multiply, solve
from occator._frameworks import is_tracked

# The most numbers in one block of columns of a second derivative.
_BLOCK_ENTRIES = 1 << 22


def _counts(indices: Tensor) -> Tensor:
    """How often each entry stands in the matrix: twice if it also stands for its mirror image."""
    return 2 * mirror_weights(indices)


def _sandwich(system: System, indices: Tensor, values: Tensor, middle: Tensor) -> Tensor:
    """A⁻¹ M A⁻¹ on the pattern, for the M with those values. It takes two solves for each row."""
    i, j = indices
    num_rows = int(indices.max()) + 1 if len(i) > 0 else 0
    # The members of a batch share their columns.
    size = system.block_size or max(num_rows, 1)
    step = max(_BLOCK_ENTRIES // max(len(i), 1), 1)
    rows = torch.arange(num_rows, device=i.device) % size
    result = torch.zeros_like(values)
    for first in range(0, min(size, num_rows), step):
        columns = torch.arange(first, min(first + step, size), device=i.device)
        units = (rows[:, None] == columns).to(system.dtype or values.dtype)
        product = multiply(indices, middle, solve(system, indices, values, units))
        block = solve(system, indices, values, product)
        place = j % size - first
        inside = (place >= 0) & (place < len(columns))
        result = result + inside * block[i, place.clamp(0, len(columns) - 1)].to(values)
    return result


class _OfValues(torch.autograd.Function):
    """What both functions of a matrix's values share."""

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.system, indices, values = inputs
        ctx.shape = output.shape
        ctx.save_for_backward(indices, values)
        ctx.save_for_forward(indices, values)


def _map(function: Any, info: Any, in_dims: tuple[int | None, ...], *inputs: Any) -> Tensor:
    def call(k: int) -> Tensor:
        pairs = zip(inputs[1:], in_dims[1:], strict=True)
        slices = [array if dim is None else array.select(dim, k) for array, dim in pairs]
        return cast(Tensor, function.apply(inputs[0].fresh(), *slices))

    return torch.stack([call(k) for k in range(info.batch_size)])


class _SelectedInverse(_OfValues):
    @staticmethod
    def forward(system: System, indices: Tensor, values: Tensor) -> Tensor:
        return system.factored(indices, values).selected_inverse(values)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        indices, values = ctx.saved_tensors
        counts = _counts(indices)
        return None, None, -counts * _sandwich(ctx.system, indices, values, gradients[0] / counts)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        indices, values = ctx.saved_tensors
        with forward_ad._set_fwd_grad_enabled(True):
            values = forward_ad.unpack_dual(values).primal
            return -_sandwich(ctx.system, indices, values, tangents[2])

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int | None, ...], *inputs: Any) -> tuple[Tensor, int]:
        return _map(_SelectedInverse, info, in_dims, *inputs), 0


def _gradient(ctx: Any, indices: Tensor, values: Tensor) -> Tensor:
    """With a row for each member of a batch."""
    function: Any = _SelectedInverse
    inverse = function.apply(ctx.system, indices, values)
    size = len(values) // max(ctx.shape.numel(), 1)
    return cast(Tensor, (_counts(indices) * inverse).reshape(*ctx.shape, size))


class _LogDeterminant(_OfValues):
    @staticmethod
    def forward(system: System, indices: Tensor, values: Tensor) -> Tensor:
        return values.new_tensor(system.factored(indices, values).log_determinant())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, (gradients[0][..., None] * _gradient(ctx, *ctx.saved_tensors)).flatten()

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        indices, values = ctx.saved_tensors
        # PyTorch turns forward mode off here, and an outer jvp would miss the second derivative.
        with forward_ad._set_fwd_grad_enabled(True):
            gradient = _gradient(ctx, indices, forward_ad.unpack_dual(values).primal)
            return (gradient * tangents[2].reshape(gradient.shape)).sum(-1)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int | None, ...], *inputs: Any) -> tuple[Tensor, int]:
        return _map(_LogDeterminant, info, in_dims, *inputs), 0


def logdet(system: System, indices: Tensor, values: Tensor) -> Tensor:
    """Differentiable in the values. For a batch it has an element for each member."""
    function: Any = _LogDeterminant
    run = function.apply if is_tracked(values) else function.forward
    return cast(Tensor, run(system, indices, values))
