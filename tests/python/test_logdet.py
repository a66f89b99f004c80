"""The derivatives of the log-determinant and of solves with L."""

import pathlib
import runpy

import numpy as np
import pytest
import scipy.sparse as sp

import occator
from systems import random_array, random_matrix
from test_torch import TRANSFORMS, A, N, leaf, with_values

torch = pytest.importorskip("torch")
logdet = occator.torch.logdet
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


@pytest.mark.parametrize(
    "matrix", [A.tocoo(), A, sp.tril(A, format="coo"), sp.triu(A, format="csr")]
)
def test_passes_gradcheck(matrix, device):
    values = leaf(matrix.data, device)
    assert torch.autograd.gradcheck(
        lambda values: logdet(with_values(matrix, values), symmetrize=True), values
    )
    coo = matrix.tocoo()
    indices = torch.tensor(np.stack([coo.row, coo.col]), device=device)

    def of_pair(values):
        return logdet((indices, values), symmetrize=True)

    assert torch.autograd.gradcheck(of_pair, values, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(of_pair, values, nondet_tol=1e-13)


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "repeats", "values"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_factor_has_the_gradient_of_the_dense_matrix(form, dtype, device):
    matrix = random_matrix(30)
    scales = leaf(1 + random_array(30) ** 2 / 4, device)
    dense = (scales[:, None] * torch.tensor(matrix.toarray(), device=device) * scales).to(dtype)
    b = dense.new_ones(30)
    if form == "values":
        factor = occator.cholesky(matrix.tocoo(), device, dtype=dtype)
        factor.refactorize(dense[matrix.tocoo().row, matrix.tocoo().col])
    elif form == "repeats":
        indices = dense.nonzero().T
        indices = torch.cat([indices.flip(1), indices], 1)
        factor = occator.cholesky(torch.sparse_coo_tensor(indices, dense[tuple(indices)] / 2))
    else:
        factor = occator.cholesky(dense.to_sparse(layout=getattr(torch, f"sparse_{form}")))
    found = factor.logdet() ** 2 + factor.solve(b).sum()
    expected = dense.logdet() ** 2 + torch.linalg.solve(dense, b).sum()
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(each, scales, retain_graph=True) for each in (found, expected))
    torch.testing.assert_close(*gradients, rtol=1e-4 if dtype is torch.float32 else 1e-10, atol=0)
    with torch.no_grad():
        assert isinstance(factor.logdet(), float)
        torch.testing.assert_close(logdet(factor), dense.logdet(), check_device=form != "values")


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transforms_agree_with_the_dense_logdet(transform, device):
    lower = sp.tril(A)
    indices = torch.tensor(np.stack([lower.row, lower.col]), device=device)
    values, dense, shifts = (
        torch.tensor(array, device=device)
        for array in (lower.data, A.toarray(), np.linspace(1, 2, N))
    )
    i, j = indices
    run = TRANSFORMS[transform]
    torch.testing.assert_close(
        run(lambda s: logdet((indices, values + (i == j) * s[i])) ** 2, shifts),
        run(lambda s: torch.linalg.cholesky(dense + s.diag()).diag().log().sum() ** 2 * 4, shifts),
    )


def test_the_gradient_is_accurate_on_an_ill_conditioned_matrix(device):
    # For (2, -1) second differences D, the inverse of D² is known exactly.
    n = 200
    k = np.arange(1, n + 1)
    green = np.minimum.outer(k, k) * (n + 1 - np.maximum.outer(k, k)) / (n + 1)
    second = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n))
    matrix = (second @ second).tocoo()
    values = leaf(matrix.data, device)
    logdet((torch.tensor(np.stack([matrix.row, matrix.col]), device=device), values)).backward()
    np.testing.assert_allclose(values.grad.cpu(), (green @ green)[matrix.row, matrix.col], 1e-7)


