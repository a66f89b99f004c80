"""occator.torch, against finite differences and PyTorch's dense solve."""

import pathlib
import runpy
from typing import Any

import numpy as np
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
        lambda values, b: solve(with_values(matrix, values), b, symmetrize=True),
        inputs,
        nondet_tol=1e-14,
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


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_averages_two_triangles_only_if_asked(dtype: str, device: Any) -> None:
    convection = sp.diags([-1.009, 2, -0.991], [-1, 0, 1], shape=(200, 200), dtype=dtype)
    dense = torch.tensor(convection.toarray(), device=device)
    b = torch.ones_like(dense[0])
    for factor in (None, occator.cholesky(A, device, dtype=dtype)):
        with pytest.raises(ValueError, match="not symmetric"):
            solve(dense.to_sparse(), b, factor=factor)
    expected = torch.linalg.solve((dense.double() + dense.T) / 2, b.double()).to(b)
    x = solve(dense.to_sparse(), b, symmetrize=True)
    torch.testing.assert_close(x, expected, rtol=1e-4 if dtype == "f4" else 1e-10, atol=0)


SOLVES: dict[str, Any] = {
    "factor": lambda matrix, b: occator.cholesky(matrix).solve(b),
    "factor @": lambda matrix, b: occator.cholesky(matrix) @ b,
    "torch.solve": solve,
    "torch.solve(factor)": lambda matrix, b: solve(occator.cholesky(matrix), b),
    "cg": lambda matrix, b: occator.cg(matrix, b, rtol=1e-13)[0],
}


@pytest.mark.parametrize("name", SOLVES)
@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_each_solve_passes_the_gradients_of_a_and_b(name: str, layout: str, device: Any) -> None:
    dense, b = leaf(A.toarray(), device), leaf(random_array(N), device)
    sparse = dense.detach().to_sparse(layout=getattr(torch, f"sparse_{layout}")).requires_grad_()
    found = torch.autograd.grad((SOLVES[name](sparse, b) + b).square().sum(), (sparse, b))
    (torch.linalg.solve((dense + dense.T) / 2, b) + b).square().sum().backward()
    torch.testing.assert_close(found[0].to_dense(), dense.grad * (dense != 0))
    torch.testing.assert_close(found[1], b.grad)


def test_a_factor_follows_its_last_matrix() -> None:
    scale, b = leaf(2.0, "cpu").double(), torch.tensor(random_array(N))
    dense = torch.tensor(A.toarray())
    factor = occator.cholesky(A)
    factor.refactorize((scale * dense).to_sparse())
    x = factor.solve(b)
    torch.testing.assert_close(torch.autograd.grad(x.sum(), scale)[0], -x.sum() / 2)
    with torch.no_grad():
        factor.refactorize(dense.to_sparse().requires_grad_())
    assert not factor.solve(b).requires_grad


def test_raises_where_it_cannot_pass_a_derivative() -> None:
    b = torch.tensor(random_array(N))
    factor = occator.cholesky(torch.tensor(A.toarray()).to_sparse().requires_grad_())
    with pytest.raises(RuntimeError, match="out has no derivative"):
        factor.solve(b, out=b.clone())
    with pytest.raises(TypeError, match="a ndarray b would lose"):
        factor.solve(b.numpy())
    with pytest.raises(RuntimeError, match="out has a derivative"):
        occator.cholesky(A).solve(b, out=2 * leaf(random_array(N), "cpu"))


@pytest.mark.parametrize("name", SOLVES)
@pytest.mark.parametrize("grad_mode", [True, False])
def test_forward_mode_carries_the_tangent(name: str, grad_mode: bool, device: Any) -> None:
    forward_ad = torch.autograd.forward_ad
    matrix = torch.tensor([[4, -1, 0], [-1, 4, -1], [0, -1, 4]], device=device).double()
    b = matrix.new_tensor([2, 4, 10])
    with forward_ad.dual_level(), torch.set_grad_enabled(grad_mode):
        u = forward_ad.make_dual(b, b)
        tangent = forward_ad.unpack_dual(SOLVES[name](matrix.to_sparse(), u) + u).tangent
    torch.testing.assert_close(tangent, b.new_tensor([3, 6, 13]))


