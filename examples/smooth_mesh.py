"""Smooths a mesh with (I + λL), and fits one through that solve, as inverse rendering does.

The mesh is a torus. The fit sees only a few of its vertices, as a renderer's gradients do, and
optimizes u = (I + λL) x in place of the positions x, so that each step moves their neighbours too.
"""

import math

import torch

import occator
import occator.torch

RINGS, SEGMENTS = 96, 48


def torus(thickness: float, device: torch.device) -> torch.Tensor:
    around, across = torch.meshgrid(
        torch.arange(RINGS, device=device) * (2 * math.pi / RINGS),
        torch.arange(SEGMENTS, device=device) * (2 * math.pi / SEGMENTS),
        indexing="ij",
    )
    radius = 1 + thickness * across.cos()
    points = [radius * around.cos(), radius * around.sin(), thickness * across.sin()]
    return torch.stack(points, dim=2).reshape(-1, 3)


def system_matrix(weight: float, device: torch.device) -> torch.Tensor:
    """I + weight L, for the uniform Laplacian L of the torus's triangles."""
    ids = torch.arange(RINGS * SEGMENTS, device=device).reshape(RINGS, SEGMENTS)
    steps = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1)]
    n = ids.numel()
    rows = ids.flatten().repeat(len(steps))
    columns = torch.cat([ids.roll(step, (0, 1)).flatten() for step in steps])
    values = torch.where(rows == columns, 1 + 6 * weight, -weight)
    indices = torch.stack([rows, columns])
    return torch.sparse_coo_tensor(indices, values, (n, n), check_invariants=True)


def fit(weight: float, start: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    matrix = system_matrix(weight, start.device)
    seen = torch.randperm(len(start), device=start.device)[: len(start) // 10]

    factor = occator.cholesky(matrix)
    u = (matrix @ start).requires_grad_()
    for _ in range(100):
        x = occator.torch.solve(factor, u)
        loss = (x[seen] - target[seen]).square().sum() / 2
        (gradient,) = torch.autograd.grad(loss, u)
        u = u - gradient
    return x.detach()


def main(device: torch.device) -> dict[str, float]:
    """Returns the mean distance of each mesh's vertices from the true ones."""
    torch.manual_seed(0)
    target = torus(0.4, device)
    noisy = target + 0.03 * torch.randn_like(target)
    meshes = {
        "noisy": noisy,
        "smoothed": occator.cholesky(system_matrix(1.0, device)).solve(noisy),
        "fitted directly": fit(0.0, torus(0.2, device), target),
        "fitted through the solve": fit(5.0, torus(0.2, device), target),
    }
    return {name: float((x - target).norm(dim=1).mean()) for name, x in meshes.items()}


if __name__ == "__main__":
    for name, error in main(torch.device("cuda" if torch.cuda.is_available() else "cpu")).items():
        print(f"{name}: {error:.4f} from the true surface")
