"""Finds a fisheye camera's intrinsics and poses from views of a board, with a model in PyTorch."""

import torch

import occator


def project(intrinsics: torch.Tensor, pose: torch.Tensor, corner: torch.Tensor) -> torch.Tensor:
    """The pixel of one corner. The pose is a translation and a quaternion qx, qy, qz, qw."""
    focal, centre, distortion = intrinsics[0], intrinsics[1:3], intrinsics[3]
    turn = 2 * torch.linalg.cross(pose[3:6], corner)
    local = corner + pose[6] * turn + torch.linalg.cross(pose[3:6], turn) + pose[:3]
    radius = local[:2].norm()
    angle = torch.atan2(radius, local[2])
    return centre + focal * angle * (1 + distortion * angle**2) * local[:2] / radius


def reprojection_error(
    intrinsics: torch.Tensor, pose: torch.Tensor, corner: torch.Tensor, pixel: torch.Tensor
) -> torch.Tensor:
    return project(intrinsics, pose, corner) - pixel


def main(device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the intrinsics that were found, and the true ones."""
    torch.manual_seed(0)
    truth = torch.tensor([400, 640, 480, -0.05], dtype=torch.float64, device=device)
    facing = truth.new_tensor([0.01, 0.01, 0.8, 0, 0, 0, 1]).repeat(12, 1)
    true_poses = facing + 0.15 * torch.randn_like(facing)
    true_poses[:, 3:] /= true_poses[:, 3:].norm(dim=1, keepdim=True)
    ticks = torch.linspace(-0.7, 0.7, 8).to(truth)
    board = torch.cartesian_prod(ticks, ticks, truth.new_zeros(1))

    views = torch.arange(len(facing), device=device).repeat_interleave(len(board))
    corners = board.repeat(len(facing), 1)
    pixels = torch.vmap(project, (None, 0, 0))(truth, true_poses[views], corners)
    pixels += 0.2 * torch.randn_like(pixels)
    pixels[::50] += 30

    intrinsics = truth.new_tensor([300, 600, 500, 0])
    problem = occator.Problem()
    problem.add_residuals(
        reprojection_error,
        problem.add_parameters(intrinsics),
        (problem.add_parameters(facing, "se3"), views),
        data=(corners, pixels),
        loss="cauchy",
    )
    summary = problem.solve()
    print(summary.termination, "after", len(summary.iterations) - 1, "steps on", summary.devices)
    return intrinsics, truth


if __name__ == "__main__":
    found, truth = main(torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    print("found", found.tolist(), "for", truth.tolist())
