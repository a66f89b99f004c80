"""Residuals that are PyTorch functions, against the built-in models and SciPy."""

import importlib
import pathlib
import runpy
from typing import Any

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import occator
from conftest import Arrays
from scenes import minimize, random_scene
from systems import random_array

torch = pytest.importorskip("torch")

TIGHT: dict[str, Any] = {"function_tolerance": 1e-14, "max_iterations": 200}
TIMES = np.linspace(0, 4, 50)
LEVELS = 2.5 * np.exp(-1.3 * TIMES) + 0.5 + 0.02 * random_array(50)
BEST_CURVE, _ = minimize(lambda c: c[0] * np.exp(-c[1] * TIMES) + c[2] - LEVELS, np.ones(3))


def decay(curve: Any, time: Any, level: Any) -> Any:
    return curve[0] * torch.exp(-curve[1] * time) + curve[2] - level


def fit(function: Any, curve: Any, data: Any = (TIMES, LEVELS)) -> Any:
    problem = occator.Problem()
    problem.add_residuals(function, problem.add_parameters(curve), data=data)
    return problem


def bal(camera: Any, point: Any, pixel: Any) -> Any:
    angle = camera[:3].norm()
    axis = camera[:3] / angle
    turned = point * angle.cos() + torch.linalg.cross(axis, point) * angle.sin()
    local = turned + axis * (axis @ point) * (1 - angle.cos()) + camera[3:6]
    p = -local[:2] / local[2]
    r2 = p @ p
    return camera[6] * (1 + r2 * (camera[7] + camera[8] * r2)) * p - pixel


@pytest.mark.parametrize("models", [(bal, bal), (bal, "bal")])
@pytest.mark.parametrize("precision", ["double", "mixed"])
def test_takes_the_steps_of_the_built_in_model(
    models: Any, precision: Any, mutable_arrays: Arrays, monkeypatch: pytest.MonkeyPatch
) -> None:
    # Many calls for each range, of which the last is short.
    functions = importlib.import_module("occator._functions")
    monkeypatch.setattr(functions, "_CHUNK_NUMBERS", {"cpu": 1000, "cuda": 1000})
    options: Any = {"linear_solver": "cholesky", "precision": precision, "max_iterations": 3}
    scene = random_scene()
    cameras, points, of_camera, of_point, pixels = map(mutable_arrays.put, scene.arrays())
    problem = occator.Problem()
    camera_blocks, point_blocks = problem.add_parameters(cameras), problem.add_parameters(points)
    camera_blocks.set_constant([0])
    for model, part in zip(models, (slice(100), slice(100, None)), strict=True):
        arguments = (camera_blocks, of_camera[part]), (point_blocks, of_point[part])
        batch = problem.add_residuals(model, *arguments, data=pixels[part], loss="huber")
        np.testing.assert_allclose(mutable_arrays.get(batch.evaluate()), scene.residuals()[part])
    summary = problem.solve(**options)
    expected = occator.bundle_adjust(*scene.arrays(), constant_cameras=[0], loss="huber", **options)
    assert summary.batch_devices == (mutable_arrays.device,) * 2
    np.testing.assert_allclose(
        [each.cost for each in summary.iterations],
        [each.cost for each in expected.iterations],
        rtol=1e-8 if precision == "double" else 0.05,
    )


def test_fits_a_curve_as_scipy_does(mutable_arrays: Arrays, device: Any) -> None:
    curve, times, levels = map(mutable_arrays.put, (np.ones(3), TIMES, 0 * LEVELS))
    problem = fit(decay, curve, (times, levels))
    levels += mutable_arrays.put(LEVELS)
    # Arrays on the host may also have their steps computed on a GPU.
    summary = problem.solve(devices=device if mutable_arrays.device == "cpu" else None, **TIGHT)
    np.testing.assert_allclose(mutable_arrays.get(curve), BEST_CURVE, rtol=1e-6)
    assert summary.batch_devices == (mutable_arrays.device,)


def test_a_function_may_change_its_data_in_place() -> None:
    def in_place(curve: Any, time: Any, level: Any) -> Any:
        level -= 0.5
        return decay(curve, time, level)

    curve, levels = np.ones(3), LEVELS + 0.5
    fit(in_place, curve, (TIMES, levels)).solve(**TIGHT)
    np.testing.assert_array_equal(levels, LEVELS + 0.5)
    np.testing.assert_allclose(curve, BEST_CURVE, rtol=1e-6)


@pytest.mark.parametrize("mode", ["no_grad", "inference_mode", "enable_grad"])
def test_differentiates_in_any_of_pytorchs_modes(mode: str, device: Any) -> None:
    one = torch.ones((), device=device, requires_grad=True)
    with getattr(torch, mode)():
        curve, times, levels = (torch.tensor(x, device=device) for x in (np.ones(3), TIMES, LEVELS))
        fit(lambda *each: one * decay(*each), curve, (times, levels)).solve(**TIGHT)
    np.testing.assert_allclose(curve.cpu(), BEST_CURVE, rtol=1e-6)
    assert one.grad is None


