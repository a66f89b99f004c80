"""Preconditioned conjugate gradients."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from occator import _core
from occator._cholesky import Cholesky
from occator._core import HOST, Array
from occator._devices import Device, device_id, device_name, public_device
from occator._frameworks import framework_of
from occator._operands import FLOATS, common_stream, contiguous, read_sparse, require_device, vector
from occator._options import integer, thread_limit

_Array = TypeVar("_Array")


@dataclasses.dataclass(frozen=True)
class CgSummary:
    """Where an iteration ran, and how far it got."""

    device: Device
    iterations: int
    # The norm of b - A x, computed afresh from the x that is returned, and that over the norm of b.
    residual_norm: float
    relative_residual: float
    seconds: float


class NotConvergedError(np.linalg.LinAlgError):
    """`cg` did not reach its tolerance. `x` is the last iterate."""

    x: Any
    summary: CgSummary


def _vector_of(array: Any, name: str, num_rows: int, dtypes: tuple[str, ...]) -> Array:
    view = vector(array, name)
    if view.shape != (num_rows,):
        raise ValueError(f"{name} has shape {view.shape}; expected ({num_rows},)")
    if view.dtype not in dtypes:
        raise TypeError(f"{name} has dtype {view.dtype}; expected {' or '.join(dtypes)}")
    return view


def _choose_device(device: Device | None, M: object, operands: Sequence[Array]) -> int:
    on_gpus = [view for view in operands if view.device != HOST]
    if isinstance(M, Cholesky):
        chosen = M._solver.devices[0]
        if device is not None and device_id(device) != chosen:
            raise ValueError(f"device is {device!r}; expected {device_name(chosen)}, where M is")
    elif device is not None:
        chosen = device_id(device)
    else:
        chosen = on_gpus[0].device if on_gpus else HOST
    for view in on_gpus:
        require_device(view, chosen, "the iteration")
    return chosen


def _preconditioner(M: object) -> str | _core.Factor:
    if isinstance(M, Cholesky):
        M._solver.require_factor()
        return M._solver.factor
    if M is None:
        return "none"
    if isinstance(M, str) and M in ("jacobi", "ic0"):
        return M
    given = repr(M) if isinstance(M, str) else f"a {type(M).__name__}"
    raise ValueError(f"M is {given}; expected an occator.Cholesky, 'ic0', 'jacobi' or None")


def cg(
    A: Any,
    b: _Array,
    x0: Any = None,
    *,
    rtol: float | None = None,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Cholesky | Literal["ic0", "jacobi"] | None = None,
    device: Device | None = None,
    num_threads: int = 0,
) -> tuple[_Array, CgSummary]:
    """Solves A x = b by conjugate gradients, until |b - A x| <= max(rtol |b|, atol).

    Args:
        A: A sparse matrix of SciPy, PyTorch or CuPy, with one triangle or both.
        b: A float32 or float64 vector. The iteration has its precision, and x its kind and device.
        x0: The initial guess. The default is zero.
        rtol: The default is 1e-8 for float64 and 1e-5 for float32.
        atol: The norm of a residual that is small enough for any b.
        maxiter: The default is max(1000, n).
        M: The preconditioner: the factor of a nearby matrix, or of A in float32; or "ic0" for
            incomplete Cholesky; or "jacobi".
        device: Where to iterate. The default is the device of M if that is a factor, and else the
            GPU that holds A or b, or else the CPU.
        num_threads: The most CPU threads to use. 0 is one for each core.

    Raises:
        NotConvergedError: The tolerance was not reached.
        numpy.linalg.LinAlgError: A is not positive definite.
    """
    matrix = read_sparse(A)
    b_view = _vector_of(b, "b", matrix.num_rows, FLOATS)
    dtype = (b_view.dtype,)
    guess = None if x0 is None else _vector_of(x0, "x0", matrix.num_rows, dtype)
    preconditioner = _preconditioner(M)
    operands = [b_view, *matrix.arrays(), *([] if guess is None else [guess])]
    chosen = _choose_device(device, M, operands)

    framework = framework_of(b, "b")
    x = framework.empty_like(b)
    fields = _core.iterate(
        matrix.prepared(dtype).native(),
        preconditioner,
        contiguous(b_view, dtype),
        None if guess is None else contiguous(guess, dtype),
        framework.view(x, "x", True),
        rtol,
        atol,
        None if maxiter is None else integer(maxiter, "maxiter"),
        chosen,
        common_stream(operands),
        thread_limit(num_threads),
    )
    failure = fields.pop("failure")
    summary = CgSummary(device=public_device(chosen), **fields)
    if failure:
        error = NotConvergedError(failure)
        error.x, error.summary = x, summary
        raise error
    return x, summary
