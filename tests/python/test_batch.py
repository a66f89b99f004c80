"""Batches, against a dense solve of each member."""

import copy
import warnings

import numpy as np
import pytest
import scipy.sparse as sp

import occator
from conftest import sparse_like
from systems import random_array, random_matrix

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

COUNT, N = 5, 6
A = random_matrix(N).sorted_indices()
MEMBERS = [(A + m * sp.identity(N)).tocsr().sorted_indices() for m in range(COUNT)]
DENSE = np.stack([each.toarray() for each in MEMBERS])
VALUES = np.stack([each.data for each in MEMBERS])


def expected(b, dense=DENSE):
    return np.linalg.solve(dense, b.reshape(len(b), N, -1)).reshape(b.shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize("factorizer", ["auto", "multifrontal"])
def test_solves_each_member(mutable_arrays, dtype, as_list, factorizer):
    put, get = mutable_arrays.put, mutable_arrays.get
    given = [[sparse_like(mutable_arrays, each.astype(dtype)) for each in MEMBERS]]
    given = given if as_list else [A, put(VALUES.astype(dtype))]
    batch = occator.cholesky_batch(*given, devices=mutable_arrays.device, factorizer=factorizer)
    assert batch.shape == (COUNT, N, N) and batch.summary.interleaved == (factorizer == "auto")
    tolerance = {"rtol": 0, "atol": 1e-5 if dtype == np.float32 else 1e-13}
    np.testing.assert_allclose(get(batch.logdet()), np.linalg.slogdet(DENSE)[1], **tolerance)
    for b in (random_array(COUNT, N, dtype=dtype), random_array(3, N, COUNT, dtype=dtype).T):
        np.testing.assert_allclose(get(batch.solve(put(b))), expected(b), **tolerance)
    twin = copy.copy(batch)
    batch.refactorize(put(2 * VALUES[:2]))
    np.testing.assert_allclose(get(batch.solve(put(b[:2]))), expected(b)[:2] / 2, **tolerance)
    np.testing.assert_allclose(get(twin.solve(put(b))), expected(b), **tolerance)


def test_names_the_members_that_fail_and_solves_the_others(device):
    values, b = VALUES.copy(), random_array(COUNT, N)
    values[1] *= -1
    values[3, 0] = np.nan
    with pytest.warns(occator.FailedMemberWarning, match="member 1 .*member 3 failed too"):
        batch = occator.cholesky_batch(A, values, devices=device)
    failures = batch.summary.failures
    assert "not positive definite" in failures[1] and "NaN" in failures[3] and len(failures) == 2
    x = batch.solve(b)
    assert np.isnan(x[[1, 3]]).all() and np.isnan(batch.logdet()[[1, 3]]).all()
    np.testing.assert_allclose(x[::2], expected(b)[::2])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        batch.refactorize(VALUES)
    np.testing.assert_allclose(batch.solve(b), expected(b))


def test_an_entry_that_a_member_lacks_is_a_zero():
    members, b = [sp.identity(N), A, MEMBERS[2].tocsc()], random_array(3, N)
    batch = occator.cholesky_batch(members)
    np.testing.assert_allclose(batch.solve(b), expected(b, np.stack([np.eye(N), *DENSE[:3:2]])))
    with pytest.raises(TypeError, match="no common order"):
        batch.refactorize(VALUES[:3])
    unrelated = [sp.diags([1.0], [-k], shape=(900, 900)) for k in range(9)]
    with pytest.raises(ValueError, match="do not have one pattern"):
        occator.cholesky_batch(unrelated)


def test_names_what_is_wrong_with_its_arguments():
    batch = occator.cholesky_batch(A, VALUES)
    with pytest.raises(ValueError, match=r"b has shape \(6,\); expected \(5, 6\)"):
        batch.solve(np.ones(N))
    with pytest.raises(TypeError, match="b has dtype float32"):
        batch.solve(np.ones((COUNT, N), np.float32))
    with pytest.raises(ValueError, match="values has shape"):
        batch.refactorize(VALUES[:, 1:])
    with pytest.raises(ValueError, match="member 1 has shape"):
        occator.cholesky_batch([A, sp.identity(3)])
    with pytest.raises(TypeError, match="complex128"):
        occator.cholesky_batch([A * 1j, A])
    with pytest.raises(TypeError, match="no batch"):
        occator.cholesky_batch(A)
    assert occator.cholesky_batch(A, VALUES[:0]).solve(np.ones((0, N))).shape == (0, N)


def pair(torch, device, matrix=A):
    return torch.tensor(np.stack(matrix.nonzero()), device=device)


@pytest.mark.parametrize("shape", [(COUNT, N), (COUNT, N, 2)])
def test_a_leading_dimension_passes_gradcheck(torch, device, shape):
    indices = pair(torch, device)
    inputs = [
        torch.tensor(each[:2], device=device, requires_grad=True)
        for each in (VALUES, random_array(*shape))
    ]
    factor = occator.cholesky_batch(A, VALUES[:2], devices=device)

    def solve(values, b):
        return occator.torch.solve((indices, values), b, symmetrize=True)

    def logdet(values):
        return occator.torch.logdet((indices, values), symmetrize=True)

    options = {"nondet_tol": 1e-13, "fast_mode": True}
    for function, given in ((solve, inputs), (logdet, inputs[:1]), (factor.solve, inputs[1:])):
        assert torch.autograd.gradcheck(function, given, check_forward_ad=True, **options)
        assert torch.autograd.gradgradcheck(function, given, **options)


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "list", "pair", "values", "factor="])
def test_every_form_of_a_batch_has_the_dense_gradient(torch, device, form):
    dense, indices = torch.tensor(DENSE, device=device), pair(torch, device)
    b = torch.tensor(random_array(COUNT, N), device=device, requires_grad=True)
    scales = torch.tensor(1 + random_array(COUNT, N) ** 2, device=device, requires_grad=True)

    def loss(form):
        matrices = scales[:, :, None] * dense * scales[:, None, :]
        values = matrices[:, indices[0], indices[1]]
        if form == "dense":
            x, logdet = torch.linalg.solve(matrices, b[..., None]), matrices.logdet()
        elif form == "pair":
            x = occator.torch.solve((indices, values), b)
            logdet = occator.torch.logdet((indices, values))
        elif form == "factor=":
            factors = [occator.cholesky_batch(MEMBERS, devices=device) for _ in range(2)]
            x = occator.torch.solve(matrices.to_sparse(), b, factor=factors[0])
            logdet = occator.torch.logdet(matrices.to_sparse(), factor=factors[1])
        else:
            if form in ("csr", "csc"):
                parts = (
                    torch.tensor(v, device=device).repeat(COUNT, 1) for v in (A.indptr, A.indices)
                )
                given = [getattr(torch, f"sparse_{form}_tensor")(*parts, values, dense.shape)]
            elif form == "list":
                given = [[each.to_sparse() for each in matrices]]
            else:
                given = [A, values] if form == "values" else [matrices.to_sparse()]
            batch = occator.cholesky_batch(*given)
            x, logdet = batch.solve(b), batch.logdet()
        total = (x**3).sum() + (logdet**2).sum()
        return total, *torch.autograd.grad(total, (scales, b))

    torch.testing.assert_close(loss(form), loss("dense"))


