"""occator.Problem with built-in models: its arrays, losses, weights, bounds and failures."""

import copy
import gc
import weakref
from typing import Any

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize

import occator
from conftest import Arrays
from scenes import minimize, random_scene
from systems import random_array

TIGHT: dict[str, Any] = {"function_tolerance": 1e-15, "max_iterations": 200}
SAMPLES = random_array(20, 2) + 5 * (np.arange(20) < 3)[:, None]


def mean_of(point: Any, samples: Any = SAMPLES, **options: Any) -> tuple[Any, Any, Any]:
    problem = occator.Problem()
    parameters = problem.add_parameters(point)
    return (
        problem,
        parameters,
        problem.add_residuals("point2_prior", parameters, data=samples, **options),
    )


@pytest.mark.parametrize("loss", ["huber", "soft_l1", "cauchy", "arctan", "tukey"])
def test_each_loss_has_scipys_minimum(loss: Any, device: Any) -> None:
    def tukey(z: Any) -> Any:
        rest = np.maximum(1 - z, 0)
        return np.stack([(1 - rest**3) / 3, rest**2, -2 * rest])

    # Ceres's scale for the arctangent is a squared norm.
    expected, cost = minimize(
        lambda x: np.linalg.norm(x - SAMPLES, axis=1),
        np.zeros(2),
        loss=tukey if loss == "tukey" else loss,
        f_scale=3**0.5 if loss == "arctan" else 3,
    )
    point = np.zeros(2)
    problem, _, batch = mean_of(point, loss=loss, loss_scale=3)
    assert problem.solve(devices=device, **TIGHT).final_cost == pytest.approx(cost)
    np.testing.assert_allclose(point, expected, atol=1e-5)
    batch.set_loss(None)
    problem.solve(devices=device, **TIGHT)
    np.testing.assert_allclose(point, SAMPLES.mean(0), atol=1e-7)


def test_weights_multiply_the_residuals(mutable_arrays: Arrays) -> None:
    point = mutable_arrays.put(np.zeros(2))
    problem, _, batch = mean_of(point, weights=3)
    assert problem.solve().initial_cost == pytest.approx(9 * (SAMPLES**2).sum() / 2)
    for weights in (np.arange(20), np.arange(20) > 2, abs(random_array(20, 2)), None):
        batch.set_weights(None if weights is None else mutable_arrays.put(weights))
        problem.solve(**TIGHT)
        squares = np.ones((20, 1)) if weights is None else weights.reshape(20, -1) ** 2
        expected = (squares * SAMPLES).sum(0) / squares.sum(0)
        np.testing.assert_allclose(mutable_arrays.get(point), expected, atol=1e-7)
        np.testing.assert_allclose(
            mutable_arrays.get(batch.evaluate()), expected - SAMPLES, atol=1e-7
        )


def test_bounds_and_constants_can_change_between_solves(device: Any) -> None:
    points, targets = np.zeros((3, 2)), np.array([[1.0, 2], [3, 4], [-5, 6]])
    problem, parameters, _ = mean_of(points, targets)

    def solved() -> Any:
        points[:] = 0
        problem.solve(devices=device, **TIGHT)
        return pytest.approx(points, abs=1e-6)

    for lower, upper in [(-1, 2.5), (-np.inf, [2, 5]), (0.5, [[1], [9], [3]]), (-np.inf, np.inf)]:
        parameters.set_bounds(lower, upper)
        assert targets.clip(lower, upper) == solved()
    parameters.set_constant(1)
    parameters.hold_coordinates([0], [2])
    assert targets * [[1, 1], [0, 0], [0, 1]] == solved()
    parameters.set_variable()
    assert targets == solved()


