"""The Schur complement."""

import warnings
from collections.abc import Iterable
from typing import Any

from occator import _core
from occator._buffers import empty_beside, read_array
from occator._devices import Device
from occator._factor_options import factor_options
from occator._frameworks import framework_of, has_derivative
from occator._kinds import Kind
from occator._operands import common_stream, dtype_name, read_sparse, right_hand_side
from occator._options import integers


def schur_complement(
    A: Any,
    keep: Any,
    b: Any = None,
    *,
    devices: Device | Iterable[Device] | None = None,
    **options: Any,
) -> Any:
    """Eliminates all rows of a sparse symmetric matrix but those in `keep`.

    With 1 for the eliminated rows and 2 for the kept ones, in the order of `keep`, it returns the
    dense S = A22 − A21 A11⁻¹ A12, in the framework and on the device of A. With b, of shape (n,) or
    (n, k), it returns the pair of S and b2 − A21 A11⁻¹ b1. They are float32 if A and b are.

    Args:
        A: A sparse matrix of SciPy, PyTorch or CuPy, with one triangle or both.
        keep: The indices of the rows to keep.
        devices: As for `cholesky`, and so are the other options.

    Raises:
        numpy.linalg.LinAlgError: A11 is not positive definite, or is nearly singular.
    """
    if has_derivative(A) or has_derivative(b):
        raise RuntimeError("schur_complement has no derivative; detach A and b")
    matrix, kind = read_sparse(A).prepared(), Kind.of(A)
    kept, n, dtype = integers(keep, "keep"), matrix.num_rows, matrix.values.dtype
    given = kind.empty((n, 0), dtype) if b is None else read_array(right_hand_side(b, dtype), "b")
    if given.ndim not in (1, 2) or given.shape[0] != n:
        raise ValueError(f"b has shape {tuple(given.shape)}; expected ({n},) or ({n}, k)")
    if dtype_name(given) == "float64" and dtype != "float64":
        matrix, dtype = matrix.prepared(("float64",)), "float64"
    if dtype_name(given) != dtype:
        given = framework_of(given, "b").astype(given, dtype)

    s = kind.empty((len(kept), len(kept)), dtype)
    reduced = empty_beside(given, (len(kept), *given.shape[1:]), dtype)
    views = [framework_of(x, "b").view(x, "b", x is not given) for x in (given, s, reduced)]
    stream = common_stream((*matrix.arrays(), *views))
    chosen = factor_options(devices=devices, **options)
    b_view, s_view, reduced_view = views
    for warning in _core.schur_complement(
        matrix.native(), kept, b_view, s_view, reduced_view, chosen, stream
    ):
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return s if b is None else (s, reduced)
