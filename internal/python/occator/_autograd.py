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
        self,
        factorize: Callable[[Any, Any], Inverse],
        for_derivatives: "System | None" = None,
        dtype: torch.dtype | None = None,
        block_size: int | None = None,
    ) -> None:
        self.factorize = factorize
        # Solves for tangents and gradients, if that takes other options.
        self.for_derivatives = for_derivatives
        # That of b, if it need not be that of the values; and in a batch, the rows of a member.
        self.dtype, self.block_size = dtype, block_size
        self._inverse: Inverse | None = None

    @staticmethod
    def of(snapshot: Any) -> "System":
        """With a factor that exists."""
        dtype = getattr(torch, snapshot.dtype)
        return System(lambda *_: snapshot, dtype=dtype, block_size=snapshot.block_size)

    def fresh(self) -> "System":
        """For other values."""
        return System(self.factorize, self.for_derivatives, self.dtype, self.block_size)

    def factored(self, indices: Tensor | None, values: Tensor | None) -> Any:
        """The inverse. That of a factor is a snapshot, which also gives the log-determinant."""
        if self._inverse is None:
            self._inverse = self.factorize(indices, values)
        return self._inverse

    def solve(self, indices: Tensor | None, values: Tensor | None, b: Tensor) -> Tensor:
        return self.factored(indices, values)(b)


class _CompressedValues(torch.autograd.Function):
    """`A.values()` for CSR and CSC. It saves no tensor, so it serves many backward passes."""

    @staticmethod
    def forward(ctx: Any, A: Tensor) -> Tensor:
        ctx.pattern = A.detach()
        return A.values().clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        A = ctx.pattern
        if A.layout is torch.sparse_csr:
            indices = A.crow_indices(), A.col_indices()
        else:
            indices = A.ccol_indices(), A.row_indices()
        return torch.sparse_compressed_tensor(
            *indices, gradients[0].contiguous(), A.shape, layout=A.layout, check_invariants=False
        )


def can_share_entries(A: Any) -> bool:
    """Whether all uses of a factor of A should share one result of `entries(A)`.

    Their gradients are then added as vectors. Some builds of PyTorch cannot add them in CSR or CSC.
    """
    return (
        isinstance(A, Tensor)
        and not torch._C._are_functorch_transforms_active()
        and A.layout in (torch.sparse_csr, torch.sparse_csc)
        and A.requires_grad
        and torch.is_grad_enabled()
    )


def _entries(A: Tensor, ndim: int) -> tuple[Tensor, Tensor]:
    # The transforms would wrap a constant CSR or CSC tensor too, and cannot.
    plain = unwrapped(A)
    if A.layout is not plain.layout:
        raise TypeError(
            "this PyTorch cannot transform a sparse tensor; "
            "call occator.torch.solve((indices, values), b)"
        )
    with torch._C._DisableFuncTorch() if plain is A else contextlib.nullcontext():
        if A.dim() != ndim or A.shape[-2] != A.shape[-1] or A.dense_dim() != 0:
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
        outer, n = torch.repeat_interleave(offsets.diff().flatten().long()), max(A.shape[-1], 1)
        pair = [outer % n, inner.flatten().long()]
        pair = pair if A.layout is torch.sparse_csr else pair[::-1]
        function: Any = _CompressedValues
        values = function.apply(A) if can_share_entries(A) else A.values()
        return torch.stack(pair if ndim == 2 else [outer // n, *pair]), values.flatten()


def entries(A: Tensor) -> tuple[Tensor, Tensor]:
    """The indices, of shape (2, count), and the differentiable values of a sparse tensor."""
    return _entries(A, 2)


def stacked_entries(A: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The member, the row, the column and the value of each entry of a batch."""
    (member, row, column), values = _entries(A, 3)
    return member, row, column, values


def coalescing_order(A: Tensor) -> Tensor | None:
    """For each of `entries(A)`, the index of one of its repeats in A. None if there are none."""
    A = unwrapped(A)
    if A.layout is not torch.sparse_coo or A.is_coalesced():
        return None
    with torch._C._DisableFuncTorch():
        rows, columns = A.detach()._indices()
        keys, order = (rows * A.shape[0] + columns).sort()
        return order[torch.cat([keys[:1] >= 0, keys[1:] > keys[:-1]])]


def mirror_weights(indices: Tensor) -> Tensor:
    """The w with which the matrix is the sum of w v (eᵢ eⱼᵀ + eⱼ eᵢᵀ) over its entries (i, j, v).

    One triangle stands for both, and of two the average is taken.
    """
    i, j = indices
    return torch.where((i == j) | ((i > j).any() & (i < j).any()), 0.5, 1.0)


def multiply(indices: Tensor, values: Tensor, x: Tensor) -> Tensor:
    i, j = indices = indices.to(x.device)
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
        indices = indices.to(x.device)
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
                product = multiply(indices, values_tangent, x)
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
            return solve(system.fresh(), *slices)

        return torch.stack([solve_one(k) for k in range(info.batch_size)]), 0


def solve(system: System, indices: Tensor | None, values: Tensor | None, b: Tensor) -> Tensor:
    """x, differentiable in b and in the values, which are None for a constant matrix."""
    if not (is_tracked(b) or is_tracked(values)):
        return system.solve(indices, values, b)
    function: Any = _Solve
    return cast(Tensor, function.apply(system, indices, values, b))


def require_tensor(b: Any) -> None:
    if not isinstance(b, Tensor):
        raise TypeError(
            f"the matrix has a derivative, which a {type(b).__name__} b would lose; "
            "pass a tensor, or detach the matrix"
        )


def solve_in(source: Tensor | None, system: System, b: Any) -> Tensor:
    """The same, for the sparse tensor that the system was made from, or None if it is constant."""
    require_tensor(b)
    return solve(system, None, None, b) if source is None else solve(system, *entries(source), b)


class _SolveHalf(torch.autograd.Function):
    """x = L⁻¹ b or L⁻ᵀ b, for a constant L."""

    @staticmethod
    def forward(snapshot: Any, transposed: bool, b: Tensor) -> Tensor:
        return snapshot.solve_half(b, transposed)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.snapshot, ctx.transposed, _ = inputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, solve_half(ctx.snapshot, not ctx.transposed, gradients[0])

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        with forward_ad._set_fwd_grad_enabled(True):
            return solve_half(ctx.snapshot, ctx.transposed, tangents[2])

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int | None, ...], *inputs: Any) -> tuple[Tensor, int]:
        snapshot, transposed, b = inputs
        columns = b.movedim(in_dims[2], -1)
        x = solve_half(snapshot, transposed, columns.flatten(1))
        return x.reshape(columns.shape), columns.dim() - 1


def solve_half(snapshot: Any, transposed: bool, b: Tensor) -> Tensor:
    function: Any = _SolveHalf
    return cast(Tensor, function.apply(snapshot, transposed, b))