@pytest.mark.parametrize("precision", ["double", "mixed"])
@pytest.mark.parametrize("solver", ["cholesky", "iterative_schur", "cgnr"])
def test_reaches_a_minimum_that_lies_on_its_bounds(
    solver: Any, precision: Any, device: Any
) -> None:
    for seed in range(20):
        rng = np.random.default_rng(seed)
        roots, steps = rng.standard_normal((6, 3, 3)), 2 * rng.standard_normal((6, 3))
        points = np.zeros((7, 3))
        problem = occator.Problem()
        blocks = problem.add_parameters(points)
        ends = (blocks, range(6)), (blocks, range(1, 7))
        problem.add_residuals("point3_edge", *ends, data=steps, sqrt_information=roots)
        blocks.set_constant(0)
        blocks.set_bounds(-1, 1)
        summary = problem.solve(devices=device, linear_solver=solver, precision=precision)

        weights = scipy.linalg.block_diag(*roots)
        jacobian = weights @ (np.eye(18) - np.eye(18, k=-3))
        best = scipy.optimize.lsq_linear(jacobian, weights @ steps.ravel(), (-1, 1), "bvls")
        assert best.active_mask.any()
        assert summary.termination == "convergence"
        assert summary.final_cost == pytest.approx(best.cost, rel=1e-4)
        assert abs(points).max() <= 1


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("step", [1, 2])
def test_each_solve_reads_any_layout_anew(dtype: str, step: int, mutable_arrays: Arrays) -> None:
    put, get = mutable_arrays.put, mutable_arrays.get
    canvas = put(np.zeros((2 * step, 2), dtype))
    targets = put(np.arange(4 * step, dtype=dtype).reshape(-1, 2))[::step]
    indices = put(np.repeat([0, 1], step).astype("i2" if dtype == "f4" else "i4"))[::step]
    problem = occator.Problem()
    points = problem.add_parameters(canvas[::step])
    problem.add_residuals("point2_prior", (points, indices), data=targets)
    problem.solve(**TIGHT)
    np.testing.assert_allclose(get(canvas)[::step], get(targets), atol=1e-6)
    targets += 1
    assert problem.solve(**TIGHT).reused_structure
    np.testing.assert_allclose(get(canvas)[::step], get(targets), atol=1e-6)
    indices[0], indices[1] = 1, 0
    problem.solve(**TIGHT)
    np.testing.assert_allclose(get(canvas)[::step], get(targets)[::-1], atol=1e-6)
    assert step == 1 or not get(canvas)[1::2].any()


def test_keeps_its_arrays_alive_and_then_frees_them_at_once() -> None:
    point, samples = np.zeros(2), SAMPLES.copy()
    alive = weakref.ref(point)
    problem, _, batch = mean_of(point, samples)
    gc.disable()
    try:
        del point, samples, _
        problem.solve(**TIGHT)
        del problem
        np.testing.assert_allclose(batch.evaluate(), SAMPLES.mean(0) - SAMPLES, atol=1e-7)
        del batch
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_parameter_arrays_may_interleave_but_not_overlap(
    dtype: str, mutable_arrays: Arrays
) -> None:
    both = mutable_arrays.put(np.zeros((20, 4), dtype))
    problem, _, _ = mean_of(both[:, :2])
    problem.add_residuals("point2_prior", problem.add_parameters(both[:, 2:]), data=-SAMPLES)
    with pytest.raises(ValueError, match="array 2 overlaps parameter array 0"):
        problem.add_parameters(both)
    problem.solve(**TIGHT)
    np.testing.assert_allclose(mutable_arrays.get(both), np.hstack([SAMPLES, -SAMPLES]), atol=1e-6)


def test_solves_an_empty_problem() -> None:
    assert occator.Problem().solve().final_cost == 0
    point = np.ones(2)
    problem, _, batch = mean_of(point, np.zeros((0, 2)))
    assert problem.solve().final_cost == 0
    assert batch.evaluate().shape == (0, 2)
    assert (point == 1).all()


def test_a_limit_or_a_callback_ends_the_run_at_its_best_point(device: Any) -> None:
    seen = []

    def callback(iteration: Any) -> bool:
        seen.append(iteration.cost)
        return len(seen) < 3

    cases: Any = {"no_convergence": {"max_iterations": 2}, "user_success": {"callback": callback}}
    for termination, options in cases.items():
        scene = random_scene()
        summary = occator.bundle_adjust(*scene.arrays(), devices=device, **options)
        assert (summary.termination, len(summary.iterations)) == (termination, 3)
        assert summary.final_cost == pytest.approx(scene.cost())
        assert summary.final_cost < summary.initial_cost
    assert seen == [iteration.cost for iteration in summary.iterations]


def test_a_callbacks_exception_leaves_the_parameters_as_they_were(mutable_arrays: Arrays) -> None:
    scene = random_scene()
    cameras, *rest = map(mutable_arrays.put, scene.arrays())
    with pytest.raises(ZeroDivisionError):
        occator.bundle_adjust(cameras, *rest, callback=lambda each: 1 / (each.iteration - 2))
    np.testing.assert_array_equal(mutable_arrays.get(cameras), scene.cameras)


def test_refuses_to_be_used_during_its_own_solve() -> None:
    problem, parameters, _ = mean_of(np.zeros(2))
    with pytest.raises(RuntimeError, match="in use"):
        problem.solve(callback=lambda _: parameters.set_constant())
    assert problem.solve().termination == "convergence"


def test_names_an_entry_that_is_not_finite_and_can_leave_it_out() -> None:
    point, samples = np.zeros(2), SAMPLES.copy()
    samples[13, 1] = np.nan
    problem, _, batch = mean_of(point, samples)
    with pytest.raises(ValueError, match="13"):
        problem.solve()
    assert not point.any()
    batch.set_weights(np.isfinite(batch.evaluate()).all(1))
    problem.solve(**TIGHT)
    np.testing.assert_allclose(point, np.delete(SAMPLES, 13, 0).mean(0), atol=1e-7)