def test_a_failed_member_leaves_the_gradient_of_the_others(torch, device):
    indices, b = pair(torch, device), torch.tensor(random_array(COUNT, N), device=device)
    values = torch.tensor(VALUES, device=device)
    values[2] *= -1

    def gradient(members):
        shared = b.new_tensor(2.0).requires_grad_()
        matrix = indices, shared * values[members]
        x = occator.torch.solve(matrix, shared * b[members] + 1)
        logdet = occator.torch.logdet(matrix)
        assert x.isnan().all(1).tolist() == logdet.isnan().tolist() == [m == 2 for m in members]
        return torch.autograd.grad(x.square().sum() + logdet.square().sum(), shared)

    with pytest.warns(occator.FailedMemberWarning, match="member 2"):
        found = gradient([0, 1, 2, 3, 4])
    torch.testing.assert_close(found, gradient([0, 1, 3, 4]))


@pytest.mark.parametrize("transform", ["jacrev", "jacfwd", "hessian", "vmap"])
def test_transforms_take_a_batch(torch, transform):
    indices, values, dense = pair(torch, "cpu"), torch.tensor(VALUES), torch.tensor(DENSE)
    b = torch.tensor(random_array(COUNT, N))
    diagonal = (indices[0] == indices[1]).double()

    def sparse_loss(shift):
        matrix = indices, values + shift.sum() * diagonal
        return occator.torch.solve(matrix, b).sum(1) * occator.torch.logdet(matrix)

    def dense_loss(shift):
        matrices = dense + shift.sum() * torch.eye(N)
        return (matrices.inverse() @ b[..., None]).sum((1, 2)) * matrices.logdet()

    run, shift = getattr(torch.func, transform), b.new_tensor([0.5, 2])
    torch.testing.assert_close(run(sparse_loss)(shift), run(dense_loss)(shift))
