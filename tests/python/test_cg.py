"""occator.cg, beside SciPy's."""

from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg

import occator
from systems import grid, random_array

SCALES = sp.diags(np.linspace(1, 10, 400))
A = sp.csr_matrix(SCALES @ grid(20) @ SCALES)
B = random_array(400)


def residual(x: Any) -> float:
    return float(np.linalg.norm(B - A @ x) / np.linalg.norm(B))


@pytest.mark.parametrize("jacobi", [False, True])
def test_takes_as_many_iterations_as_scipy(jacobi: bool, device: Any) -> None:
    iterates: list[Any] = []
    inverse = sp.diags(1 / A.diagonal()) if jacobi else None
    scipy.sparse.linalg.cg(A, B, rtol=1e-8, M=inverse, callback=iterates.append)
    x, summary = occator.cg(sp.tril(A), B, M="jacobi" if jacobi else None, device=device)
    assert summary.iterations == pytest.approx(len(iterates), rel=0.03)
    assert summary.device == device
    assert summary.relative_residual == pytest.approx(residual(x), rel=1e-3)
    assert residual(x) <= 1e-8


def test_better_preconditioners_take_fewer_iterations(device: Any) -> None:
    factors = [occator.cholesky(A, device, dtype=dtype) for dtype in ("f8", "f4")]
    choices: list[Any] = [*factors, "ic0", "jacobi", None]
    results = [occator.cg(A, B, rtol=1e-12, M=M, device=device) for M in choices]
    iterations = [summary.iterations for _, summary in results]
    assert iterations[0] == 1
    assert iterations == sorted(set(iterations))
    assert max(residual(x) for x, _ in results) < 1.1e-12


def test_iterates_in_the_precision_of_b(device: Any) -> None:
    preconditioners: list[Any] = ["ic0", occator.cholesky(A, device)]
    for M in preconditioners:
        x, _ = occator.cg(A, B.astype("f4"), M=M, device=device)
        assert x.dtype == np.float32
        assert residual(x) < 2e-5


def test_starts_from_a_strided_guess_and_leaves_it_alone(device: Any) -> None:
    exact = np.linalg.solve(A.toarray(), B)
    columns = np.stack([B, exact], axis=1)
    x, summary = occator.cg(A, columns[:, 0], columns[:, 1], device=device)
    assert summary.iterations == 0
    np.testing.assert_array_equal(x, exact)
    guess = np.ones(400)
    assert residual(occator.cg(A, B, guess, device=device)[0]) <= 1e-8
    assert (guess == 1).all()


@pytest.mark.parametrize(
    "b", [np.arange(400), np.arange(400) > 7, B[:, None], list(B), sp.coo_matrix(B).T.todense()]
)
def test_takes_each_b_that_scipy_takes(b: Any, device: Any) -> None:
    expected, _ = scipy.sparse.linalg.cg(A, b, rtol=1e-13)
    for x0 in (None, np.ones((400, 1), int), np.ones(400, "f4")):
        x, _ = occator.cg(A, b, x0, rtol=1e-13, device=device)
        np.testing.assert_allclose(x, expected, atol=1e-11, strict=True)


def test_compares_the_triangles_in_the_precision_of_the_matrix(device: Any) -> None:
    root = random_array(60, 30, dtype="f4")
    normal = sp.csr_matrix(root.T @ (np.linspace(1, 2, 60, dtype="f4")[:, None] * root))
    assert (normal != normal.T).nnz > 0
    x, _ = occator.cg(normal, B[:30], rtol=1e-12, device=device)
    assert x.dtype == np.float64
    np.testing.assert_allclose(normal @ x, B[:30], atol=1e-5)
    symmetric = A.astype("f4")
    x, _ = occator.cg(symmetric, B, rtol=1e-13, device=device)
    np.testing.assert_allclose(symmetric @ x, B, atol=1e-11)


def test_calls_back_with_the_residuals_that_it_records(device: Any) -> None:
    calls = []
    _, summary = occator.cg(
        A, B, device=device, callback=lambda *call: calls.append(call), record_residuals=True
    )
    assert summary.residual_history[0] == pytest.approx(np.linalg.norm(B))
    assert calls == list(enumerate(summary.residual_history))[1:]
    assert len(calls) == summary.iterations


def test_a_callback_stops_it_by_returning_false_or_raising(device: Any) -> None:
    with pytest.raises(occator.NotConvergedError, match="callback after 3 iterations"):
        occator.cg(A, B, device=device, callback=lambda iteration, _: np.int64(iteration) < 3)
    with pytest.raises(ZeroDivisionError):
        occator.cg(A, B, device=device, callback=lambda iteration, _: 1 / (iteration - 3))


def test_passes_the_preconditioners_their_options(device: Any) -> None:
    def iterations(matrix: Any, **options: Any) -> int:
        return occator.cg(matrix, B, device=device, **options)[1].iterations

    blocks = sp.block_diag([grid(2, weight) for weight in range(1, 101)])
    assert iterations(blocks, M="jacobi", block_size=4) == 1 < iterations(blocks, M="jacobi")
    natural = iterations(A, M="ic0", ordering="natural", block_size=1)
    assert natural < iterations(A, M="ic0", ordering="multicolor", block_size=1)
    kershaw = sp.csr_matrix([[3, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]])
    assert occator.cg(kershaw, B[:4], M="ic0", block_size=1)[1].shift > 0


def test_raises_with_the_last_iterate_if_it_does_not_converge() -> None:
    with pytest.raises(occator.NotConvergedError, match="after 5 iterations") as caught:
        occator.cg(A, B, maxiter=5)
    assert caught.value.summary.iterations == 5
    np.testing.assert_allclose(caught.value.x, scipy.sparse.linalg.cg(A, B, maxiter=5)[0])


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"A": -A}, np.linalg.LinAlgError, "not positive definite"),
        ({"b": B[:9]}, ValueError, r"b has shape \(9,\); expected \(400,\)"),
        ({"b": np.ones((400, 2))}, ValueError, r"b has shape \(400, 2\); expected \(400,\)"),
        ({"b": B * 1j}, TypeError, "b has dtype complex128; expected float64 or float32"),
        ({"x0": B * 1j}, TypeError, "x0 has dtype complex128"),
        ({"A": (A + 0.01 * sp.triu(A, 1)).astype("f4")}, ValueError, "not symmetric"),
        ({"block_size": 2}, ValueError, "block_size is for"),
        ({"M": "jacobi", "ordering": "natural"}, ValueError, "ordering is for"),
        ({"M": "ic0", "ordering": "amd"}, ValueError, "ordering is 'amd'; expected 'auto' or"),
        ({"M": "ilu"}, ValueError, "M is 'ilu'; expected"),
        ({"M": occator.cholesky(grid(2))}, ValueError, "4 x 4 and the operator is 400 x 400"),
        ({"M": occator.cholesky(A, "cpu"), "device": 0}, ValueError, "expected cpu, where M is"),
        ({"rtol": -1}, ValueError, "tolerance"),
    ],
)
def test_names_what_is_wrong(change: Any, error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        occator.cg(**({"A": A, "b": B} | change))
