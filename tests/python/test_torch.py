"""occator.torch, against finite differences and PyTorch's dense solve."""

import pathlib
import runpy
from typing import Any

import pytest
import scipy.sparse as sp

import occator
from systems import random_array, random_matrix

torch = pytest.importorskip("torch")
solve = occator.torch.solve
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

N = 6
A = random_matrix(N).sorted_indices()


def leaf(array: Any, device: Any) -> Any:
    return torch.tensor(array, device=device, requires_grad=True)


def with_values(matrix: Any, values: Any) -> Any:
    def put(*arrays: Any) -> list[Any]:
        return [torch.tensor(array, device=values.device).long() for array in arrays]

    if matrix.format == "coo":
        return torch.sparse_coo_tensor(torch.stack(put(matrix.row, matrix.col)), values, (N, N))
    return torch.sparse_csr_tensor(*put(matrix.indptr, matrix.indices), values, (N, N))


@pytest.mark.parametrize(
    "matrix", [A.tocoo(), A, sp.tril(A, format="coo"), sp.triu(A, format="csr")]
)
@pytest.mark.parametrize("shape", [(N,), (N, 2)])
def test_passes_gradcheck(matrix: Any, shape: tuple[int, ...], device: Any) -> None:
    factor = occator.cholesky(A, device)
    inputs = leaf(matrix.data, device), leaf(random_array(*shape), device)
    assert torch.autograd.gradcheck(
        lambda values, b: solve(with_values(matrix, values), b), inputs, nondet_tol=1e-14
    )
    assert torch.autograd.gradcheck(lambda b: solve(factor, b), inputs[1:])


def test_second_derivatives_agree_with_the_dense_solve(device: Any) -> None:
    def second_derivatives(is_sparse: bool) -> Any:
        scales, b = leaf(1 + random_array(N) ** 2, device), leaf(random_array(N, 2), device)
        dense = scales[:, None] * torch.tensor(A.toarray(), device=device) * scales
        x = solve(dense.to_sparse(), b) if is_sparse else torch.linalg.solve(dense, b)
        first = torch.autograd.grad((x**3).sum(), (scales, b), create_graph=True)
        return torch.autograd.grad(sum((g**2).sum() for g in first), (scales, b))

    torch.testing.assert_close(second_derivatives(True), second_derivatives(False))


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_a_sparse_leaf_gets_the_symmetric_gradient_on_its_pattern(layout: str, device: Any) -> None:
    dense, b = leaf(A.toarray(), device), torch.tensor(random_array(N), device=device)
    sparse = dense.detach().to_sparse(layout=getattr(torch, f"sparse_{layout}")).requires_grad_()
    (gradient,) = torch.autograd.grad(solve(sparse, b).sum(), sparse)
    torch.linalg.solve((dense + dense.T) / 2, b).sum().backward()
    torch.testing.assert_close(gradient.to_dense(), dense.grad * (dense != 0))


def test_a_factors_own_solve_keeps_the_gradient(device: Any) -> None:
    factor = occator.cholesky(A, device)
    assert torch.autograd.gradcheck(lambda b: factor.solve(b) + b, leaf(random_array(N), device))


def test_backward_notices_that_a_solve_overwrote_what_it_saved() -> None:
    factor, saved = occator.cholesky(A), torch.tensor(random_array(N))
    loss = (leaf(random_array(N), "cpu") * saved).sum()
    factor.solve(saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_reused_factor_serves_only_its_last_solve() -> None:
    factor, b = occator.cholesky(A), leaf(random_array(N), "cpu")
    dense = torch.tensor(A.toarray())
    stale = solve(dense.to_sparse(), b, factor=factor)
    solve((2 * dense).to_sparse(), b, factor=factor).sum().backward()
    torch.testing.assert_close(b.grad, torch.linalg.solve(2 * dense, torch.ones_like(b)))
    with pytest.raises(RuntimeError, match="refactorized"):
        stale.sum().backward()


def test_refuses_a_matrix_that_is_not_symmetric() -> None:
    with pytest.raises(ValueError, match=r"\(1, 0\) and \(0, 1\) differ by 2"):
        solve(torch.tensor([[4.0, 1.0], [3.0, 4.0]]).to_sparse(), torch.ones(2))


def test_the_example_fits_its_mesh_more_smoothly_than_plain_descent(device: Any) -> None:
    example = runpy.run_path(str(pathlib.Path(__file__).parents[2] / "examples/smooth_mesh.py"))
    errors = example["main"](torch.device(device))
    assert errors["smoothed"] < errors["noisy"] / 2
    assert errors["fitted through the solve"] < errors["fitted directly"] / 2
