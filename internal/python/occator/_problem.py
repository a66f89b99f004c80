"""Nonlinear least squares on arrays."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal

from occator import _core
from occator._buffers import (
    read_array,
)
from occator._covariance import compute_covariances
from occator._devices import Device, device_ids
from occator._models import read_functors
from occator._options import choice, integer, one_of
from occator._parameters import Manifold, Parameters
from occator._problem_state import ProblemState
from occator._residuals import (
    Loss,
    Residuals,
    check_loss,
    check_model,
    read_arguments,
    read_function,
    read_weights,
)
from occator._summaries import IterationSummary, SolverSummary, read_summary


class Problem:
    """Minimizes ½ Σ ρ(‖w r‖²) for residual blocks r, weights w and losses ρ.

    The arrays are NumPy's, PyTorch's or CuPy's, on the host or on one GPU. The problem keeps them,
    each `solve` reads them anew, and the result is written into the parameters.
    """

    def __init__(self) -> None:
        self._state = ProblemState()

    def __reduce__(self) -> str:
        raise TypeError("an occator.Problem cannot be copied or pickled; build another")

    def add_parameters(self, values: Any, manifold: Manifold | None = None) -> Parameters:
        """Adds a block for each row of `values`. An array of one dimension is one block.

        On the manifold "se2" a block is x, y and an angle, and on "se3" it is x, y, z and the
        quaternion qx, qy, qz, qw.
        """
        return Parameters(self._state, values, manifold)

    def add_residuals(
        self,
        model: str | Callable[..., Any],
        *arguments: Parameters | tuple[Parameters, Any],
        data: Any = (),
        information: Any = None,
        sqrt_information: Any = None,
        offsets: Any = None,
        weights: Any = None,
        loss: Loss | None = None,
        loss_scale: float = 1.0,
    ) -> Residuals:
        """Adds a batch of residual blocks of one kind, its entries.

        Args:
            model: The name of a built-in model, such as "bal" or "se3_edge". Or a PyTorch function
                of one entry, which takes a block for each argument and then its row of each array
                of `data`, and returns its residuals. `torch.func.vmap` must be able to run it.
            arguments: Pairs of parameters and indices: entry i reads block `indices[i]`. Without
                indices it reads block i, or the only block.
            data: An array with a row for each entry, which for a built-in model is its
                measurement. A function may have a tuple of them.
            information: For the models of pose graphs: the inverse covariance of all entries, or
                of each. The default is the identity.
            sqrt_information: In its place, a W with WᵀW = information, which saves time.
            offsets: For the models that have them: the poses of the sensors.
            weights: See `Residuals.set_weights`.
            loss: See `Residuals.set_loss`.
            loss_scale: Its scale.
        """
        state = self._state
        kinds = ("float", "int", "uint", "bool")
        data = tuple(
            read_array(each, "data", kinds)
            for each in (data if isinstance(data, tuple) else [data])
        )
        arrays, indices = read_arguments(state, arguments, data)
        (count,) = indices[0].shape
        ids, views = [array._id for array in arrays], [each.view for each in indices]
        check_loss(loss, loss_scale)
        if callable(model):
            if not (information is None and sqrt_information is None and offsets is None):
                raise TypeError(
                    "information and offsets are for built-in models; pass them as data"
                )
            function = read_function(model, arrays, data, count)
            shape = count, function.num_residuals
        else:
            shape = count, check_model(model, arrays, data)
            functors = read_functors(model, count, data[0], information, sqrt_information, offsets)
        # Nothing fails after this, so a mistake leaves the problem as it was.
        read_weights(weights, shape)

        with state.locked() as native:
            state.inputs += indices
            if callable(model):
                state.functions.append(function)
                number = len(state.functions) - 1
                batch = native.add_function(
                    number, shape[1], function.sizes, function.runs_on_gpu, ids, views
                )
            else:
                state.inputs.append(functors)
                batch = native.add_model(model, functors.view, ids, views)
        residuals = Residuals(state, batch, shape, arrays[0]._buffer.memory)
        if loss is not None:
            residuals.set_loss(loss, loss_scale)
        if weights is not None:
            residuals.set_weights(weights)
        return residuals

    def solve(
        self,
        *,
        devices: Device | Iterable[Device] | None = None,
        linear_solver: Literal["auto", "cholesky", "iterative_schur", "cgnr"] = "auto",
        precision: Literal["auto", "double", "mixed"] = "auto",
        max_iterations: int = 50,
        max_seconds: float = 1e9,
        function_tolerance: float = 1e-6,
        gradient_tolerance: float = 1e-10,
        parameter_tolerance: float = 0.0,
        initial_trust_region_radius: float = 1e4,
        factorizer: Literal["auto", "cholmod", "multifrontal", "simplicial", "supernodal"] = "auto",
        reuse_factor: bool = False,
        memory_limit: int = 0,
        num_threads: int = 0,
        callback: Callable[[IterationSummary], object] | None = None,
    ) -> SolverSummary:
        """Writes the result into the parameters. After any exception they are as they were.

        Args:
            devices: "cpu", or GPUs. The default is OCCATOR_DEVICES, or else the GPU that holds the
                arrays, or else the current GPU for a large problem, or else the CPU.
            linear_solver: "auto" starts with conjugate gradients, and changes to Cholesky once
                that is cheaper.
            precision: "mixed" takes steps in float32 while they make progress. "auto" does that on
                a GPU with slow double precision.
            max_iterations: The run ends there, with "no_convergence" and its best point.
            max_seconds: Likewise.
            function_tolerance: It has converged once a step changes the cost by this part of it,
            gradient_tolerance: or no element of the gradient is larger than this,
            parameter_tolerance: or a step is at most this part of the parameters' norm.
            initial_trust_region_radius: The inverse of Levenberg-Marquardt's first damping.
            factorizer: As for `occator.cholesky`.
            reuse_factor: Preconditions with the last factor while that is quicker than a new one.
            memory_limit: The most bytes to allocate on each GPU. 0 is whatever it has free.
            num_threads: The most CPU threads to use. 0 is one for each core.
            callback: Gets each iteration. Returning False ends the run at its best point.
        """
        options = _core.SolverOptions()
        options.devices = device_ids(devices)
        options.linear_solver = choice(_core.LinearSolver, linear_solver, "linear_solver")
        options.precision = choice(_core.Precision, precision, "precision")
        options.max_iterations = integer(max_iterations, "max_iterations", 32)
        options.max_seconds = float(max_seconds)
        options.function_tolerance = float(function_tolerance)
        options.gradient_tolerance = float(gradient_tolerance)
        options.parameter_tolerance = float(parameter_tolerance)
        options.initial_trust_region_radius = float(initial_trust_region_radius)
        options.factorizer = choice(_core.Factorizer, factorizer, "factorizer")
        options.reuse_factor = bool(reuse_factor)
        options.memory_limit = integer(memory_limit, "memory_limit")
        options.num_threads = integer(num_threads, "num_threads", 32)

        def goes_on(fields: dict[str, Any]) -> bool:
            assert callback is not None
            answer = callback(IterationSummary(**fields))
            return answer is None or bool(answer)

        state = self._state
        with state.locked() as native:
            options.set_stream(state.load())
            fields = native.solve(options, state.evaluate, None if callback is None else goes_on)
            for buffer in state.parameters:
                buffer.store()
        summary = read_summary(fields)
        for warning in summary.warnings:
            warnings.warn(warning, RuntimeWarning, stacklevel=2)
        return summary

    def covariances(
        self,
        *parameters: Parameters,
        space: Literal["tangent", "ambient"] = "tangent",
        apply_loss: bool = True,
        devices: Device | Iterable[Device] | None = None,
        factorizer: str = "auto",
        memory_limit: int = 0,
        num_threads: int = 0,
    ) -> Any:
        """The marginal covariance of each block at the present values: its block of (JᵀJ)⁻¹.

        One array of parameters gives an array of square matrices, of the same kind and on the same
        device, and several give a tuple. What is constant or held has a variance of 0, and a block
        that no residual reads an infinite one. A free gauge, or any other lack of rank, raises an
        `UndeterminedError` that says what to hold.

        Args:
            parameters: What `add_parameters` returned.
            space: On a manifold, "tangent" is the covariance of a step, and "ambient" that of the
                block's numbers.
            apply_loss: Whether robust losses rescale J. Weights always do.
            devices: As for `solve`.
            factorizer: Likewise.
            memory_limit: Likewise.
            num_threads: Likewise.
        """
        options = _core.SolverOptions()
        options.devices = device_ids(devices)
        options.factorizer = choice(_core.Factorizer, factorizer, "factorizer")
        options.memory_limit = integer(memory_limit, "memory_limit")
        options.num_threads = integer(num_threads, "num_threads", 32)
        ambient = one_of(("tangent", "ambient"), space, "space") == "ambient"
        results = compute_covariances(
            self._state, parameters, options, apply_loss=bool(apply_loss), ambient=ambient
        )
        return results[0] if len(results) == 1 else results
