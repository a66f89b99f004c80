"""Preconditioned conjugate gradients."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from occator import _core
from occator._cholesky import Cholesky
from occator._core import HOST, Array
from occator._devices import Device, device_id, device_name, public_device
from occator._frameworks import framework_of, has_derivative, is_tracked
from occator._operands import (
    FLOATS,
    Sparse,
    common_stream,
    contiguous,
    read_sparse,
    real_values,
    require_device,
    right_hand_side,
    vector,
)
from occator._options import choice, integer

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
    # With record_residuals: the norm at the start, and the recurrence's after each iteration.
    residual_history: tuple[float, ...]
    # IC(0) factorized A + shift diag(A). It is 0 unless that of A itself broke down.
    shift: float


class NotConvergedError(np.linalg.LinAlgError):
    """`cg` did not reach its tolerance. `x` is the last iterate."""

    x: Any
    summary: CgSummary


def _as_vector(array: Any, name: str, num_rows: int) -> Any:
    """Takes a column too, as SciPy does."""
    array = right_hand_side(array, "float64")
    shape = (
        getattr(array, "shape", None) or framework_of(array, name).view(array, name, False).shape
    )
    if tuple(shape) == (num_rows, 1):
        return (np.asarray(array) if isinstance(array, np.matrix) else array)[:, 0]
    if tuple(shape) != (num_rows,):
        raise ValueError(
            f"{name} has shape {tuple(shape)}; expected ({num_rows},) or ({num_rows}, 1)"
        )
    return array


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


@dataclasses.dataclass(frozen=True)
class _Iteration:
    """The arguments of `cg`, but for b."""

    matrix: Sparse
    guess: Array | None
    rtol: float | None
    atol: float
    maxiter: int | None
    M: object
    device: Device | None
    num_threads: int
    block_size: int | None
    ordering: str
    callback: Callable[[int, float], object] | None
    record_residuals: bool

    def _options(self, operands: Sequence[Array]) -> _core.IterationOptions:
        if self.block_size is not None and self.M not in ("jacobi", "ic0"):
            raise ValueError("block_size is for M='jacobi' and M='ic0'")
        if self.ordering != "auto" and self.M != "ic0":
            raise ValueError("ordering is for M='ic0'")
        options = _core.IterationOptions()
        options.rtol = None if self.rtol is None else float(self.rtol)
        options.atol = float(self.atol)
        options.maxiter = None if self.maxiter is None else integer(self.maxiter, "maxiter")
        options.record_residuals = bool(self.record_residuals)
        options.num_threads = integer(self.num_threads, "num_threads", 32)
        options.device = _choose_device(self.device, self.M, operands)
        options.stream = common_stream(operands)
        default = 1 if self.M == "jacobi" else 0
        block_size = default if self.block_size is None else self.block_size
        options.block_size = integer(block_size, "block_size", 32)
        options.ordering = choice(_core.IncompleteOrdering, self.ordering, "ordering")
        return options

    def _goes_on(self, iteration: int, residual_norm: float) -> bool:
        assert self.callback is not None
        answer = self.callback(iteration, residual_norm)
        return answer is None or bool(answer)

    def run(self, b: Any) -> tuple[Any, CgSummary]:
        b_view = vector(b, "b")
        if b_view.dtype not in FLOATS:
            raise TypeError(f"b has dtype {b_view.dtype}; expected float64 or float32")
        dtype = (b_view.dtype,)
        preconditioner = _preconditioner(self.M)
        guesses = [] if self.guess is None else [self.guess]
        options = self._options([b_view, *self.matrix.arrays(), *guesses])
        framework = framework_of(b, "b")
        x = framework.empty_like(b)
        fields = _core.iterate(
            self.matrix.prepared((*dtype, "float32")).native(),
            preconditioner,
            contiguous(b_view, dtype),
            None if self.guess is None else real_values(self.guess, dtype),
            framework.view(x, "x", True),
            options,
            None if self.callback is None else self._goes_on,
        )
        failure = fields.pop("failure")
        summary = CgSummary(device=public_device(options.device), **fields)
        if failure:
            error = NotConvergedError(failure)
            error.x, error.summary = x, summary
            raise error
        return x, summary


def _run_differentiably(iteration: _Iteration, source: Any, b: Any) -> tuple[Any, CgSummary]:
    """Each derivative of x takes another iteration, to the same relative tolerance."""
    from occator import _autograd

    summaries: list[CgSummary] = []

    def inverse_of(iteration: _Iteration) -> _autograd.Inverse:
        def inverse(b: Any) -> Any:
            x = b.new_empty(b.shape)
            # vmap passes its batch as columns.
            for k in np.ndindex(*b.shape[1:]):
                x[(..., *k)], summary = iteration.run(b[(..., *k)])
                if not summaries:
                    summaries.append(summary)
            return x

        return inverse

    # The caller may change A before backward(), so that needs a copy.
    later = dataclasses.replace(
        iteration,
        matrix=iteration.matrix.downloaded(),
        guess=None,
        rtol=iteration.rtol or None,
        atol=0.0,
        callback=None,
    )
    derivatives = _autograd.System(lambda *_: inverse_of(later))
    system = _autograd.System(lambda *_: inverse_of(iteration), derivatives)
    return _autograd.solve_in(source, system, b), summaries[0]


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
    block_size: int | None = None,
    ordering: Literal["auto", "natural", "multicolor"] = "auto",
    callback: Callable[[int, float], object] | None = None,
    record_residuals: bool = False,
) -> tuple[_Array, CgSummary]:
    """Solves A x = b by conjugate gradients, until |b - A x| <= max(rtol |b|, atol).

    Args:
        A: A sparse matrix of SciPy, PyTorch or CuPy, with one triangle or both.
        b: Of shape (n,) or (n, 1). The iteration has its precision, or float64 for integers, and x
            has its kind and device, and the shape (n,).
        x0: The initial guess. The default is zero.
        rtol: The default is 1e-8 for float64 and 1e-5 for float32.
        atol: The norm of a residual that is small enough for any b.
        maxiter: The default is max(1000, n).
        M: The preconditioner: the factor of a nearby matrix, or of A in float32; or "ic0" for
            incomplete Cholesky; or "jacobi".
        device: Where to iterate. The default is the device of M if that is a factor, and else the
            GPU that holds A or b, or else the CPU.
        num_threads: The most CPU threads to use. 0 is one for each core.
        block_size: Of the square blocks of "jacobi" (default 1) or "ic0" (default 0). 0 finds it
            from the pattern.
        ordering: Of the rows of "ic0". "multicolor" takes more iterations, each more parallel.
        callback: Gets the number of each iteration, from 1, and its residual norm. Returning False
            stops the solve. It makes the host wait for the GPU at every iteration.
        record_residuals: Fills the summary's `residual_history`.

    Raises:
        NotConvergedError: The tolerance was not reached.
        numpy.linalg.LinAlgError: A is not positive definite.
    """
    matrix = read_sparse(A)
    b = _as_vector(b, "b", matrix.num_rows)
    iteration = _Iteration(
        matrix=matrix,
        guess=None if x0 is None else vector(_as_vector(x0, "x0", matrix.num_rows), "x0"),
        rtol=rtol,
        atol=atol,
        maxiter=maxiter,
        M=M,
        device=device,
        num_threads=num_threads,
        block_size=block_size,
        ordering=ordering,
        callback=callback,
        record_residuals=record_residuals,
    )
    if is_tracked(A) or is_tracked(b):
        return _run_differentiably(iteration, A if has_derivative(A) else None, b)
    return iteration.run(b)