def test_one_entry_may_have_many_residuals_in_several_tensors(device: Any) -> None:
    curve, times, levels = (torch.tensor(x, device=device) for x in (np.ones(3), TIMES, LEVELS))
    problem = fit(lambda c: decay(c, times, levels).reshape(5, 10).split(2), curve, ())
    assert problem.solve(**TIGHT).num_residuals == 50
    np.testing.assert_allclose(curve.cpu(), BEST_CURVE, rtol=1e-6)


def test_blocks_keep_their_shape_and_data_its_integers() -> None:
    inputs, maps = random_array(40, 3, dtype="f4"), random_array(2, 2, 3)
    which, flips = np.arange(40) % 2, np.arange(40) % 3 == 0
    outputs = np.einsum("kij,kj->ki", maps[which], inputs) * np.where(flips, -1, 1)[:, None]
    found = np.zeros_like(maps)
    problem = occator.Problem()
    problem.add_residuals(
        lambda m, x, y, flip: m @ x - torch.where(flip, -y, y),
        (problem.add_parameters(found), which),
        data=(inputs, outputs[::-1].copy()[::-1], flips),
    )
    problem.solve(**TIGHT)
    np.testing.assert_allclose(found, maps, atol=1e-9)


@pytest.mark.parametrize(("manifold", "shift"), [("quaternion_xyzw", 0), ("quaternion_wxyz", 1)])
def test_aligns_vectors_on_a_manifold(manifold: Any, shift: int, device: Any) -> None:
    def error(quaternion: Any, vector: Any, target: Any) -> Any:
        q = quaternion.roll(-shift)
        turn = 2 * torch.linalg.cross(q[:3], vector)
        return vector + q[3] * turn + torch.linalg.cross(q[:3], turn) - target

    vectors = random_array(20, 3)
    targets = Rotation.from_rotvec([1, -0.5, 0.2]).apply(vectors) + 0.1 * vectors[::-1]
    quaternion = torch.tensor(np.roll([0.0, 0, 0, 1], shift), device=device)
    problem = occator.Problem()
    rotation = problem.add_parameters(quaternion, manifold)
    problem.add_residuals(error, rotation, data=(vectors, targets))
    problem.solve(**TIGHT)
    expected = Rotation.align_vectors(targets, vectors)[0].as_quat(canonical=True)
    np.testing.assert_allclose(quaternion.roll(-shift).cpu(), expected, atol=1e-7)


def test_a_nan_rejects_the_step() -> None:
    x = np.array([100.0])
    summary = fit(lambda x: x.log(), x, ()).solve(**TIGHT)
    assert not summary.iterations[1].step_is_successful
    assert x[0] == pytest.approx(1)


@pytest.mark.parametrize("failure", [KeyError("mine"), KeyboardInterrupt(), MemoryError()])
@pytest.mark.parametrize("good_calls", [0, 1, 4])
def test_an_exception_passes_through_and_restores_the_parameters(
    failure: BaseException, good_calls: int, mutable_arrays: Arrays
) -> None:
    outcomes: list[bool] = []

    def error(*arguments: Any) -> Any:
        if outcomes and not outcomes.pop():
            raise failure
        return decay(*arguments)

    curve = mutable_arrays.put(np.ones(3))
    problem = fit(error, curve)
    outcomes += [False] + [True] * good_calls
    with pytest.raises(type(failure)) as caught:
        problem.solve(**TIGHT)
    assert caught.value is failure
    assert (mutable_arrays.get(curve) == 1).all()
    problem.solve(**TIGHT)
    np.testing.assert_allclose(mutable_arrays.get(curve), BEST_CURVE, rtol=1e-6)


def test_runs_in_order_on_the_current_stream(gpu: int) -> None:
    def slow(*arguments: Any) -> Any:
        torch.cuda._sleep(20_000_000)
        return decay(*arguments)

    curve, times, source = (torch.tensor(x, device=gpu) for x in (np.ones(3), TIMES, LEVELS))
    levels = torch.zeros_like(source)
    problem = fit(slow, curve, (times, levels))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(400_000_000)
        levels.copy_(source)
        problem.solve(**TIGHT)
        np.testing.assert_allclose(curve.cpu(), BEST_CURVE, rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "data", "error", "message"),
    [
        (lambda c: 1.0, (), TypeError, "the function returned a float; expected tensors"),
        (lambda c: c.long(), (), TypeError, "the function returned torch.int64"),
        (lambda c: c[:0], (), ValueError, "no residuals"),
        (decay, (TIMES, LEVELS[1:]), ValueError, r"data has shape \(49,\); expected \(50,\)"),
        (decay, TIMES, TypeError, "missing 1 required positional argument"),
    ],
)
def test_names_what_is_wrong(function: Any, data: Any, error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        fit(function, np.ones(3), data)


def test_the_example_calibrates_its_camera(device: Any) -> None:
    path = pathlib.Path(__file__).parents[2] / "examples/calibrate_camera.py"
    found, truth = runpy.run_path(str(path))["main"](torch.device(device))
    torch.testing.assert_close(found, truth, rtol=2e-3, atol=2e-3)
