"""The built-in models and the two helpers, against NumPy's residuals and SciPy's minima."""

from typing import Any

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import occator
from conftest import Arrays
from scenes import (
    matrices,
    pose_errors,
    random_graph,
    random_information,
    random_poses,
    random_scene,
)

TIGHT: dict[str, Any] = {"function_tolerance": 1e-13, "max_iterations": 200}
LEAST_COST = random_scene().least_cost()


def test_adjusts_a_bundle_where_its_arrays_are(mutable_arrays: Arrays) -> None:
    scene = random_scene()
    cameras, points, *rest = map(mutable_arrays.put, scene.arrays())
    summary = occator.bundle_adjust(cameras, points, *rest, **TIGHT)
    assert summary.termination == "convergence"
    assert summary.devices == summary.batch_devices == (mutable_arrays.device,)
    assert summary.initial_cost == summary.iterations[0].cost == pytest.approx(scene.cost())
    scene.cameras, scene.points = mutable_arrays.get(cameras), mutable_arrays.get(points)
    assert summary.final_cost == pytest.approx(scene.cost())
    assert summary.final_cost == pytest.approx(LEAST_COST, rel=1e-6)


@pytest.mark.parametrize("precision", ["double", "mixed"])
@pytest.mark.parametrize("solver", ["cholesky", "iterative_schur", "cgnr"])
def test_each_linear_solver_finds_the_minimum(solver: str, precision: str, device: Any) -> None:
    summary = occator.bundle_adjust(
        *random_scene().arrays(), devices=device, linear_solver=solver, precision=precision, **TIGHT
    )
    assert summary.final_cost == pytest.approx(LEAST_COST, rel=1e-4)
    assert summary.devices == (device,)
    assert (summary.num_factorizations > 0) == (solver == "cholesky")


def test_a_bundle_adjustment_holds_what_it_is_told_to() -> None:
    scene, start = random_scene(), random_scene()
    mask = np.arange(30) < 2
    occator.bundle_adjust(
        *scene.arrays(), refine_intrinsics=False, constant_cameras=[-1], constant_points=mask
    )
    varies = np.outer(np.arange(5) < 4, np.arange(9) < 6)
    np.testing.assert_array_equal(scene.cameras != start.cameras, varies)
    np.testing.assert_array_equal((scene.points == start.points).all(1), mask)


@pytest.mark.parametrize("northing", [1e3, 5e6])
def test_a_bundle_adjustment_does_not_depend_on_the_origin(
    northing: float, mutable_arrays: Arrays
) -> None:
    near = occator.bundle_adjust(*random_scene().arrays(), constant_cameras=[0])
    scene, shift = random_scene(), np.array([0.1, 1, 0]) * northing
    scene.cameras[:, 3:6] -= Rotation.from_rotvec(scene.cameras[:, :3]).apply(shift)
    unseen = np.full((40, 3), 0.1)
    scene.points = np.vstack([scene.points + shift, unseen])
    cameras, points, *rest = map(mutable_arrays.put, (each.copy() for each in scene.arrays()))
    far = occator.bundle_adjust(cameras, points, *rest, constant_cameras=[0])
    assert far.final_cost == pytest.approx(near.final_cost, rel=1e-5)
    assert len(far.iterations) <= len(near.iterations) + 1
    np.testing.assert_array_equal(mutable_arrays.get(cameras)[0], scene.cameras[0])
    np.testing.assert_array_equal(mutable_arrays.get(points)[30:], unseen)
    scene.cameras, scene.points = mutable_arrays.get(cameras), mutable_arrays.get(points)
    assert scene.cost() == pytest.approx(far.final_cost, rel=1e-5)


@pytest.mark.parametrize("size", [3, 7])
def test_optimizes_a_pose_graph_where_its_arrays_are(size: int, mutable_arrays: Arrays) -> None:
    graph = random_graph(size)
    expected, cost = graph.minimum()
    poses, *rest = map(mutable_arrays.put, graph.arrays())
    summary = occator.optimize_pose_graph(poses, *rest, **TIGHT)
    assert summary.devices == (mutable_arrays.device,)
    assert summary.initial_cost == pytest.approx((graph.residuals(graph.poses) ** 2).sum() / 2)
    assert summary.final_cost == pytest.approx(cost)
    np.testing.assert_allclose(matrices(mutable_arrays.get(poses)), matrices(expected), atol=1e-5)


