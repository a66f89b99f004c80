"""What a pickled factor holds. docs/python-storing.md specifies the format.

Every later release must open what this one writes: a change takes a new version, a reader for the
old one, and a new sample in tests/python/data.
"""

import dataclasses
import io
import json
import pickle
import warnings
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from occator import _core
from occator._devices import device_id, public_device
from occator._factor_options import factor_options, option_arguments, precision
from occator._kinds import Kind
from occator._options import one_of

VERSION = 1
_ARRAYS = ("rows", "columns", "values", "permutation")
_Result = TypeVar("_Result")


class StoredFactorError(pickle.UnpicklingError, ValueError):
    """A pickled factor is damaged, or is from a later release of Occator."""


@dataclasses.dataclass
class StoredFactor:
    # The entries, in the order in which the matrix had them. A batch has a row of values for each
    # member.
    rows: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[Any]
    permutation: NDArray[Any]
    dtype: str
    options: _core.FactorOptions
    kind: Kind
    # Whether `refactorize` takes bare values in that order.
    keeps_order: bool

    def state(self) -> dict[str, Any]:
        header = {
            "dtype": self.dtype,
            "options": option_arguments(self.options),
            "package": self.kind.package,
            "device": public_device(self.kind.device),
            "format": self.kind.format,
            "is_array": self.kind.is_array,
            "keeps_order": self.keeps_order,
        }
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        file = io.BytesIO()
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        archive = file.getvalue()
        return {"version": VERSION, "crc32": zlib.crc32(archive), "archive": archive}

    @staticmethod
    def from_state(state: Any, values_ndim: int) -> "StoredFactor":
        version = state.get("version") if isinstance(state, dict) else None
        if not isinstance(version, int) or version < 1:
            raise _damaged("it has no version")
        if version > VERSION:
            raise StoredFactorError(
                f"the pickled factor has format version {version}, which is newer than the "
                f"version {VERSION} that Occator {_core.VERSION} reads; upgrade Occator"
            )
        archive = state.get("archive")
        if not isinstance(archive, bytes) or zlib.crc32(archive) != state.get("crc32"):
            raise _damaged("its checksum does not match")
        try:
            return _read(archive, values_ndim)
        except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise _damaged(str(error)) from error

    def options_with_permutation(self) -> _core.FactorOptions:
        options = factor_options(**option_arguments(self.options))
        options.permutation = self.permutation.tolist()
        return options

    def on_any_device(self, factorize: Callable[[], _Result]) -> _Result:
        """Calls it, and again with automatic devices if this machine refuses the named ones."""
        try:
            return factorize()
        except (ValueError, MemoryError) as error:
            if self.options.devices in ([], [_core.HOST]):
                raise
            reason = str(error)
        self.options.devices = []
        result = factorize()
        message = f"the pickled factor is opened on other devices than its own: {reason}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return result


def _damaged(reason: str) -> StoredFactorError:
    return StoredFactorError(f"the pickled factor is damaged: {reason}")


def _read(archive: bytes, values_ndim: int) -> StoredFactor:
    with np.load(io.BytesIO(archive), allow_pickle=False) as file:
        header = json.loads(file["header"].tobytes())
        rows, columns, values, permutation = (file[name] for name in _ARRAYS)
    n = len(permutation)
    if values.ndim != values_ndim or not rows.shape == columns.shape == values.shape[-1:]:
        raise ValueError("its arrays do not fit each other")
    for indices in (rows, columns, permutation):
        if indices.dtype.kind != "i" or ((indices < 0) | (indices >= n)).any():
            raise ValueError(f"it has an index that is not one of its {n} rows")
    if len(np.unique(permutation)) != n:
        raise ValueError("its permutation has a row twice")
    kind = Kind(
        one_of(("numpy", "torch", "cupy"), header["package"], "its package"),
        device_id(header["device"]),
        one_of(("coo", "csr", "csc"), header["format"], "its format"),
        bool(header["is_array"]),
    )
    return StoredFactor(
        rows,
        columns,
        values.astype(precision(values.dtype), copy=False),
        permutation,
        precision(header["dtype"]),
        factor_options(**header["options"]),
        kind.here(),
        bool(header["keeps_order"]),
    )
