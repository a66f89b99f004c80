"""Results in the framework, and on the device, of the matrix that they come from."""

import contextlib
import dataclasses
import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occator._core import HOST, device_names
from occator._devices import device_name
from occator._frameworks import is_tensor, unwrapped

_SPARSE_MODULES = {"numpy": "scipy.sparse", "cupy": "cupyx.scipy.sparse"}


@dataclasses.dataclass(frozen=True)
class Kind:
    # "numpy", "torch" or "cupy".
    package: str = "numpy"
    device: int = HOST
    # Of a sparse matrix: "coo", "csr" or "csc", and whether SciPy calls it an array.
    format: str = "csr"
    is_array: bool = False

    @staticmethod
    def of(source: Any) -> "Kind":
        """Of a sparse matrix or a dense array."""
        if is_tensor(source):
            layout = str(unwrapped(source).layout).removeprefix("torch.sparse_")
            return Kind("torch", source.device.index if source.is_cuda else HOST, _format(layout))
        layout = _format(getattr(source, "format", ""))
        if type(source).__module__.startswith("cupy"):
            array = source.data if hasattr(source, "tocoo") else source
            return Kind("cupy", array.device.id, layout)
        return Kind("numpy", HOST, layout, type(source).__name__.endswith("_array"))

    def here(self) -> "Kind":
        """The nearest kind that this machine has."""
        has_device = self.device == HOST or self.device in device_names()
        try:
            module = importlib.import_module(self.package)
        except ImportError:
            return Kind(format=self.format)
        if self.package == "torch" and self.device != HOST:
            has_device = has_device and self.device < module.cuda.device_count()
        if has_device:
            return self
        return Kind("torch" if self.package == "torch" else "numpy", HOST, self.format)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        module = importlib.import_module(self.package)
        if self.package == "torch":
            place = device_name(self.device)
            return module.empty(shape, dtype=getattr(module, dtype), device=place)
        if self.package == "cupy":
            with module.cuda.Device(self.device):
                return module.empty(shape, dtype)
        return np.empty(shape, dtype)

    def put(self, array: NDArray[Any]) -> Any:
        """On the host, the result shares the array's memory."""
        module = importlib.import_module(self.package)
        if self.package == "torch":
            return module.from_numpy(array).to(device_name(self.device))
        if self.package == "cupy":
            with module.cuda.Device(self.device):
                return module.asarray(array)
        return array

    def sparse(self, n: int, outer: Any, inner: Any, values: Any) -> Any:
        """An n x n matrix with sorted entries and no repeats, from arrays of this kind.

        `outer` is the rows of COO, and else the offsets. The indices are copied.
        """
        if self.package == "torch":
            torch = importlib.import_module("torch")
            outer, inner = (each.to(torch.int64, copy=True) for each in (outer, inner))
            common = {"size": (n, n), "check_invariants": False}
            if self.format == "coo":
                return torch.sparse_coo_tensor(
                    torch.stack([outer, inner]), values, **common
                )._coalesced_(True)
            return getattr(torch, f"sparse_{self.format}_tensor")(outer, inner, values, **common)
        name = f"{self.format}_{'array' if self.is_array else 'matrix'}"
        make = getattr(importlib.import_module(_SPARSE_MODULES[self.package]), name)
        with values.device if self.package == "cupy" else contextlib.nullcontext():
            outer, inner = outer.copy(), inner.copy()
            arrays = (values, (outer, inner)) if self.format == "coo" else (values, inner, outer)
            return make(arrays, shape=(n, n))


def _format(name: str) -> str:
    return name if name in ("coo", "csc") else "csr"


def offsets_of(indices: NDArray[Any], n: int) -> NDArray[np.int64]:
    """Those of CSR, from its rows, or of CSC, from its columns."""
    return np.concatenate([[0], np.cumsum(np.bincount(indices, minlength=n))]).astype(np.int64)


class CanonicalPattern:
    """A pattern with its entries sorted and its repeats dropped, for making matrices of a kind."""

    def __init__(self, kind: Kind, n: int, rows: NDArray[Any], columns: NDArray[Any]) -> None:
        self._kind, self._n = kind, n
        outer, inner = (columns, rows) if kind.format == "csc" else (rows, columns)
        keys = outer.astype(np.int64) * n + inner
        self._taken = None
        if (keys[1:] <= keys[:-1]).any():
            taken = np.unique(keys, return_index=True)[1]
            outer, inner, self._taken = outer[taken], inner[taken], kind.put(taken)
        self._outer = kind.put(outer if kind.format == "coo" else offsets_of(outer, n))
        self._inner = kind.put(inner)

    def matrix(self, values: Any) -> Any:
        """From a value for each entry of the original pattern, the same for all its repeats."""
        values = values if self._taken is None else values[self._taken]
        return self._kind.sparse(self._n, self._outer, self._inner, values)
