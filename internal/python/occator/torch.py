"""A sparse solve that PyTorch can differentiate."""

import torch

from occator import _autograd
from occator._cholesky import Cholesky, cholesky
from occator._operands import is_sparse

__all__ = ["solve"]

_FLOATS = (torch.float32, torch.float64)


def _read_matrix(A: object, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, int]:
    """Its indices, values and number of rows."""
    if isinstance(A, torch.Tensor) and is_sparse(A):
        return *_autograd.entries(A), A.shape[0]
    if not (isinstance(A, tuple) and len(A) == 2 and all(map(torch.is_tensor, A))):
        raise TypeError(
            f"A is a {type(A).__name__}; "
            "expected a sparse tensor, a pair of indices and values, or a factor"
        )
    indices, values = A
    if values.dim() != 1 or indices.shape != (2, *values.shape):
        raise ValueError(
            f"the indices have shape {tuple(indices.shape)} and the values {tuple(values.shape)}; "
            "expected (2, count) and (count,)"
        )
    if indices.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"the indices have dtype {indices.dtype}; expected int32 or int64")
    return indices.long(), values, b.shape[0]


def solve(
    A: torch.Tensor | tuple[torch.Tensor, torch.Tensor] | Cholesky,
    b: torch.Tensor,
    *,
    factor: Cholesky | None = None,
    symmetrize: bool = False,
) -> torch.Tensor:
    """Returns the x with A x = b, differentiable to any order in b and in the values of A.

    Args:
        A: A sparse symmetric positive definite tensor, which is factorized in the dtype of b. Or
            its indices and values, as `torch.sparse_coo_tensor` takes them: a sparse tensor can
            carry neither the tangents of forward mode nor a batch of `vmap`. Or a factor.
        b: Of shape (n,) or (n, k).
        factor: A factor to refactorize with A. A loop that passes the same one keeps its devices
            and its ordering. Call `backward` before it is refactorized again.
        symmetrize: Takes the average of two triangles that differ, which are otherwise refused.
            `gradcheck` needs that, since it changes one entry at a time.
    """
    if not isinstance(b, torch.Tensor):
        raise TypeError(f"b is a {type(b).__name__}; expected a tensor")
    if not isinstance(factor, Cholesky | None):
        raise TypeError(f"factor is a {type(factor).__name__}; expected an occator.Cholesky")
    if isinstance(A, Cholesky):
        if factor is not None:
            raise TypeError("A is a factor already; expected a sparse tensor beside `factor`")
        return A.solve(b)
    if b.dim() not in (1, 2):
        raise ValueError(f"b has shape {tuple(b.shape)}; expected (n,) or (n, k)")
    indices, values, n = _read_matrix(A, b)
    if values.dtype not in _FLOATS:
        raise TypeError(f"A has dtype {values.dtype}; expected float32 or float64")
    if values.device != b.device:
        raise ValueError(f"b is on {b.device}; expected {values.device}, where A is")
    if not (b.is_floating_point() or b.is_complex()):
        b = b.to(values.dtype if factor is None else getattr(torch, factor.dtype.name))
    if b.dtype not in _FLOATS:
        raise TypeError(f"b has dtype {b.dtype}; expected float32 or float64")
    dtype = b.dtype

    def factorize(indices: torch.Tensor, values: torch.Tensor) -> _autograd.Inverse:
        values = values.detach()
        if symmetrize:
            i, j = indices
            values = torch.where(i == j, values, _autograd.mirror_weights(indices) * values)
            indices = torch.stack([torch.maximum(i, j), torch.minimum(i, j)])
        matrix = torch.sparse_coo_tensor(indices, values, (n, n), check_invariants=True)
        if factor is None:
            return cholesky(matrix, dtype=dtype, workload="few_solves")._solver.inverse()
        factor.refactorize(matrix)
        return factor._solver.inverse()

    return _autograd.solve(_autograd.System(factorize), indices, values, b)
