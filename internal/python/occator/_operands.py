"""Vectors and sparse matrices of any framework, in the forms that the library reads."""

import dataclasses
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occator import _core
from occator._core import HOST, Array, Format
from occator._devices import device_name
from occator._frameworks import framework_of, is_tensor, unwrapped

FLOATS = ("float64", "float32")
_INDICES = ("int64", "int32")
_INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))


def dtype_name(array: Any) -> str:
    """As NumPy spells it."""
    if is_tensor(array):
        return str(array.dtype).removeprefix("torch.")
    return framework_of(array, "b").view(array, "b", False).dtype


def right_hand_side(b: Any, dtype: str) -> Any:
    """b, with a list made an array, and integers converted to `dtype`, as SciPy does."""
    # The usual cases come first, since a small solve takes microseconds.
    if isinstance(b, np.ndarray):
        return b.astype(dtype) if b.dtype.kind in "biu" else b
    if isinstance(b, list | tuple):
        b = np.asarray(b)
        return b.astype(dtype) if b.dtype.kind in "biuf" else b
    if is_tensor(b) and b.is_floating_point():
        return b
    is_whole = dtype_name(b) in (*_INTEGERS, "bool")
    return framework_of(b, "b").astype(b, dtype) if is_whole else b


def vector(array: Any, name: str) -> Array:
    view = framework_of(array, name).view(array, name, False)
    if len(view.shape) != 1:
        raise ValueError(f"{name} has shape {view.shape}; expected one dimension")
    return view


def to_host(view: Array, dtype: str) -> NDArray[Any]:
    """A contiguous copy of a vector."""
    data, offset, stride = view.download()
    return np.ascontiguousarray(np.ndarray(view.shape, view.dtype, data, offset, (stride,)), dtype)


def on_host(view: Array, dtype: str) -> Array:
    return Array(to_host(view, dtype), view.name, 0, False)


def contiguous(view: Array, dtypes: tuple[str, ...]) -> Array:
    """The vector itself if the library can read it as one of `dtypes`, and else a copy."""
    if view.dtype not in dtypes:
        return on_host(view, dtypes[0])
    return view if view.is_contiguous_vector else on_host(view, view.dtype)


def _indices(view: Array) -> Array:
    if view.dtype not in _INTEGERS:
        raise TypeError(f"{view.name} has dtype {view.dtype}; expected integers")
    return contiguous(view, _INDICES)


def real_values(view: Array, dtypes: tuple[str, ...] = FLOATS) -> Array:
    if view.dtype not in (*FLOATS, "float16", *_INTEGERS):
        raise TypeError(f"{view.name} has dtype {view.dtype}; expected float32 or float64")
    return contiguous(view, dtypes)


def common_stream(views: Iterable[Array]) -> int:
    """The stream of the first array on a GPU, after waiting for the streams of the others."""
    on_gpus = [view for view in views if view.device != HOST]
    if not on_gpus:
        return 0
    first = on_gpus[0]
    for other in on_gpus[1:]:
        require_device(other, first.device, first.name)
        if other.stream != first.stream:
            _core.synchronize(other.device, other.stream)
    return first.stream


def require_device(view: Array, device: int, owner: str) -> None:
    if view.device != device:
        raise ValueError(
            f"{view.name} is on {device_name(view.device)}; "
            f"expected {device_name(device)}, where {owner} is"
        )


@dataclasses.dataclass
class Sparse:
    """A square matrix. `rows` holds the offsets of CSR, and `columns` those of CSC."""

    format: Format
    num_rows: int
    rows: Array
    columns: Array
    values: Array
    # Whether `values` has the order of the caller's own array of values.
    keeps_order: bool = True
    # Whether to ignore the entries above the diagonal.
    lower_only: bool = False

    def prepared(self, dtypes: tuple[str, ...] = FLOATS) -> "Sparse":
        """The matrix with contiguous arrays of the types that the library reads."""
        return dataclasses.replace(
            self,
            rows=_indices(self.rows),
            columns=_indices(self.columns),
            values=real_values(self.values, dtypes),
        )

    def downloaded(self) -> "Sparse":
        rows, columns, values = (on_host(view, view.dtype) for view in self.arrays())
        return dataclasses.replace(self, rows=rows, columns=columns, values=values)

    def arrays(self) -> tuple[Array, Array, Array]:
        return self.rows, self.columns, self.values

    def native(self) -> _core.SparseArrays:
        return _core.SparseArrays(self.format, self.num_rows, *self.arrays(), self.lower_only)


def is_sparse(matrix: Any) -> bool:
    if is_tensor(matrix):
        return unwrapped(matrix).layout is not sys.modules["torch"].strided
    return hasattr(matrix, "tocsr") and hasattr(matrix, "format")


def _tensor_arrays(matrix: Any) -> tuple[Format, Any, Any, Any]:
    torch = sys.modules["torch"]
    matrix = unwrapped(matrix).detach()
    if matrix.dense_dim() == 0:
        if matrix.layout is torch.sparse_coo:
            # These need no coalescing: the library sums repeats.
            rows, columns = matrix._indices()
            return Format.COO, rows, columns, matrix._values()
        if matrix.layout is torch.sparse_csr:
            return Format.CSR, matrix.crow_indices(), matrix.col_indices(), matrix.values()
        if matrix.layout is torch.sparse_csc:
            return Format.CSC, matrix.row_indices(), matrix.ccol_indices(), matrix.values()
    raise TypeError(
        f"A has layout {matrix.layout} and {matrix.dense_dim()} dense dimensions; "
        "expected sparse_coo, sparse_csr or sparse_csc, and none"
    )


def _scipy_arrays(matrix: Any) -> tuple[Format, Any, Any, Any]:
    """CuPy's matrices have the same attributes."""
    if matrix.format == "coo":
        return Format.COO, matrix.row, matrix.col, matrix.data
    if matrix.format == "csc":
        return Format.CSC, matrix.indices, matrix.indptr, matrix.data
    matrix = matrix.tocsr()
    return Format.CSR, matrix.indptr, matrix.indices, matrix.data


def _sparse(
    layout: Format, rows: Any, columns: Any, values: Any, n: int, keeps_order: bool
) -> Sparse:
    return Sparse(
        layout,
        n,
        vector(rows, "A's array of rows"),
        vector(columns, "A's array of columns"),
        vector(values, "A"),
        keeps_order,
    )


def read_sparse(matrix: Any) -> Sparse:
    if not is_sparse(matrix):
        raise TypeError(
            f"A is a {type(matrix).__name__} that is not sparse; "
            "expected a sparse matrix of SciPy, PyTorch or CuPy"
        )
    shape = tuple(matrix.shape)
    if len(shape) != 2 or shape[0] != shape[1]:
        advice = ", or cholesky_batch for a batch" if len(shape) == 3 else ""
        raise ValueError(f"A has shape {shape}; expected a square matrix{advice}")
    if is_tensor(matrix):
        # The transforms of torch.func would wrap each array, and a wrapper has no memory.
        with sys.modules["torch"]._C._DisableFuncTorch():
            return _sparse(*_tensor_arrays(matrix), shape[0], keeps_order=True)
    return _sparse(*_scipy_arrays(matrix), shape[0], matrix.format in ("coo", "csr", "csc"))
