"""A batch for PyTorch's derivatives: it is the matrix that has the members on its diagonal."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from occator import _autograd, _autograd_logdet
from occator._batch_solver import BatchSnapshot
from occator._members import Members


def _as_blocks(members: Members) -> tuple[Tensor, Tensor]:
    values = members.values
    first = torch.as_tensor(np.stack([members.rows, members.columns]), device=values.device)
    starts = members.num_rows * torch.arange(len(values), device=values.device)
    return (first.long()[:, None, :] + starts[:, None]).reshape(2, -1), values.reshape(-1)


def system_of(
    members: Members, dtype: str, factorize: Callable[[Members], BatchSnapshot]
) -> _autograd.System:
    """`factorize` gets the members with plain values."""
    shape = members.values.shape

    def of_blocks(_: Tensor, values: Tensor) -> BatchSnapshot:
        return factorize(dataclasses.replace(members, values=values.detach().reshape(shape)))

    return _autograd.System(of_blocks, dtype=getattr(torch, dtype), block_size=members.num_rows)


def _with_failures(result: Tensor, log_determinants: Tensor) -> Tensor:
    """NaN for the members that failed, which then pass no derivative on."""
    failed = log_determinants.isnan().to(result.device)
    return result.masked_fill(failed.reshape(-1, *[1] * (result.dim() - 1)), math.nan)


def solve(system: _autograd.System, members: Members, b: Tensor) -> Tensor:
    indices, values = _as_blocks(members)
    x = _autograd.solve(system, indices, values, b.flatten(0, 1)).reshape(b.shape)
    return _with_failures(x, _autograd_logdet.logdet(system, indices, values.detach()))


def logdet(system: _autograd.System, members: Members) -> Tensor:
    result = _autograd_logdet.logdet(system, *_as_blocks(members))
    return _with_failures(result, result)


def solve_with(snapshot: BatchSnapshot, members: Members | None, b: Any) -> Tensor:
    """With factors that exist. `members` is None if they are constant."""
    _autograd.require_tensor(b)
    system = _autograd.System.of(snapshot)
    if members is not None:
        return solve(system, members, b)
    x = _autograd.solve(system, None, None, b.flatten(0, 1)).reshape(b.shape)
    return _with_failures(x, torch.tensor(snapshot.log_determinant()))


def logdet_with(snapshot: BatchSnapshot, members: Members) -> Tensor:
    return logdet(_autograd.System.of(snapshot), members)