def test_a_constant_pose_keeps_its_bits() -> None:
    graph = random_graph(7)
    graph.poses[:, 3:] /= np.linalg.norm(graph.poses[:, 3:], axis=1, keepdims=True)
    for dtype in ("f4", "f8"):
        poses = graph.poses.astype(dtype)
        occator.optimize_pose_graph(poses, *graph.arrays()[1:], constant_poses=range(7))
        np.testing.assert_array_equal(poses[:7], graph.poses[:7].astype(dtype))


def errors_of(model: str, blocks: list[Any], data: Any, offsets: Any) -> Any:
    kind = model.split("_", 1)[1]
    first, last = blocks[0], blocks[-1]
    if model.startswith("point") or kind == "position_prior":
        return (last - first if kind == "edge" else first[:, : data.shape[1]]) - data
    if kind in ("point_edge", "bearing_edge"):
        points = np.hstack(
            [last, np.zeros((len(last), 3 - last.shape[1])), np.ones((len(last), 1))]
        )
        local = np.linalg.solve(matrices(first), points[..., None])[:, : last.shape[1], 0]
        bearing = np.angle(np.exp(1j * data[:, :1]) / (local[:, :1] + 1j * local[:, 1:2]))
        return local - data if kind == "point_edge" else bearing
    sensors = [matrices(block) for block in blocks]
    if offsets is not None:
        each = offsets.reshape(len(data), len(blocks), -1)
        sensors = [pose @ matrices(each[:, k]) for k, pose in enumerate(sensors)]
    return pose_errors(data, sensors[0] if kind == "prior" else np.linalg.solve(*sensors))


@pytest.mark.parametrize(
    ("model", "sizes", "width", "offsets_shape"),
    [
        *(("se2_edge", (3, 3), 3, None), ("se3_edge", (7, 7), 7, None)),
        *(("se2_offset_edge", (3, 3), 3, (2, 3)), ("se3_offset_edge", (7, 7), 7, (2, 7))),
        *(("se2_point_edge", (3, 2), 2, None), ("se3_point_edge", (7, 3), 3, None)),
        *(("point2_edge", (2, 2), 2, None), ("point3_edge", (3, 3), 3, None)),
        *(("se2_prior", (3,), 3, None), ("se3_prior", (7,), 7, (7,)), ("se3_prior", (7,), 7, None)),
        *(("se2_position_prior", (3,), 2, None), ("se3_position_prior", (7,), 3, None)),
        *(("point2_prior", (2,), 2, None), ("point3_prior", (3,), 3, None)),
        ("se2_bearing_edge", (3, 2), 1, None),
    ],
)
def test_each_model_has_g2os_error(
    model: str, sizes: Any, width: int, offsets_shape: Any, mutable_arrays: Arrays
) -> None:
    rng, put = np.random.default_rng(0), mutable_arrays.put
    blocks, data = [random_poses(5, size, rng) for size in sizes], random_poses(5, width, rng)
    offsets = None if offsets_shape is None else rng.standard_normal((5, *offsets_shape))
    errors = errors_of(model, blocks, data, offsets)
    information = random_information(5, errors.shape[1], rng)
    roots = rng.standard_normal(information.shape)

    problem = occator.Problem()
    arguments = [problem.add_parameters(put(x), "se3" if x.shape[1] == 7 else None) for x in blocks]

    def residuals(**options: Any) -> Any:
        batch = problem.add_residuals(model, *arguments, data=put(data), offsets=offsets, **options)
        return mutable_arrays.get(batch.evaluate())

    np.testing.assert_allclose(residuals(), errors)
    np.testing.assert_allclose(
        residuals(sqrt_information=put(roots)), np.einsum("kij,kj->ki", roots, errors)
    )
    for given in (information, information[0], np.diag(np.arange(errors.shape[1]))):
        squares = (errors[:, None] @ given @ errors[..., None]).ravel()
        np.testing.assert_allclose((residuals(information=put(given)) ** 2).sum(1), squares)


