"""The matrices of a batch, in any of the forms that users have them, as one pattern and values."""

import dataclasses
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occator._buffers import read_array, to_numpy
from occator._core import Format
from occator._frameworks import is_tensor
from occator._kinds import Kind
from occator._operands import is_sparse, read_sparse, to_host


@dataclasses.dataclass(frozen=True)
class Members:
    num_rows: int
    # Of each entry, on the host.
    rows: NDArray[Any]
    columns: NDArray[Any]
    # Of shape (members, entries). A tensor keeps its derivatives.
    values: Any
    # Of the results that are not solutions.
    kind: Kind
    # Whether the entries are in the order in which every member stores them.
    keeps_order: bool = True

    def with_values(self, values: Any) -> "Members":
        if not self.keeps_order:
            raise TypeError(
                "the members have no common order of entries for bare values; pass the matrices"
            )
        values = read_array(values, "the array of values")
        if values.ndim != 2 or values.shape[1] != len(self.rows):
            raise ValueError(
                f"the array of values has shape {tuple(values.shape)}; "
                f"expected (members, {len(self.rows)})"
            )
        return dataclasses.replace(self, values=values, kind=Kind.of(values))


def is_batch(A: Any) -> bool:
    """Whether it is a list of sparse matrices, or a sparse tensor with a leading dimension."""
    if isinstance(A, list | tuple):
        return len(A) > 0 and is_sparse(A[0])
    return is_tensor(A) and is_sparse(A) and A.dim() == 3


def read_members(A: Any, values: Any = None) -> Members:
    if values is not None:
        matrix = read_sparse(A)
        rows, columns = to_host(matrix.rows, "int64"), to_host(matrix.columns, "int64")
        if matrix.format is Format.CSR:
            rows = np.repeat(np.arange(matrix.num_rows), np.diff(rows))
        if matrix.format is Format.CSC:
            columns = np.repeat(np.arange(matrix.num_rows), np.diff(columns))
        pattern = Members(matrix.num_rows, rows, columns, None, Kind(), matrix.keeps_order)
        return pattern.with_values(values)
    if not is_batch(A):
        raise TypeError(
            f"A is a {type(A).__name__} that is no batch; expected a list of sparse matrices, a "
            "sparse tensor of shape (members, n, n), or one sparse matrix and `values`"
        )
    if isinstance(A, list | tuple):
        return _read_list(A)
    from occator import _autograd

    members = _merge(A.shape[0], A.shape[1], *_autograd.stacked_entries(A), Kind.of(A))
    torch = sys.modules["torch"]
    is_sorted = A.layout is not torch.sparse_coo or A.is_coalesced()
    return dataclasses.replace(members, keeps_order=members.keeps_order and is_sorted)


def _read_list(matrices: Any) -> Members:
    kind, n = Kind.of(matrices[0]), read_sparse(matrices[0]).num_rows
    for k, matrix in enumerate(matrices):
        if not is_sparse(matrix) or Kind.of(matrix).package != kind.package:
            raise TypeError(
                f"member {k} is a {type(matrix).__name__}; expected a sparse matrix like member 0"
            )
        if tuple(matrix.shape) != (n, n):
            raise ValueError(f"member {k} has shape {tuple(matrix.shape)}; expected {(n, n)}")
    module = sys.modules[kind.package]
    if kind.package == "torch":
        from occator import _autograd

        parts = [(*indices, values) for indices, values in map(_autograd.entries, matrices)]
        coo = module.sparse_coo
        is_stored = all(each.layout is not coo or each.is_coalesced() for each in matrices)
    else:
        parts = [(each.row, each.col, each.data) for each in (m.tocoo() for m in matrices)]
        is_stored = all(each.format in ("coo", "csr", "csc") for each in matrices)
    member = np.repeat(np.arange(len(parts)), [len(part[2]) for part in parts])
    rows, columns, values = (module.concatenate(each) for each in zip(*parts, strict=True))
    members = _merge(len(parts), n, kind.put(member), rows, columns, values, kind)
    return dataclasses.replace(members, keeps_order=members.keeps_order and is_stored)


def _merge(
    count: int, n: int, member: Any, rows: Any, columns: Any, values: Any, kind: Kind
) -> Members:
    """From the entries of one member after another. An entry that a member lacks is a zero."""
    values = read_array(values, "A")
    size, rest = divmod(len(values), max(count, 1))
    if rest == 0:
        owner, i, j = (each.reshape(count, size) for each in (member, rows, columns))
        if size == 0 or (
            (owner[:, 0] == owner[:, -1]).all()
            and (owner[1:, 0] > owner[:-1, 0]).all()
            and (i == i[:1]).all()
            and (j == j[:1]).all()
        ):
            first = to_numpy(rows[:size]).copy(), to_numpy(columns[:size]).copy()
            return Members(n, *first, values.reshape(count, size), kind)

    member = to_numpy(member)
    keys, place = np.unique(
        to_numpy(rows).astype(np.int64) * n + to_numpy(columns), return_inverse=True
    )
    largest = int(np.bincount(member).max())
    if len(keys) > max(4 * largest, 1000):
        raise ValueError(
            f"the members do not have one pattern: together they have {len(keys)} entries, "
            f"and none has more than {largest}"
        )
    place = place + member * len(keys)
    if is_tensor(values):
        merged = values.new_zeros(count * len(keys)).index_add(0, kind.put(place), values)
    else:
        values = to_numpy(values)
        merged = np.zeros(count * len(keys), values.dtype)
        np.add.at(merged, place, values)
    return Members(n, keys // n, keys % n, merged.reshape(count, -1), kind, keeps_order=False)
