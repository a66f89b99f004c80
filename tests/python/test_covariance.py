"""Problem.covariances, against dense inverses of Jacobians by finite differences."""

import dataclasses
import pickle
from typing import Any

import numpy as np
import pytest

import occator
from conftest import Arrays
from scenes import random_graph, random_scene
from test_docs import run_program


def dense_blocks(residuals: Any, x: Any, varies: Any, shapes: list[tuple[int, int]]) -> list[Any]:
    steps = 1e-5 * np.eye(len(x))[varies]
    jacobian = np.array([(residuals(x + s) - residuals(x - s)).ravel() / 2e-5 for s in steps]).T
    inverse = np.zeros((len(x), len(x)))
    pseudoinverse = np.linalg.pinv(jacobian)
    inverse[np.ix_(varies, varies)] = pseudoinverse @ pseudoinverse.T
    places = np.split(np.arange(len(x)), np.cumsum(np.prod(shapes, axis=1))[:-1])
    rows = [each.reshape(shape) for each, shape in zip(places, shapes, strict=True)]
    return [inverse[each[:, :, None], each[:, None, :]] for each in rows]


def assert_same(actual: Any, expected: Any) -> None:
    sigmas = np.sqrt(np.einsum("kii->ki", expected))
    assert actual.shape == expected.shape
    assert (abs(actual - expected) <= 1e-5 * sigmas[:, :, None] * sigmas[:, None, :]).all()


def bundle(scene: Any, put: Any = np.asarray) -> tuple[Any, Any, Any]:
    problem = occator.Problem()
    cameras, points = map(problem.add_parameters, (put(scene.cameras), put(scene.points)))
    problem.add_residuals(
        "bal",
        (cameras, put(scene.camera_indices)),
        (points, put(scene.point_indices)),
        data=put(scene.pixels),
    )
    return problem, cameras, points


def test_a_scene_has_the_blocks_of_the_dense_inverse(mutable_arrays: Arrays) -> None:
    scene = random_scene()
    problem, cameras, points = bundle(scene, mutable_arrays.put)
    cameras.set_constant(0)
    points.hold_coordinates(1, blocks=0)
    found = problem.covariances(cameras, points)

    def residuals(x: Any) -> Any:
        moved = {"cameras": x[:45].reshape(-1, 9), "points": x[45:].reshape(-1, 3)}
        return dataclasses.replace(scene, **moved).residuals()

    x = np.append(scene.cameras, scene.points)
    varies = np.setdiff1d(np.arange(9, len(x)), [46])
    expected = dense_blocks(residuals, x, varies, [(5, 9), (30, 3)])
    for actual, blocks in zip(found, expected, strict=True):
        assert type(actual) is type(mutable_arrays.put(x))
        assert_same(mutable_arrays.get(actual), blocks)


def test_a_pose_in_3d_has_a_covariance_in_either_space(device: Any) -> None:
    graph = random_graph(7)
    problem = occator.Problem()
    poses = problem.add_parameters(graph.poses, "se3")
    ends = [(poses, graph.edges[:, k]) for k in range(2)]
    problem.add_residuals("se3_edge", *ends, data=graph.measurements, information=graph.information)
    poses.set_constant(0)
    problem.solve(devices=device)
    tangent = problem.covariances(poses, devices=device)
    ambient = problem.covariances(poses, devices=device, space="ambient")
    assert tangent.shape == (8, 6, 6)
    np.testing.assert_allclose(ambient[:, :3, :3], tangent[:, :3, :3])
    # The residuals normalize each quaternion, so its length is what the pseudoinverse leaves out.
    x = graph.poses.ravel()
    steps = 1e-5 * np.eye(56)[7:].reshape(-1, 8, 7)
    columns = [graph.residuals(graph.poses + s) - graph.residuals(graph.poses - s) for s in steps]
    root = np.linalg.pinv(np.reshape(columns, (len(x) - 7, -1)).T / 2e-5, 1e-7).reshape(7, 7, -1)
    assert_same(ambient[1:], root @ root.transpose(0, 2, 1))


def test_a_lack_of_rank_says_what_to_hold(device: Any) -> None:
    problem, *arrays = bundle(random_scene())
    for _ in range(7):
        with pytest.raises(occator.UndeterminedError, match="gauge") as caught:
            problem.covariances(*arrays, devices=device)
        assert caught.value.jointly
        ((array, block, coordinate),) = pickle.loads(pickle.dumps(caught.value)).coordinates
        arrays[array].hold_coordinates(coordinate, block)
    assert np.isfinite(problem.covariances(arrays[1], devices=device)).all()


def test_a_function_has_the_covariance_of_linear_regression(torch: Any) -> None:
    design = np.random.default_rng(0).normal(size=(20, 3))
    problem = occator.Problem()
    slopes = problem.add_parameters(torch.zeros(3, dtype=torch.float64))
    data = torch.tensor(design)
    problem.add_residuals(lambda x, row: x @ row - 5, slopes, data=data, loss="huber")
    expected = np.linalg.inv(design.T @ design)
    np.testing.assert_allclose(problem.covariances(slopes, apply_loss=False), expected)
    np.testing.assert_allclose(problem.covariances(slopes), 5 * expected)


def test_wrong_arguments_are_named() -> None:
    problem, cameras, _ = bundle(random_scene())
    with pytest.raises(ValueError, match="another problem"):
        occator.Problem().covariances(cameras)
    with pytest.raises(TypeError, match="add_parameters"):
        problem.covariances(np.zeros(3))
    with pytest.raises(ValueError, match="space"):
        problem.covariances(cameras, space="local")


def test_the_page_on_covariances_adds_up_its_odometry() -> None:
    sigmas = run_program("covariance.md")["sigmas"]
    np.testing.assert_allclose(sigmas[:, 0], 0.1 * np.sqrt(np.arange(4)))
