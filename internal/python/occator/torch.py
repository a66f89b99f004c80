"""A sparse solve and a log-determinant that PyTorch can differentiate."""

import dataclasses
from typing import Any, TypeAlias

import torch
from torch import Tensor

from occator import _autograd, _autograd_batch, _autograd_logdet
from occator._batch import BatchCholesky, factorize_members
from occator._batch_solver import BatchSnapshot
from occator._buffers import to_numpy
from occator._cholesky import Cholesky, cholesky
from occator._devices import device_name
from occator._factor_options import factor_options, precision
from occator._frameworks import has_derivative, is_tracked, unwrapped
from occator._kinds import Kind
from occator._members import Members, is_batch, read_members
from occator._operands import is_sparse
from occator._solver import Snapshot

__all__ = ["logdet", "solve"]

_FLOATS = (torch.float32, torch.float64)
_Factor = Cholesky | BatchCholesky
_Matrix: TypeAlias = Tensor | tuple[Tensor, Tensor] | list[Tensor] | _Factor


@dataclasses.dataclass
class _Single:
    indices: Tensor
    values: Tensor
    # None is as many as the indices name.
    num_rows: int | None


def _read_matrix(A: object, b: Tensor | None) -> _Single | Members:
    if is_batch(A):
        return read_members(A)
    if isinstance(A, Tensor) and is_sparse(A):
        return _Single(*_autograd.entries(A), A.shape[0])
    if not (isinstance(A, tuple) and len(A) == 2 and all(map(torch.is_tensor, A))):
        raise TypeError(
            f"A is a {type(A).__name__}; "
            "expected a sparse tensor, a pair of indices and values, or a factor"
        )
    indices, values = A
    if values.dim() not in (1, 2) or indices.shape != (2, values.shape[-1]):
        raise ValueError(
            f"the indices have shape {tuple(indices.shape)} and the values {tuple(values.shape)}; "
            "expected (2, count), and (count,) or (members, count)"
        )
    if indices.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"the indices have dtype {indices.dtype}; expected int32 or int64")
    axis = values.dim() - 1
    n = b.shape[axis] if b is not None and b.dim() > axis else None
    if values.dim() == 1:
        return _Single(indices.long(), values, n)
    with torch._C._DisableFuncTorch():
        if unwrapped(indices).shape != indices.shape:
            raise ValueError("the members of a batch share their indices, so vmap cannot vary them")
        plain = unwrapped(indices).long()
        rows, columns = to_numpy(plain).copy()
        return Members(_size(plain) if n is None else n, rows, columns, values, Kind.of(values))


def _size(indices: Tensor) -> int:
    return int(indices.max()) + 1 if indices.numel() > 0 else 0


def _read(A: object, b: Tensor | None, factor: object) -> _Single | Members:
    matrix = _read_matrix(A, b)
    if not isinstance(matrix.values, Tensor):
        raise TypeError(f"A holds a {type(matrix.values).__name__}; expected tensors")
    if matrix.values.dtype not in _FLOATS:
        raise TypeError(f"A has dtype {matrix.values.dtype}; expected float32 or float64")
    expected = Cholesky if isinstance(matrix, _Single) else BatchCholesky
    if factor is not None and not isinstance(factor, expected):
        name = expected.__name__
        raise TypeError(f"factor is a {type(factor).__name__}; expected an occator.{name}")
    return matrix


