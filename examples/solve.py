"""Solves a Poisson problem directly, and then a nearby one by conjugate gradients."""

import numpy as np
import scipy.sparse as sp

import occator

path = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(100, 100))
A = sp.kronsum(path, path, format="csr")
b = np.ones(A.shape[0])

factor = occator.cholesky(A)
x = factor.solve(b)
print(factor, "residual", np.linalg.norm(b - A @ x), "log det", factor.logdet())

nearby = A + 1e-3 * sp.identity(A.shape[0])
y, summary = occator.cg(nearby, b, M=factor)
print(summary.iterations, "iterations, relative residual", summary.relative_residual)
