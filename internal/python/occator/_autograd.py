"""The derivatives of x = A⁻¹ b, for PyTorch's two modes and its transforms.

Importing this module imports PyTorch, so others do that only once they hold a tensor.
"""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad

from occator._frameworks import is_tracked, unwrapped

# Solves for a b of shape (n,) or (n, k), with no derivative.
Inverse = Callable[[Tensor], Tensor]


class System:
    """A symmetric matrix, which is factorized when it is first needed.

    Only then are its indices and values plain tensors, outside the wrappers of `torch.func`.
    """

    def __init__(
        self, factorize: Callable[[Any, Any], Inverse], for_derivatives: "System | None" = None
    ) -> None:
        self.factorize = factorize
        # Solves for tangents and gradients, if that takes other options.
        self.for_derivatives = for_derivatives
        self._inverse: Inverse | None = None

    def solve(self, indices: Tensor | None, values: Tensor | None, b: Tensor) -> Tensor:
        if self._inverse is None:
            self._inverse = self.factorize(indices, values)
        return self._inverse(b)


def entries(A: Tensor) -> tuple[Tensor, Tensor]:
    """The indices, of shape (2, count), and the differentiable values of a sparse tensor."""
    # The transforms would wrap a constant CSR or CSC tensor too, and cannot.
    plain = unwrapped(A)
    if A.layout is not plain.layout:
        raise TypeError(
            "this PyTorch cannot transform a sparse tensor; "
            "call occator.torch.solve((indices, values), b)"
        )
    with torch._C._DisableFuncTorch() if plain is A else contextlib.nullcontext():
        if A.dim() != 2 or A.shape[0] != A.shape[1] or A.dense_dim() != 0:
            raise ValueError(f"A has shape {tuple(A.shape)}; expected a square matrix of scalars")
        if A.layout is torch.sparse_coo:
            A = A.coalesce()
            return A.indices(), A.values()
        if A.layout is torch.sparse_csr:
            offsets, inner = A.crow_indices(), A.col_indices()
        elif A.layout is torch.sparse_csc:
            offsets, inner = A.ccol_indices(), A.row_indices()
        else:
            raise TypeError(
                f"A has layout {A.layout}; expected sparse_coo, sparse_csr or sparse_csc"
            )
        pair = [torch.repeat_interleave(offsets.diff().long()), inner.long()]
        return torch.stack(pair if A.layout is torch.sparse_csr else pair[::-1]), A.values()


def mirror_weights(indices: Tensor) -> Tensor:
    """The w with which the matrix is the sum of w v (eᵢ eⱼᵀ + eⱼ eᵢᵀ) over its entries (i, j, v).

    One triangle stands for both, and of two the average is taken.
    """
    i, j = indices
    return torch.where((i == j) | ((i > j).any() & (i < j).any()), 0.5, 1.0)


def _pattern(indices: Tensor | None, device: torch.device) -> Tensor:
    if indices is None:
        raise RuntimeError(
            "the values that were given to refactorize have a derivative, but no pattern; "
            "pass the sparse tensor instead, or detach them"
        )
    return indices.to(device)


def _multiply(indices: Tensor, values: Tensor, x: Tensor) -> Tensor:
    i, j = indices
    weighted = (mirror_weights(indices) * values.to(x)).reshape(-1, *[1] * (x.dim() - 1))
    return torch.zeros_like(x).index_add(0, i, weighted * x[j]).index_add(0, j, weighted * x[i])


class _Solve(torch.autograd.Function):
    @staticmethod
    def forward(system: System, indices: Tensor | None, values: Tensor | None, b: Tensor) -> Tensor:
        return system.solve(indices, values, b)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        system, indices, values, _ = inputs
        ctx.system = system.for_derivatives or system
        ctx.set_materialize_grads(False)
        # A caller may change x in place unless the gradient of the values needs it.
        ctx.save_for_backward(indices, values, output if ctx.needs_input_grad[2] else None)
        ctx.save_for_forward(indices, values, output if values is not None else None)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        if gradients[0] is None:
            return None, None, None, None
        indices, values, x = ctx.saved_tensors
        adjoint = solve(ctx.system, indices, values, gradients[0])
        if not ctx.needs_input_grad[2]:
            return None, None, None, adjoint
        indices = _pattern(indices, x.device)
        i, j = indices
        products = adjoint[i] * x[j] + adjoint[j] * x[i]
        sums = products.sum(dim=1) if products.dim() == 2 else products
        return None, None, -(mirror_weights(indices) * sums).to(values), adjoint

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> Tensor:
        _, _, values_tangent, change = tangents
        indices, values, x = ctx.saved_tensors
        # PyTorch turns forward mode off here, and an outer jvp would miss the second derivative.
        with forward_ad._set_fwd_grad_enabled(True):
            if values is not None:
                values = forward_ad.unpack_dual(values).primal
            if values_tangent is not None:
                product = _multiply(_pattern(indices, x.device), values_tangent, x)
                change = -product if change is None else change - product
            return solve(ctx.system, indices, values, change)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int | None, ...], *inputs: Any) -> tuple[Tensor, int]:
        system, indices, values, b = inputs
        if in_dims[1] is None and in_dims[2] is None:
            columns = b.movedim(in_dims[3], -1)
            x = solve(system, indices, values, columns.flatten(1))
            return x.reshape(columns.shape), columns.dim() - 1

        def solve_one(k: int) -> Tensor:
            pairs = zip(inputs[1:], in_dims[1:], strict=True)
            slices: Any = [array if dim is None else array.select(dim, k) for array, dim in pairs]
            return solve(System(system.factorize, system.for_derivatives), *slices)

        return torch.stack([solve_one(k) for k in range(info.batch_size)]), 0


def solve(system: System, indices: Tensor | None, values: Tensor | None, b: Tensor) -> Tensor:
    """x, differentiable in b and in the values, which are None for a constant matrix."""
    if not (is_tracked(b) or is_tracked(values)):
        return system.solve(indices, values, b)
    function: Any = _Solve
    return cast(Tensor, function.apply(system, indices, values, b))


def solve_in(source: Tensor | None, system: System, b: Any) -> Tensor:
    """The same, for the sparse tensor or the bare values that the system was made from."""
    if not isinstance(b, Tensor):
        raise TypeError(
            f"the matrix has a derivative, which a {type(b).__name__} b would lose; "
            "pass a tensor, or detach the matrix"
        )
    if source is None or unwrapped(source).layout is torch.strided:
        return solve(system, None, source, b)
    return solve(system, *entries(source), b)
