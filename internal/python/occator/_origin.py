"""Moves the origin of a BAL scene into the scene.

A camera turns about the world's origin. Far from it, as in map coordinates, a small turn takes a
long translation to make up for, along a curve that no linear step follows, so a solve stalls.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occator._buffers import assign, empty_beside, to_numpy
from occator._summaries import SolverSummary

_NUM_SAMPLES = 64
# An origin is far if the scene is this many times its own radius away.
_FAR = 10

Rows = NDArray[np.float64]


def better_origin(points: Any, point_indices: Any) -> Rows | None:
    """The median of some observed points, or None if the present origin is near enough."""
    points = points.reshape(-1, 3)
    indices = to_numpy(point_indices[:: 1 + len(point_indices) // _NUM_SAMPLES]).astype(np.int64)
    sample = to_numpy(points[indices[(indices >= 0) & (indices < len(points))]]).astype(np.float64)
    if len(sample) == 0 or not np.isfinite(sample).all():
        return None
    middle = len(sample) // 2
    centre: Rows = np.sort(sample, axis=0)[middle]
    radius = np.sort(abs(sample - centre).max(axis=1))[middle]
    return centre if abs(centre).max() > _FAR * radius else None


def _cameras_from(origin: Rows, cameras: Rows) -> Rows:
    turns = cameras[:, :3]
    moved = cameras.copy()
    # A camera that observes nothing may hold anything.
    with np.errstate(all="ignore"):
        angles = np.linalg.norm(turns, axis=1, keepdims=True)
        moved[:, 3:6] += (
            np.cos(angles) * origin
            + np.sinc(angles / np.pi) * np.cross(turns, origin)
            + np.sinc(angles / (2 * np.pi)) ** 2 / 2 * (turns @ origin)[:, None] * turns
        )
    return moved


def _points_from(origin: Rows, points: Rows) -> Rows:
    return points - origin


class _MovedCopy:
    """Of an array, on its device. Blocks that a solve leaves alone keep their bits."""

    def __init__(
        self, array: Any, size: int, origin: Rows, seen_from: Callable[[Rows, Rows], Rows]
    ) -> None:
        self._array, self._origin, self._seen_from = array, origin, seen_from
        self._given = to_numpy(array).astype(np.float64).reshape(-1, size)
        self._start = seen_from(origin, self._given)
        self.values = empty_beside(array, self._start.shape, "float64")
        assign(self.values, self._start)

    def store(self) -> None:
        end = to_numpy(self.values)
        is_same = ((end == self._start) | np.isnan(self._start)).all(axis=1, keepdims=True)
        result = np.where(is_same, self._given, self._seen_from(-self._origin, end))
        assign(self._array, result.reshape(tuple(self._array.shape)))


def solve_about(
    origin: Rows, cameras: Any, points: Any, solve: Callable[[Any, Any], SolverSummary]
) -> SolverSummary:
    """Calls solve(cameras, points) in coordinates that have this origin."""
    moved_cameras = _MovedCopy(cameras, 9, origin, _cameras_from)
    moved_points = _MovedCopy(points, 3, origin, _points_from)
    summary = solve(moved_cameras.values, moved_points.values)
    moved_cameras.store()
    moved_points.store()
    return summary
