"""Small least-squares problems, with their residuals in NumPy and their minima from SciPy."""

import dataclasses
from typing import Any

import numpy as np
import scipy.optimize
from scipy.spatial.transform import Rotation


def minimize(residuals: Any, start: Any, **options: Any) -> tuple[Any, float]:
    """The minimum and its cost, for a function of an array of the start's shape."""
    result = scipy.optimize.least_squares(
        lambda x: residuals(x.reshape(start.shape)).ravel(),
        start.ravel(),
        **{"x_scale": "jac", "ftol": 1e-14, "xtol": 1e-14, "gtol": 1e-14} | options,
    )
    return result.x.reshape(start.shape), result.cost


@dataclasses.dataclass
class Scene:
    cameras: Any
    points: Any
    camera_indices: Any
    point_indices: Any
    pixels: Any

    def arrays(self) -> tuple[Any, ...]:
        return self.cameras, self.points, self.camera_indices, self.point_indices, self.pixels

    def residuals(self) -> Any:
        cameras, points = self.cameras[self.camera_indices], self.points[self.point_indices]
        local = Rotation.from_rotvec(cameras[:, :3]).apply(points) + cameras[:, 3:6]
        p = -local[:, :2] / local[:, 2:]
        r2 = (p**2).sum(1, keepdims=True)
        f, k1, k2 = cameras[:, 6:].T[..., None]
        return f * (1 + k1 * r2 + k2 * r2**2) * p - self.pixels

    def cost(self) -> float:
        return float((self.residuals() ** 2).sum() / 2)

    def least_cost(self) -> float:
        def residuals(x: Any) -> Any:
            cameras, points = np.split(x, [self.cameras.size])
            return Scene(
                cameras.reshape(-1, 9), points.reshape(-1, 3), *self.arrays()[2:]
            ).residuals()

        start = np.concatenate([self.cameras.ravel(), self.points.ravel()])
        return minimize(residuals, start, method="lm")[1]


def random_scene(num_cameras: int = 5, num_points: int = 30) -> Scene:
    """Every camera sees every point, from its own side. The start is off, and the pixels noisy."""
    rng = np.random.default_rng(1)
    spread = [0.7, 0.7, 0.7, 0.2, 0.2, 0.2, 10, 0.01, 0.001]
    cameras = rng.normal([0, 0, 0, 0, 0, -4, 500, 0, 0], spread, (num_cameras, 9))
    points = rng.uniform(-1.5, 1.5, (num_points, 3))
    order = rng.permutation(num_cameras * num_points)
    scene = Scene(cameras, points, order // num_points, order % num_points, 0)
    scene.pixels = scene.residuals() + rng.normal(0, 0.3, (len(order), 2))
    cameras[:, :6] += rng.normal(0, 0.01, (num_cameras, 6))
    points += rng.normal(0, 0.02, points.shape)
    return scene


def random_poses(count: int, size: int, rng: Any) -> Any:
    poses = rng.standard_normal((count, size))
    if size == 7:
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    return poses


def random_information(count: int, size: int, rng: Any) -> Any:
    roots = rng.standard_normal((count, size, size))
    return roots @ roots.transpose(0, 2, 1) + np.eye(size)


def matrices(poses: Any) -> Any:
    """Homogeneous, and 4 x 4 for poses in the plane too."""
    result = np.tile(np.eye(4), (len(poses), 1, 1))
    if poses.shape[1] == 3:
        result[:, :3, :3] = Rotation.from_rotvec(poses[:, 2:] * [0, 0, 1]).as_matrix()
        result[:, :2, 3] = poses[:, :2]
    else:
        result[:, :3, :3] = Rotation.from_quat(poses[:, 3:]).as_matrix()
        result[:, :3, 3] = poses[:, :3]
    return result


def poses_of(matrices: Any, size: int) -> Any:
    rotations = Rotation.from_matrix(matrices[:, :3, :3])
    if size == 3:
        return np.hstack([matrices[:, :2, 3], rotations.as_rotvec()[:, 2:]])
    return np.hstack([matrices[:, :3, 3], rotations.as_quat(canonical=True)])


def pose_errors(measurements: Any, predictions: Any) -> Any:
    """g2o's, for predictions that are matrices."""
    error = np.linalg.solve(matrices(measurements), predictions)
    return poses_of(error, measurements.shape[1])[:, :6]


@dataclasses.dataclass
class Graph:
    poses: Any
    edges: Any
    measurements: Any
    information: Any

    def arrays(self) -> tuple[Any, ...]:
        return self.poses, self.edges, self.measurements, self.information

    def residuals(self, poses: Any) -> Any:
        relative = np.linalg.solve(*(matrices(poses[ends]) for ends in self.edges.T))
        errors = pose_errors(self.measurements, relative)
        return np.einsum("kji,kj->ki", np.linalg.cholesky(self.information), errors)

    def minimum(self) -> tuple[Any, float]:
        """With the first pose constant."""
        first = self.poses[:1]
        rest, cost = minimize(lambda x: self.residuals(np.vstack([first, x])), self.poses[1:])
        return np.vstack([first, rest]), cost


def random_graph(size: int, count: int = 8) -> Graph:
    rng = np.random.default_rng(size)
    poses = random_poses(count, size, rng)
    edges = np.array([(i, (i + step) % count) for step in (1, 3) for i in range(count)])
    relative = np.linalg.solve(matrices(poses[edges[:, 0]]), matrices(poses[edges[:, 1]]))
    measurements = poses_of(relative, size) + rng.normal(0, 0.02, (len(edges), size))
    # The noise also takes the quaternions off unit length.
    poses += rng.normal(0, 0.05, poses.shape)
    return Graph(poses, edges, measurements, random_information(len(edges), min(size, 6), rng))
