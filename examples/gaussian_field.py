"""Fits a Gaussian field to noisy readings by their likelihood, and maps it with its variance.

The field x on a grid has the precision Q = τ (κ² I + L)², where L is the grid's Laplacian: a Matérn
field whose correlation reaches about √8 / κ cells. Some cells are read, with noise of precision β.
The likelihood of τ, κ and β takes two log-determinants and a solve, and their gradients.
"""

import math

import torch

import occator
import occator.torch

SIDE = 48
CELLS = SIDE * SIDE
TRUTH = {"tau": 2.0, "kappa": 0.3, "beta": 25.0}


class Model:
    def __init__(self, device: torch.device) -> None:
        """Puts I, L and L² on one pattern, so that Q is a combination of their values."""
        cell = torch.arange(CELLS, device=device).reshape(SIDE, SIDE)
        # The grid closes to a torus, so every cell has the same stencil.
        stencils = {(0, 0): (1, 4, 20), (0, 1): (0, -1, -8), (1, 0): (0, -1, -8)}
        stencils |= {(1, 1): (0, 0, 2), (1, -1): (0, 0, 2), (0, 2): (0, 0, 1), (2, 0): (0, 0, 1)}
        rows = cell.flatten().repeat(len(stencils))
        columns = torch.cat([cell.roll(step, (0, 1)).flatten() for step in stencils])
        self.indices = torch.stack([rows.maximum(columns), rows.minimum(columns)])
        weights = torch.tensor(list(stencils.values()), dtype=torch.float64, device=device)
        self.identity, self.laplacian, self.square = weights.repeat_interleave(CELLS, 0).T

    def precision(
        self, tau: torch.Tensor, kappa: torch.Tensor, added: torch.Tensor
    ) -> torch.Tensor:
        """Q, plus a diagonal matrix."""
        values = tau * (kappa**4 * self.identity + 2 * kappa**2 * self.laplacian + self.square)
        values = values + self.identity * added[self.indices[0]]
        return torch.sparse_coo_tensor(self.indices, values, (CELLS, CELLS), check_invariants=True)


def fit(model: Model, seen: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Returns τ, κ and β. `seen` is 1 at the cells that were read, and y is 0 at the others."""
    logarithms = y.new_zeros(3).requires_grad_()
    # Each keeps its analysis through all the steps.
    start = model.precision(y.new_tensor(1), y.new_tensor(1), 0 * y)
    prior, posterior = occator.cholesky(start), occator.cholesky(start)
    optimizer = torch.optim.LBFGS([logarithms], max_iter=40, line_search_fn="strong_wolfe")

    def negative_log_likelihood() -> torch.Tensor:
        optimizer.zero_grad()
        tau, kappa, beta = logarithms.exp()
        prior.refactorize(model.precision(tau, kappa, 0 * y))
        posterior.refactorize(model.precision(tau, kappa, beta * seen))
        mean = posterior.solve(beta * y)
        misfit = beta * y @ (y - mean)
        loss = posterior.logdet() - prior.logdet() - seen.sum() * beta.log() + misfit
        loss = loss / (2 * seen.sum())
        loss.backward()
        return loss

    optimizer.step(negative_log_likelihood)
    return logarithms.detach().exp()


def main(device: torch.device) -> dict[str, float]:
    """Returns the fitted parameters, and the share of cells within two standard deviations."""
    model = Model(device)
    random = torch.Generator().manual_seed(0)
    white, noise, chance = torch.randn(3, CELLS, generator=random, dtype=torch.float64).to(device)
    tau, kappa, _ = white.new_tensor(list(TRUTH.values()))

    # A sample: L⁻ᵀ turns white noise into the field, in the numbering of L.
    prior = occator.cholesky(model.precision(tau, kappa, 0 * white))
    field = torch.empty_like(white)
    field[prior.permutation] = prior.solve_Lt(white)
    seen = (chance > 0).double()
    y = seen * (field + noise / math.sqrt(TRUTH["beta"]))

    tau, kappa, beta = fit(model, seen, y)
    posterior = occator.cholesky(model.precision(tau, kappa, beta * seen))
    mean, deviation = posterior.solve(beta * y), posterior.inverse_diagonal().sqrt()
    covered = ((field - mean).abs() < 2 * deviation).double().mean()
    return {
        "tau": float(tau),
        "kappa": float(kappa),
        "beta": float(beta),
        "covered": float(covered),
    }


if __name__ == "__main__":
    found = main(torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    for name, truth in TRUTH.items():
        print(f"{name}: {found[name]:.3g}, truly {truth:g}")
    print(f"{found['covered']:.1%} of the field is within two standard deviations of the map")
