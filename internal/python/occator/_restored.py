"""A single factor to and from its stored form."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from occator import _core
from occator._core import Format
from occator._kinds import Kind, offsets_of
from occator._operands import Sparse, common_stream, vector
from occator._solver import Restored, Solver
from occator._stored import StoredFactor


def store(solver: Solver, kind: Kind, keeps_order: bool) -> StoredFactor:
    solver.require_factor()
    rows, columns, values = solver.factor.export_matrix()
    if solver.dtype_of_values == "float32":
        # The checks judge a matrix by the rounding of its type. Sums of repeats and means of the
        # triangles may need more digits, but an entry with no mirror image passes only in float32.
        rounded = values.astype(np.float32)
        if (rounded == values).all() or _lacks_a_mirror(rows[values != 0], columns[values != 0]):
            values = rounded
    order = solver.permutation().astype(np.int32)
    return StoredFactor(
        rows, columns, values, order, solver.dtype, solver.options, kind, keeps_order
    )


def _lacks_a_mirror(rows: NDArray[Any], columns: NDArray[Any]) -> bool:
    keys = rows.astype(np.int64) << 32 | columns
    mirrors = columns.astype(np.int64) << 32 | rows
    has_both_triangles = (rows < columns).any() and (rows > columns).any()
    return bool(has_both_triangles and not np.isin(mirrors, keys).all())


def restore(stored: StoredFactor, rounds: bool = False) -> Solver:
    """Factorizes the matrix again, in the format and on the device that it had."""
    n, kind = len(stored.permutation), stored.kind
    rows = offsets_of(stored.rows, n) if kind.format == "csr" else stored.rows
    columns = offsets_of(stored.columns, n) if kind.format == "csc" else stored.columns

    def factorize() -> Solver:
        devices = stored.options.devices
        place = kind if not devices or kind.device in devices else Kind()
        i, j, values = (vector(place.put(each), "A") for each in (rows, columns, stored.values))
        matrix = Sparse(Format[kind.format.upper()], n, i, j, values).prepared()
        solver = Solver(stored.dtype, stored.options_with_permutation(), rounds)
        solver.factorize(matrix, stacklevel=5)
        solver.options = stored.options
        solver.restored = Restored.of(
            _core.KnownPattern(matrix.native(), common_stream(matrix.arrays())),
            stored.permutation,
            solver.permutation(),
        )
        return solver

    return stored.on_any_device(factorize)