def test_tells_autograd_that_it_changed_a_tensor(torch: Any) -> None:
    point = torch.nn.Parameter(torch.zeros(2, dtype=torch.float64))
    problem, _, _ = mean_of(point)
    loss = point.square().sum()
    problem.solve(**TIGHT)
    np.testing.assert_allclose(point.detach(), SAMPLES.mean(0), atol=1e-7)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(RuntimeError, match="detach it"):
        problem.add_parameters(2 * point)
    point.data = torch.ones_like(point)
    with pytest.raises(ValueError, match="has new memory"):
        problem.solve()


def test_follows_the_current_stream(torch: Any, gpu: int) -> None:
    scene = random_scene()
    arrays = [torch.tensor(array, device=gpu) for array in scene.arrays()]
    pixels = torch.zeros_like(arrays[4])
    occator.bundle_adjust(*(array.clone() for array in arrays))
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(400_000_000)
        pixels.copy_(arrays[4])
        summary = occator.bundle_adjust(*arrays[:4], pixels)
    assert summary.initial_cost == pytest.approx(scene.cost())


def prior(problem: Any, *arguments: Any, model: str = "point2_prior", **options: Any) -> None:
    problem.add_residuals(model, *arguments, **{"data": SAMPLES} | options)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda p, x: p.add_parameters([1.0]), TypeError, "is a list; expected an array to write"),
        (lambda p, x: p.add_parameters(np.ones(2, int)), TypeError, "int64; expected float"),
        (lambda p, x: p.add_parameters(np.ones(())), ValueError, r"has shape \(\)"),
        (lambda p, x: p.add_parameters(np.frombuffer(bytes(8))), ValueError, "read-only"),
        (lambda p, x: p.add_parameters(np.ones(4), "so3"), ValueError, "manifold is 'so3'"),
        (lambda p, x: p.add_parameters(np.ones((2, 6)), "se3"), ValueError, r"expected \(2, 7\)"),
        (lambda p, x: prior(p, x, model="gps"), ValueError, "the model is 'gps'; expected 'bal'"),
        (lambda p, x: prior(p), TypeError, "at least one argument"),
        (lambda p, x: prior(p, x, x), ValueError, r"sizes \(2, 2\); 'point2_prior' expects \(2,\)"),
        (lambda p, x: prior(p, mean_of(np.ones(2))[1]), TypeError, "not this problem's"),
        (lambda p, x: prior(p, (x, [0, 0])), ValueError, r"data has shape \(20, 2\)"),
        (lambda p, x: prior(p, (x, [0.5] * 20)), TypeError, "indices has dtype float64"),
        (lambda p, x: prior(p, p.add_parameters(np.ones((3, 2)))), ValueError, "pass indices"),
        (
            lambda p, x: prior(p, p.add_parameters(np.ones(7)), model="se3_prior"),
            ValueError,
            "manifold='se3'",
        ),
        (lambda p, x: prior(p, x, data=()), TypeError, "data has 0 arrays"),
        (lambda p, x: prior(p, x, data=SAMPLES * 1j), TypeError, "data has dtype complex128"),
        (lambda p, x: prior(p, x, offsets=[0, 0]), TypeError, "has no offsets"),
        (lambda p, x: prior(p, x, weights=[1, 2]), ValueError, r"weights has shape \(2,\)"),
        (lambda p, x: prior(p, x, loss="l1"), ValueError, "loss is 'l1'"),
        (lambda p, x: prior(p, x, loss="huber", loss_scale=0), ValueError, "scale is 0.0"),
        (lambda p, x: x.set_constant([1]), IndexError, "blocks has 1, but there are 1"),
        (lambda p, x: x.hold_coordinates([2]), IndexError, "coordinates has 2"),
        (lambda p, x: x.set_bounds(1, 1), ValueError, "not below its upper"),
        (lambda p, x: x.set_bounds(np.nan), ValueError, "not below its upper"),
        (lambda p, x: p.solve(linear_solver="qr"), ValueError, "linear_solver is 'qr'"),
        (lambda p, x: p.solve(max_iterations=-1), ValueError, "-1"),
        (lambda p, x: p.solve(devices=999), ValueError, "GPU 999 is not available"),
        (lambda p, x: copy.copy(p), TypeError, "cannot be copied"),
    ],
)
def test_names_a_mistake_and_goes_on(mistake: Any, error: Any, message: str) -> None:
    point = np.zeros(2)
    problem, parameters, _ = mean_of(point)
    with pytest.raises(error, match=message):
        mistake(problem, parameters)
    assert problem.solve(**TIGHT).num_residuals == SAMPLES.size
    np.testing.assert_allclose(point, SAMPLES.mean(0), atol=1e-7)
