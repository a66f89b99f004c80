"""Matrices for the tests, and solutions from LAPACK."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

import occator


def random_matrix(n: int = 40, seed: int = 0) -> Any:
    """Well conditioned, with an irregular pattern."""
    rng = np.random.default_rng(seed)
    root = sp.csr_matrix(rng.standard_normal((n, n)) * (rng.random((n, n)) < 3 / n))
    return sp.csr_matrix(root @ root.T + sp.identity(n))


def grid(side: int, weight: float = 10.0) -> Any:
    """I + weight L for a square grid."""
    path = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    return sp.csr_matrix(sp.identity(side * side) + weight * sp.kronsum(path, path))


def random_array(*shape: int, dtype: Any = np.float64) -> NDArray[Any]:
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def assert_solves(matrix: Any, b: NDArray[Any], x: NDArray[Any]) -> None:
    expected = np.linalg.solve(matrix.toarray().astype(np.float64), b.astype(np.float64))
    assert x.shape == b.shape
    tolerance = 1e-5 if x.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(x, expected, rtol=0, atol=tolerance * abs(expected).max(initial=0))


def cholespy_solver(matrix: Any, dtype: Any = np.float64, convert: Any = np.asarray) -> Any:
    kind = occator.CholeskySolverF if dtype == np.float32 else occator.CholeskySolverD
    coo = matrix.tocoo()
    arrays = convert(coo.row), convert(coo.col), convert(coo.data)
    return kind(coo.shape[0], *arrays, occator.MatrixType.COO)


def endless_iteration(**options: Any) -> None:
    """Conjugate gradients on a system that would take them hours."""
    n = 200_000
    beam = sp.diags([1.0, -4.0, 6.0 + 1e-14, -4.0, 1.0], [-2, -1, 0, 1, 2], shape=(n, n))
    occator.cg(beam, random_array(n), rtol=1e-14, maxiter=10**12, **options)


def endless_fit(n: int = 3000, **options: Any) -> None:
    """Least squares on a tangled chain of n poses, which takes over a thousand iterations."""
    chain = np.stack([np.arange(n), (np.arange(n) + 1) % n], axis=1)
    endless = {"max_iterations": 10**9, "function_tolerance": 0, "gradient_tolerance": 0}
    occator.optimize_pose_graph(
        100 * random_array(n, 3), chain, random_array(n, 3), **endless | options
    )