def test_a_factor_of_a_sparse_leaf_serves_many_backward_passes():
    matrix = torch.tensor(A.toarray()).to_sparse_csr().requires_grad_()
    factor, expected = occator.cholesky(matrix), np.linalg.inv(A.toarray()) * (A.toarray() != 0)
    for _ in range(2):
        (gradient,) = torch.autograd.grad(factor.logdet() + factor.logdet(), matrix)
        np.testing.assert_allclose(gradient.to_dense(), 2 * expected)


@pytest.mark.parametrize("form", ["repeats", "csr", "pair", "batch", "pair of a batch"])
def test_a_factor_that_a_call_refactorized_differentiates_in_that_matrix(form, device):
    scales = leaf(1 + random_array(N) ** 2, device)
    dense = scales[:, None] * torch.tensor(A.toarray(), device=device) * scales
    b, indices = dense.new_ones(N), dense.nonzero().T.flip(1)
    values, factor = dense[tuple(indices)], occator.cholesky(A, device)
    if "batch" in form:
        b, factor = b[None], occator.cholesky_batch([A], devices=device)
    matrix = {
        "repeats": lambda: torch.sparse_coo_tensor(indices.repeat(1, 2), values.repeat(2) / 2),
        "csr": dense.to_sparse_csr,
        "pair": lambda: (indices, values),
        "batch": lambda: [dense.to_sparse()],
        "pair of a batch": lambda: (indices, values[None]),
    }[form]()
    x = occator.torch.solve(matrix, b, factor=factor, symmetrize=True)
    found = factor.logdet().sum() + factor.solve(x).sum()
    expected = dense.logdet() + (dense @ dense).inverse().sum()
    gradients = (torch.autograd.grad(each, scales, retain_graph=True) for each in (found, expected))
    torch.testing.assert_close(*gradients)


@pytest.mark.filterwarnings("ignore:.*member")
@pytest.mark.parametrize("check_factor", [True, False])
def test_singular_members_leave_the_gradient_of_the_others(check_factor, device):
    path = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(8, 8)).tolil()
    path[0, 0] = path[-1, -1] = 1
    singular = sp.kronsum(path, path, format="csr").tocoo()
    i, j = singular.row, singular.col
    multiples = np.linspace(0.3, 2, 20)[:, None] * singular.data
    values = leaf(np.vstack([singular.data + (i == j), multiples]), device)
    batch = occator.cholesky_batch(singular, values, check_factor=check_factor)
    batch.logdet()[0].backward()
    expected = np.linalg.inv(singular.toarray() + np.eye(64))[i, j]
    np.testing.assert_allclose(values.grad[0].cpu(), expected)
    assert (values.grad[1:] == 0).all()


def test_backward_fails_after_a_refactorization():
    factor = occator.cholesky(with_values(A, leaf(A.data, "cpu")))
    stale = factor.logdet()
    factor.refactorize(A)
    with pytest.raises(RuntimeError, match="refactorized"):
        stale.backward()


def test_solves_with_l_have_a_derivative_in_b_alone(device):
    factor, b = occator.cholesky(A, device), leaf(random_array(N, 2), device)
    for solve in (factor.solve_L, factor.solve_Lt):
        assert torch.autograd.gradcheck(solve, b, check_forward_ad=True)
        torch.testing.assert_close(torch.func.vmap(solve, 1, 1)(b), solve(b))
    matrix = with_values(A, leaf(A.data, device))
    factor.refactorize(matrix)
    calls = factor.L, factor.inverse_diagonal, factor.selected_inverse, lambda: factor.solve_L(b)
    for call in calls:
        with pytest.raises(RuntimeError, match="A has a derivative"):
            call()
        with torch.no_grad():
            call()
    with pytest.raises(RuntimeError, match="no derivative"):
        occator.schur_complement(matrix, [0])


def test_the_example_finds_the_parameters_of_its_field(device):
    example = runpy.run_path(str(pathlib.Path(__file__).parents[2] / "examples/gaussian_field.py"))
    found = example["main"](torch.device(device))
    for name, truth in example["TRUTH"].items():
        assert found[name] == pytest.approx(truth, rel=0.3)
    assert 0.93 < found["covered"] < 0.975
