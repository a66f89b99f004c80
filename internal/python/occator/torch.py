"""A sparse solve that PyTorch can differentiate."""

from typing import Any, cast

import torch

from occator._cholesky import Cholesky, cholesky
from occator._operands import is_sparse

__all__ = ["solve"]

# How far a(i, j) and a(j, i) may differ, relative to sqrt(a(i, i) a(j, j)). That admits a finite
# difference in one of them, and refuses a matrix that was never meant to be symmetric.
_ASYMMETRY = 1e-2


class _Solve(torch.autograd.Function):
    """x from the factor of the matrix whose lower triangle has `values` at `indices`."""

    @staticmethod
    def forward(
        ctx: Any,
        factor: Cholesky,
        indices: torch.Tensor | None,
        values: torch.Tensor | None,
        b: torch.Tensor,
    ) -> torch.Tensor:
        x = factor.solve(b)
        ctx.factor, ctx.generation = factor, factor._solver.generation
        # A caller may change x in place unless the gradient of the values needs it.
        ctx.save_for_backward(indices, values, x if ctx.needs_input_grad[2] else None)
        return x

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if ctx.factor._solver.generation != ctx.generation:
            raise RuntimeError("the factor was refactorized between the solve and backward()")
        indices, values, x = ctx.saved_tensors
        adjoint = _apply(ctx.factor, indices, values, gradients[0])
        if not ctx.needs_input_grad[2]:
            return None, None, None, adjoint
        # An entry below the diagonal also stands for its mirror image.
        i, j = indices
        products = adjoint[i] * x[j] + adjoint[j] * x[i]
        sums = products.sum(dim=1) if products.dim() == 2 else products
        return None, None, -torch.where(i == j, sums / 2, sums).to(values.dtype), adjoint


def _apply(
    factor: Cholesky, indices: torch.Tensor | None, values: torch.Tensor | None, b: torch.Tensor
) -> torch.Tensor:
    function: Any = _Solve
    return cast(torch.Tensor, function.apply(factor, indices, values, b))


def _entries(A: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The row, the column and the differentiable value of each entry."""
    if A.layout is torch.sparse_coo:
        A = A.coalesce()
        return A.indices()[0], A.indices()[1], A.values()
    if A.layout is torch.sparse_csr:
        offsets, inner = A.crow_indices(), A.col_indices()
    elif A.layout is torch.sparse_csc:
        offsets, inner = A.ccol_indices(), A.row_indices()
    else:
        raise TypeError(f"A has layout {A.layout}; expected sparse_coo, sparse_csr or sparse_csc")
    outer = torch.repeat_interleave(offsets.diff().long())
    rows, columns = (outer, inner) if A.layout is torch.sparse_csr else (inner, outer)
    return rows.long(), columns.long(), A.values()


def _coo(indices: torch.Tensor, values: torch.Tensor, n: int) -> torch.Tensor:
    return torch.sparse_coo_tensor(indices, values.detach(), (n, n), check_invariants=True)


def _require_symmetry(
    indices: torch.Tensor, values: torch.Tensor, side: torch.Tensor, n: int
) -> None:
    """`indices` are folded into the lower triangle, from the side whose sign is `side`."""
    differences = _coo(indices, side * values, n).coalesce()
    diagonal = values.new_zeros(n).index_add_(0, indices[0], values * (side == 0))
    i, j = differences.indices()
    scale = diagonal.abs().sqrt()
    wrong = (differences.values().abs() > _ASYMMETRY * scale[i] * scale[j]).nonzero()
    if len(wrong) > 0:
        k = int(wrong[0])
        raise ValueError(
            f"the matrix is not symmetric: entries ({i[k]}, {j[k]}) and ({j[k]}, {i[k]}) "
            f"differ by {differences.values()[k].abs():g}"
        )


def _lower_triangle(A: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Indices and differentiable values, with repeats. Two triangles are averaged."""
    if A.dim() != 2 or A.shape[0] != A.shape[1] or A.dense_dim() != 0:
        raise ValueError(f"A has shape {tuple(A.shape)}; expected a square matrix of scalars")
    if A.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"A has dtype {A.dtype}; expected float32 or float64")
    rows, columns, values = _entries(A)
    indices = torch.stack([torch.maximum(rows, columns), torch.minimum(rows, columns)])
    side = torch.sign(rows - columns)
    if (side > 0).any() and (side < 0).any():
        _require_symmetry(indices, values.detach(), side, A.shape[0])
        values = torch.where(side == 0, values, values / 2)
    return indices, values


def solve(
    A: torch.Tensor | Cholesky, b: torch.Tensor, *, factor: Cholesky | None = None
) -> torch.Tensor:
    """Returns the x with A x = b, differentiable to any order in b and in the values of A.

    Args:
        A: A sparse symmetric positive definite tensor, which is factorized in the dtype of b. Of
            two triangles the average is taken, so their gradients are equal. Or the factor of a
            constant matrix, from `occator.cholesky`.
        b: Of shape (n,) or (n, k).
        factor: A factor to refactorize with the tensor A. A loop that passes the same one keeps
            its devices and its ordering. Call `backward` before it is refactorized again.
    """
    if not isinstance(b, torch.Tensor):
        raise TypeError(f"b is a {type(b).__name__}; expected a tensor")
    if not isinstance(factor, Cholesky | None):
        raise TypeError(f"factor is a {type(factor).__name__}; expected an occator.Cholesky")
    if isinstance(A, Cholesky):
        if factor is not None:
            raise TypeError("A is a factor already; expected a sparse tensor beside `factor`")
        return _apply(A, None, None, b)
    if not isinstance(A, torch.Tensor) or not is_sparse(A):
        raise TypeError(f"A is a {type(A).__name__}; expected a sparse tensor or a factor")
    if A.device != b.device:
        raise ValueError(f"b is on {b.device}; expected {A.device}, where A is")
    indices, values = _lower_triangle(A)
    lower = _coo(indices, values, A.shape[0])
    if factor is None:
        if b.dtype not in (torch.float32, torch.float64):
            raise TypeError(f"b has dtype {b.dtype}; expected float32 or float64")
        factor = cholesky(lower, dtype=b.dtype, workload="few_solves")
    else:
        factor.refactorize(lower)
    return _apply(factor, indices, values, b)