def _averaged(indices: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """The lower triangle of the mean of two triangles, with the entries in the same order."""
    i, j = indices
    values = torch.where(i == j, values, _autograd.mirror_weights(indices) * values)
    return torch.stack([torch.maximum(i, j), torch.minimum(i, j)]), values


def _system(matrix: _Single, dtype: str, factor: Any, symmetrize: bool) -> _autograd.System:
    def factorize(indices: Tensor, values: Tensor) -> Snapshot:
        values = values.detach()
        if symmetrize:
            indices, values = _averaged(indices, values)
        n = _size(indices) if matrix.num_rows is None else matrix.num_rows
        sparse = torch.sparse_coo_tensor(indices, values, (n, n), check_invariants=True)
        if factor is None:
            return Snapshot(cholesky(sparse, dtype=dtype, workload="few_solves")._solver)
        factor.refactorize(sparse)
        return Snapshot(factor._solver)

    return _autograd.System(factorize, dtype=getattr(torch, dtype))


def _factorize_batch(members: Members, dtype: str, factor: Any, symmetrize: bool) -> BatchCholesky:
    if symmetrize:
        indices = torch.stack([members.kind.put(members.rows), members.kind.put(members.columns)])
        indices, values = _averaged(indices, members.values)
        rows, columns = to_numpy(indices)
        members = dataclasses.replace(members, rows=rows, columns=columns, values=values)
    if factor is None:
        return factorize_members(None, members, dtype, factor_options(workload="few_solves"))
    factor._factorize(None, members)
    return factor


def _batch_system(members: Members, dtype: str, factor: Any, symmetrize: bool) -> _autograd.System:
    def factorize(plain: Members) -> BatchSnapshot:
        return _factorize_batch(plain, dtype, factor, symmetrize)._snapshot()

    return _autograd_batch.system_of(members, dtype, factorize)


def _follow(factor: Any, A: object, matrix: _Single | Members) -> None:
    """The factor was given plain values, and its own `solve` and `logdet` need their derivative."""
    if factor is None or not has_derivative(matrix.values):
        return
    # The wrappers of a transform must not outlive it.
    if torch._C._are_functorch_transforms_active():
        return
    if isinstance(matrix, Members):
        factor._follow(A, matrix)
    else:
        factor._follow(A, matrix.indices, matrix.values)


def _refuse_second_factor(factor: object) -> None:
    if factor is not None:
        raise TypeError("A is a factor already; expected a sparse tensor beside `factor`")


def solve(
    A: _Matrix, b: Tensor, *, factor: _Factor | None = None, symmetrize: bool = False
) -> Tensor:
    """Returns the x with A x = b, differentiable to any order in b and in the values of A.

    A batch of matrices of one pattern is a leading dimension of A, or of its values, and of b. A
    member that fails is named in a warning. Its x is NaN, and passes no derivative on.

    Args:
        A: A sparse symmetric positive definite tensor, which is factorized in the dtype of b. Or
            its indices and values, as `torch.sparse_coo_tensor` takes them: a sparse tensor can
            carry neither the tangents of forward mode nor a batch of `vmap`. Or a factor.
        b: Of shape (n,) or (n, k); for a batch, (members, n) or (members, n, k).
        factor: A factor to refactorize with A. A loop that passes the same one keeps its devices
            and its ordering. Call `backward` before it is refactorized again.
        symmetrize: Takes the average of two triangles that differ, which are otherwise refused.
            `gradcheck` needs that, since it changes one entry at a time.
    """
    if not isinstance(b, Tensor):
        raise TypeError(f"b is a {type(b).__name__}; expected a tensor")
    if isinstance(A, _Factor):
        _refuse_second_factor(factor)
        return A.solve(b)
    matrix = _read(A, b, factor)
    if isinstance(matrix, Members):
        shape = len(matrix.values), matrix.num_rows
        if b.dim() not in (2, 3) or b.shape[:2] != shape:
            raise ValueError(
                f"b has shape {tuple(b.shape)}; expected {shape}, or that with columns"
            )
    elif b.dim() not in (1, 2):
        raise ValueError(f"b has shape {tuple(b.shape)}; expected (n,) or (n, k)")
    values = matrix.values
    if values.device != b.device:
        raise ValueError(f"b is on {b.device}; expected {values.device}, where A is")
    if not (b.is_floating_point() or b.is_complex()):
        b = b.to(values.dtype if factor is None else getattr(torch, factor.dtype.name))
    if b.dtype not in _FLOATS:
        raise TypeError(f"b has dtype {b.dtype}; expected float32 or float64")
    dtype = precision(b.dtype)

    if isinstance(matrix, _Single):
        system = _system(matrix, dtype, factor, symmetrize)
        x = _autograd.solve(system, matrix.indices, values, b)
    elif is_tracked(values) or is_tracked(b):
        x = _autograd_batch.solve(_batch_system(matrix, dtype, factor, symmetrize), matrix, b)
    else:
        x = _factorize_batch(matrix, dtype, factor, symmetrize).solve(b)
    _follow(factor, A, matrix)
    return x


def logdet(A: _Matrix, *, factor: _Factor | None = None, symmetrize: bool = False) -> Tensor:
    """Returns log det A, or that of each member of a batch, differentiable in the values of A.

    The arguments are those of `solve`. The gradient costs a selected inverse, and a second
    derivative two solves for each row. For a solve and a log-determinant from one factorization,
    call both on a factor.
    """
    if isinstance(A, _Factor):
        _refuse_second_factor(factor)
        own = A.logdet()
        if isinstance(own, Tensor):
            return own
        kind = A._kind if isinstance(A, Cholesky) else A._members().kind
        dtype = getattr(torch, A.dtype.name)
        return torch.as_tensor(own, dtype=dtype, device=device_name(kind.device))
    matrix = _read(A, None, factor)
    name = precision(matrix.values.dtype if factor is None else factor.dtype)
    if isinstance(matrix, Members):
        result = _autograd_batch.logdet(_batch_system(matrix, name, factor, symmetrize), matrix)
    else:
        system = _system(matrix, name, factor, symmetrize)
        result = _autograd_logdet.logdet(system, matrix.indices, matrix.values)
    _follow(factor, A, matrix)
    return result