func = torch.func
TRANSFORMS: dict[str, Any] = {
    "grad": lambda f, u: func.grad(lambda u: f(u).sum())(u),
    "jvp": lambda f, u: func.jvp(f, (u,), (u.cos(),)),
    "jacrev": lambda f, u: func.jacrev(f)(u),
    "jacfwd": lambda f, u: func.jacfwd(f)(u),
    "vmap": lambda f, u: func.vmap(f, 1)(torch.stack([u, 2 * u, u**2], 1)),
    "vmap of grad": lambda f, u: func.vmap(func.grad(lambda u: f(u).sum()))(torch.stack([u, u**2])),
    "grad of vmap": lambda f, u: func.grad(lambda u: func.vmap(f)(u).sum())(torch.stack([u, u**2])),
    "hessian": lambda f, u: func.hessian(f)(u),
    "jacfwd twice": lambda f, u: func.jacfwd(func.jacfwd(f))(u),
    "jacrev of jacfwd": lambda f, u: func.jacrev(func.jacfwd(f))(u),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_transforms_in_b_agree_with_the_dense_solve(
    transform: str, layout: str, device: Any
) -> None:
    dense, b = (
        torch.tensor(A.toarray(), device=device),
        torch.tensor(random_array(N), device=device),
    )
    sparse = dense.to_sparse(layout=getattr(torch, f"sparse_{layout}"))
    expected = TRANSFORMS[transform](lambda b: (dense.inverse() @ b.sin()) ** 3, b)
    for name, method in SOLVES.items():
        found = TRANSFORMS[transform](lambda b, method=method: method(sparse, b.sin()) ** 3, b)
        torch.testing.assert_close(found, expected, msg=name)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("part", [sp.coo_matrix, sp.tril])
@pytest.mark.parametrize("shape", [(N,), (N, 2)])
def test_transforms_in_the_values_agree_with_the_dense_solve(
    transform: str, part: Any, shape: tuple[int, ...], device: Any
) -> None:
    matrix = part(A)
    indices = torch.tensor(np.stack([matrix.row, matrix.col]), device=device)
    values, dense, b, scales = (
        torch.tensor(array, device=device)
        for array in (matrix.data, A.toarray(), random_array(*shape), np.linspace(1, 2, N))
    )

    def sparse_solve(s: Any) -> Any:
        return solve((indices, s[indices[0]] * values * s[indices[1]]), b * s[0]) ** 3

    def dense_solve(s: Any) -> Any:
        return ((s[:, None] * dense * s).inverse() @ (b * s[0])) ** 3

    run = TRANSFORMS[transform]
    torch.testing.assert_close(run(sparse_solve, scales), run(dense_solve, scales))


@pytest.mark.parametrize("name", SOLVES)
def test_func_grad_reaches_the_values_of_a_sparse_tensor(name: str) -> None:
    dense, b = torch.tensor(A.toarray()), torch.tensor(random_array(N))
    gradient = func.grad(lambda s: SOLVES[name]((s * dense).to_sparse(), b).sum())
    # Older versions, such as 2.6, lose the layout inside a transform.
    if func.grad(lambda s: s * (s.to_sparse().layout is torch.strided))(b[0]) == 1:
        with pytest.raises(TypeError, match="cannot transform a sparse tensor"):
            gradient(b.new_tensor(2))
    else:
        expected = -torch.linalg.solve(dense, b).sum() / 4
        torch.testing.assert_close(gradient(b.new_tensor(2)), expected)


def test_the_example_fits_its_mesh_more_smoothly_than_plain_descent(device: Any) -> None:
    example = runpy.run_path(str(pathlib.Path(__file__).parents[2] / "examples/smooth_mesh.py"))
    errors = example["main"](torch.device(device))
    assert errors["smoothed"] < errors["noisy"] / 2
    assert errors["fitted through the solve"] < errors["fitted directly"] / 2
