"""The interface of cholespy, and of its fork for several GPUs."""

import contextlib
import dataclasses
import enum
from typing import Any, ClassVar, SupportsIndex

import numpy as np

from occator._core import HOST, FactorOptions, Format, device_names
from occator._devices import device_id
from occator._kinds import Kind
from occator._operands import Sparse, common_stream, on_host, require_device, vector
from occator._options import integer
from occator._restored import restore, store
from occator._solver import Solver
from occator._stored import StoredFactor


class MatrixType(enum.Enum):
    """How `ii`, `jj` and `x` describe a matrix."""

    CSC = 0
    CSR = 1
    COO = 2


def _read_matrix(n_rows: int, ii: Any, jj: Any, x: Any, layout: MatrixType) -> Sparse:
    first, second, values = vector(ii, "ii"), vector(jj, "jj"), vector(x, "x")
    if n_rows < 0:
        raise ValueError(f"n_rows is {n_rows}; expected a number of rows")
    expected = values.shape if layout is MatrixType.COO else (n_rows + 1,)
    for view, shape in ((first, expected), (second, values.shape)):
        if view.shape != shape:
            raise ValueError(
                f"{view.name} has shape {view.shape}; expected {shape} for {layout.name} "
                f"with {n_rows} rows and {values.shape[0]} values"
            )
        require_device(view, values.device, "x")
    rows, columns = (second, first) if layout is MatrixType.CSC else (first, second)
    return Sparse(Format[layout.name], n_rows, rows, columns, values)


class _CholeskySolver:
    _dtype: ClassVar[str]

    def __init__(
        self,
        n_rows: SupportsIndex,
        ii: Any,
        jj: Any,
        x: Any,
        type: MatrixType,
        deviceID: int | None = None,
    ) -> None:
        """Factorizes a symmetric positive definite matrix, where its arrays are.

        Args:
            n_rows: The number of rows.
            ii: The row of each entry for COO, and the offsets for CSR and CSC.
            jj: The column of each entry, or its row for CSC.
            x: The values, of one triangle or of both. Repeated entries are summed.
            type: The format.
            deviceID: The GPU of the solver, for arrays on a GPU. The default is theirs.
        """
        matrix = _read_matrix(integer(n_rows, "n_rows"), ii, jj, x, MatrixType(type))
        holder = matrix.values.device
        # The fork needs a deviceID even for arrays on the host, which it solves on the CPU.
        device = holder if deviceID is None or holder == HOST else device_id(deviceID)
        matrix = matrix.prepared()
        options = FactorOptions()
        options.devices = [device]
        # cholespy solves in double on the CPU, whatever the type of b.
        rounds = device == HOST and self._dtype == "float32"
        self._solver = Solver("float64" if rounds else self._dtype, options, rounds)
        self._factorize(matrix if device == holder else matrix.downloaded())

    def __getstate__(self) -> dict[str, Any]:
        return store(self._solver, Kind(format="coo"), keeps_order=False).state()

    def __setstate__(self, state: Any) -> None:
        """On the CPU if its GPU is absent."""
        stored = StoredFactor.from_state(state, values_ndim=1)
        devices = stored.options.devices
        on_cpu = devices == [HOST] or not set(devices) <= device_names().keys()
        if on_cpu:
            stored.options.devices = [HOST]
        stored.dtype = "float64" if on_cpu else self._dtype
        self._solver = restore(stored, rounds=stored.dtype != self._dtype)

    def __deepcopy__(self, memo: object) -> "_CholeskySolver":
        """A solver never changes."""
        return self

    def _factorize(self, matrix: Sparse) -> None:
        try:
            return self._solver.factorize(matrix, stacklevel=3)
        except ValueError as error:
            if "not symmetric" not in str(error) or matrix.values.dtype != "float64":
                raise
        # cholespy reads only the lower triangle, and its users widen values that they computed in
        # float32. So the triangles need only agree as float32 values would have to.
        rounded = dataclasses.replace(matrix, values=on_host(matrix.values, "float32"))
        with contextlib.suppress(np.linalg.LinAlgError):
            self._solver.factor.factorize(rounded.native(), common_stream(rounded.arrays()))
        self._solver.factorize(dataclasses.replace(matrix, lower_only=True), stacklevel=3)

    def solve(self, b: Any, x: Any) -> None:
        """Writes the solution of A x = b into x.

        Both have shape (n,) or (n, k) and the solver's dtype, and are on its device. x may be b.
        """
        if x is None:
            raise TypeError("x is None; expected an array to write the solution into")
        self._solver.solve(b, x, "x", self._solver.devices)


class CholeskySolverF(_CholeskySolver):
    """Solves for float32 arrays: in float32 on a GPU, and in float64 on the CPU."""

    _dtype = "float32"


class CholeskySolverD(_CholeskySolver):
    """Solves for float64 arrays."""

    _dtype = "float64"


# Pickles name the classes, and these names are public.
CholeskySolverF.__module__ = CholeskySolverD.__module__ = "occator"
