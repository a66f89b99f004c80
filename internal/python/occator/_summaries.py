"""What a least-squares solve reports."""

import dataclasses
from typing import Any, Literal

from occator._devices import Device, public_device


@dataclasses.dataclass
class IterationSummary:
    """One iteration. The one numbered 0 only evaluates the starting point."""

    iteration: int
    # Whether the linear solver gave a step along which the model falls, and whether it was taken.
    step_is_valid: bool
    step_is_successful: bool
    step_is_nonmonotonic: bool
    # At the end of the step, even of a rejected one.
    cost: float
    cost_change: float
    gradient_max_norm: float
    gradient_norm: float
    step_norm: float
    # The decrease of the cost over that of its model.
    relative_decrease: float
    trust_region_radius: float
    linear_solver_iterations: int
    # Whether a Cholesky factor gave the step, and whether its Jacobian was float32.
    step_is_exact: bool
    step_is_mixed_precision: bool
    step_seconds: float
    seconds: float
    cumulative_seconds: float


@dataclasses.dataclass(frozen=True)
class SolverSummary:
    """How a run ended, and what ran where."""

    # The second is a limit on iterations or time, and the third a callback that returned False.
    termination: Literal["convergence", "no_convergence", "user_success"]
    message: str
    # Half the sum of the losses of the squared, weighted residuals.
    initial_cost: float
    final_cost: float
    iterations: tuple[IterationSummary, ...] = dataclasses.field(repr=False)
    # The numbers that vary, and those of them that are left after elimination.
    num_unknowns: int
    num_reduced_unknowns: int
    num_residuals: int
    num_factorizations: int
    # Where the last step was computed, and where each batch of residuals was last evaluated.
    devices: tuple[Device, ...]
    batch_devices: tuple[Device, ...]
    # The most that Occator allocated at one time on the first of `devices`.
    peak_bytes: int
    # Whether the layout, any analysis and the memory of an earlier solve were used again.
    reused_structure: bool
    warnings: tuple[str, ...]
    setup_seconds: float
    evaluation_seconds: float
    linear_solver_seconds: float
    total_seconds: float


def read_summary(fields: dict[str, Any]) -> SolverSummary:
    fields["iterations"] = tuple(IterationSummary(**each) for each in fields["iterations"])
    fields["warnings"] = tuple(fields["warnings"])
    for name in ("devices", "batch_devices"):
        fields[name] = tuple(map(public_device, fields[name]))
    return SolverSummary(**fields)