@pytest.mark.parametrize(
    ("camera", "focal_lengths", "coefficients"),
    [
        *(("simple_pinhole", 1, 0), ("pinhole", 2, 0), ("simple_radial", 1, 1), ("radial", 1, 2)),
        *(("opencv", 2, 4), ("full_opencv", 2, 8), ("simple_fisheye", 1, 0), ("fisheye", 2, 0)),
        *(("simple_radial_fisheye", 1, 1), ("radial_fisheye", 1, 2), ("opencv_fisheye", 2, 4)),
        *(("thin_prism_fisheye", 2, 8), ("rad_tan_thin_prism_fisheye", 2, 12)),
    ],
)
@pytest.mark.parametrize("on_rig", [False, True])
def test_each_of_colmaps_cameras_projects_by_its_name(
    camera: str, focal_lengths: int, coefficients: int, on_rig: bool
) -> None:
    rng = np.random.default_rng(0)
    poses, mount, pixels = random_poses(5, 7, rng), random_poses(1, 7, rng), rng.random((5, 2))
    local = np.hstack([rng.uniform(-1, 1, (5, 2)), np.full((5, 1), 2), np.ones((5, 1))])
    to_camera = matrices(mount) @ matrices(poses) if on_rig else matrices(poses)
    points = np.linalg.solve(to_camera, local[..., None])[:, :3, 0]
    # Every distortion starts with radial coefficients.
    focal, radial = [500, 600][:focal_lengths], [0.1, 0.05][:coefficients]
    intrinsics = np.array([*focal, 320, 240, *radial, *[0] * (coefficients - len(radial))], float)
    p = local[:, :2] / 2
    radius = np.linalg.norm(p, axis=1, keepdims=True)
    p *= np.arctan(radius) / radius if "fisheye" in camera else 1
    p *= np.polyval([*radial[::-1], 1], (p**2).sum(1, keepdims=True))

    problem = occator.Problem()
    arrays = [(poses, "se3"), (points, None), (intrinsics, None), (mount, "se3")][: 3 + on_rig]
    arguments = [problem.add_parameters(*array) for array in arrays]
    batch = problem.add_residuals(f"colmap_{'rig_' * on_rig}{camera}", *arguments, data=pixels)
    np.testing.assert_allclose(batch.evaluate(), p * focal + [320, 240] - pixels)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"poses": np.ones((8, 6))}, ValueError, r"poses has shape \(8, 6\); expected"),
        ({"edges": np.zeros((2, 16), int)}, ValueError, r"edges has shape \(2, 16\)"),
        ({"edges": np.zeros((16, 2))}, TypeError, "edges has dtype float64"),
        ({"edges": np.full((16, 2), [0, 8])}, ValueError, "8"),
        ({"measurements": np.ones((16, 7))}, ValueError, r"\(16, 7\); expected \(16, 3\)"),
        ({"information": np.ones((16, 6))}, ValueError, r"expected \(3, 3\) or \(16, 3, 3\)"),
        ({"information": np.diag([1, -1, 1])}, ValueError, "entry 0 is not positive semidefinite"),
        ({"information": np.tri(3)}, ValueError, "entry 0 is not symmetric"),
        ({"information": np.diag([1, np.inf, 1])}, ValueError, "entry 0 is not finite"),
        ({"sqrt_information": np.eye(3)}, TypeError, "not both"),
        ({"constant_poses": [8]}, IndexError, "blocks has 8, but there are 8"),
        ({"tolerance": 1}, TypeError, "tolerance"),
    ],
)
def test_names_what_is_wrong_with_a_graph(change: Any, error: Any, message: str) -> None:
    graph = random_graph(3)
    with pytest.raises(error, match=message):
        occator.optimize_pose_graph(**(vars(graph) | change))
    np.testing.assert_array_equal(graph.poses, random_graph(3).poses)
