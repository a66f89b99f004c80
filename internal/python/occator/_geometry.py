"""A bundle adjustment and a pose graph, each in one call."""

from typing import Any

from occator._buffers import read_array, require_shape
from occator._problem import Problem
from occator._residuals import Loss
from occator._summaries import SolverSummary


def bundle_adjust(
    cameras: Any,
    points: Any,
    camera_indices: Any,
    point_indices: Any,
    pixels: Any,
    *,
    refine_intrinsics: bool = True,
    constant_cameras: Any = (),
    constant_points: Any = (),
    weights: Any = None,
    loss: Loss | None = None,
    loss_scale: float = 1.0,
    **options: Any,
) -> SolverSummary:
    """Refines cameras and points in place, with the model of "Bundle Adjustment in the Large".

    Args:
        cameras: Rows of an angle-axis rotation R, a translation t, a focal length f, and radial
            distortion k1 and k2. With P = R point + t and p = -(P.x, P.y) / P.z, a camera sees a
            point at f (1 + k1 |p|² + k2 |p|⁴) p.
        points: Rows of x, y and z.
        camera_indices: The camera of each observation.
        point_indices: Its point.
        pixels: Its row of two coordinates, from the image's centre.
        refine_intrinsics: Whether f, k1 and k2 may change.
        constant_cameras: The indices or the mask of those that must not change.
        constant_points: Likewise.
        weights: See `Residuals.set_weights`.
        loss: See `Residuals.set_loss`.
        loss_scale: Its scale, in pixels.
        options: Those of `Problem.solve`.
    """
    problem = Problem()
    camera_blocks, point_blocks = problem.add_parameters(cameras), problem.add_parameters(points)
    problem.add_residuals(
        "bal",
        (camera_blocks, camera_indices),
        (point_blocks, point_indices),
        data=read_array(pixels, "pixels"),
        weights=weights,
        loss=loss,
        loss_scale=loss_scale,
    )
    camera_blocks.set_constant(constant_cameras)
    point_blocks.set_constant(constant_points)
    if not refine_intrinsics:
        camera_blocks.hold_coordinates([6, 7, 8])
    return problem.solve(**options)


def optimize_pose_graph(
    poses: Any,
    edges: Any,
    measurements: Any,
    information: Any = None,
    *,
    sqrt_information: Any = None,
    constant_poses: Any = (0,),
    weights: Any = None,
    loss: Loss | None = None,
    loss_scale: float = 1.0,
    **options: Any,
) -> SolverSummary:
    """Refines poses in place, with the cost of g2o's EDGE_SE2 or EDGE_SE3:QUAT.

    Args:
        poses: Rows of x, y and an angle, or of x, y, z, qx, qy, qz and qw. A pose maps its own
            frame to the world's.
        edges: Rows of two indices, i and j.
        measurements: For each edge, pose j in the frame of pose i.
        information: The 3 x 3 or 6 x 6 inverse covariance of all edges, or of each. The error is
            the translation, and then the angle or qx, qy and qz. The default is the identity.
        sqrt_information: In its place, a W with WᵀW = information, which saves time.
        constant_poses: The indices or the mask of those that must not change.
        weights: See `Residuals.set_weights`.
        loss: See `Residuals.set_loss`.
        loss_scale: Its scale.
        options: Those of `Problem.solve`.
    """
    shape = tuple(read_array(poses, "poses").shape)
    if len(shape) != 2 or shape[1] not in (3, 7):
        raise ValueError(f"poses has shape {shape}; expected (count, 3) or (count, 7)")
    edges = read_array(edges, "edges", ("int", "uint"))
    require_shape(edges, "edges", (*edges.shape[:1], 2))
    problem = Problem()
    blocks = problem.add_parameters(poses, "se2" if shape[1] == 3 else "se3")
    problem.add_residuals(
        "se2_edge" if shape[1] == 3 else "se3_edge",
        (blocks, edges[:, 0]),
        (blocks, edges[:, 1]),
        data=read_array(measurements, "measurements"),
        information=information,
        sqrt_information=sqrt_information,
        weights=weights,
        loss=loss,
        loss_scale=loss_scale,
    )
    blocks.set_constant(constant_poses)
    return problem.solve(**options)
