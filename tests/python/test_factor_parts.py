"""L, its solves, the selected inverse and the Schur complement, against dense algebra."""

import numpy as np
import pytest
import scipy.sparse as sp

import occator
from conftest import sparse_like, to_dense
from systems import random_array, random_matrix

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

N = 40
A = random_matrix(N)
DENSE = A.toarray()
INVERSE = np.linalg.inv(DENSE)


def assert_close(found, expected, dtype=np.float64):
    assert found.dtype == dtype
    tolerance = 1e-5 if dtype == np.float32 else 1e-13
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_l_and_its_solves_fit_the_permutation(mutable_arrays, dtype):
    arrays = mutable_arrays
    factor = occator.cholesky(sparse_like(arrays, A.astype(dtype)), arrays.device)
    p = factor.permutation
    expected = np.linalg.cholesky(A[p][:, p].toarray())
    assert_close(to_dense(arrays, factor.L()), expected, dtype)
    for b in (random_array(N, dtype=dtype), random_array(N, 3, dtype=dtype)):
        assert_close(arrays.get(factor.solve_L(arrays.put(b))), np.linalg.solve(expected, b), dtype)
        x = arrays.get(factor.solve_Lt(arrays.put(b)))
        assert_close(x, np.linalg.solve(expected.T, b), dtype)


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("part", [sp.coo_matrix, sp.tril, sp.triu])
def test_the_selected_inverse_has_the_pattern_and_kind_of_a(mutable_arrays, layout, part):
    given = part(A).asformat(layout)
    matrix = sparse_like(mutable_arrays, given)
    factor = occator.cholesky(matrix, mutable_arrays.device)
    for scale in (1, 2):
        factor.refactorize(mutable_arrays.put(scale * given.data))
        found = factor.selected_inverse()
        assert type(found) is type(matrix)
        assert getattr(found, "layout", None) == getattr(matrix, "layout", None)
        assert_close(to_dense(mutable_arrays, found), INVERSE * (given.toarray() != 0) / scale)
        assert_close(mutable_arrays.get(factor.inverse_diagonal()), INVERSE.diagonal() / scale)


def test_repeats_count_once_and_explicit_zeros_get_their_entry():
    lower = sp.tril(A, format="coo")
    i, j = np.argwhere(np.tril(DENSE == 0))[5]
    rows, columns = (np.r_[each, each[::-1], k] for each, k in ((lower.row, i), (lower.col, j)))
    values = np.r_[lower.data / 4, lower.data[::-1] * 0.75, 0]
    factor = occator.cholesky(sp.coo_array((values, (rows, columns))))
    found = factor.selected_inverse()
    assert isinstance(found, sp.coo_array) and found.nnz == lower.nnz + 1
    assert_close(found.data, INVERSE[found.row, found.col])
    factor.refactorize(sp.identity(3, format="dia") * 4)
    assert_close(factor.selected_inverse().toarray(), np.eye(3) / 4)


def test_an_empty_or_failed_factor_has_empty_or_no_parts():
    factor = occator.cholesky(sp.csr_matrix((0, 0)))
    assert factor.L().shape == factor.selected_inverse().shape == (0, 0)
    assert factor.permutation.shape == factor.inverse_diagonal().shape == (0,)
    with pytest.raises(np.linalg.LinAlgError):
        factor.refactorize(-A)
    for call in (factor.L, factor.inverse_diagonal, factor.selected_inverse):
        with pytest.raises(ValueError, match="no factor"):
            call()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_schur_complement_needs_only_the_eliminated_block_positive(mutable_arrays, dtype):
    arrays, keep = mutable_arrays, [31, 2, 17]
    dense = DENSE.astype(dtype).astype(float)
    dense[keep, keep] = -1
    rest = np.setdiff1d(np.arange(N), keep)
    gain = np.linalg.solve(dense[np.ix_(rest, rest)], dense[np.ix_(rest, keep)]).T
    expected = dense[np.ix_(keep, keep)] - gain @ dense[np.ix_(rest, keep)]
    matrix = sparse_like(arrays, sp.csr_matrix(dense.astype(dtype)))
    assert_close(arrays.get(occator.schur_complement(matrix, keep)), expected, dtype)
    for b in (random_array(N, dtype=dtype), random_array(N, 2)):
        s, reduced = occator.schur_complement(
            matrix, arrays.put(np.array(keep)), arrays.put(b), devices=arrays.device
        )
        assert_close(arrays.get(s), expected, b.dtype)
        assert_close(arrays.get(reduced), b[keep] - gain @ b[rest], b.dtype)


def test_the_schur_complement_names_what_is_wrong():
    assert occator.schur_complement(A, []).shape == (0, 0)
    assert_close(occator.schur_complement(A, range(N)), DENSE)
    with pytest.raises(np.linalg.LinAlgError):
        occator.schur_complement(-A, [0])
    for keep in ([1, 1], [N], [-1]):
        with pytest.raises(ValueError):
            occator.schur_complement(A, keep)
    with pytest.raises(ValueError, match="b has shape"):
        occator.schur_complement(A, [0], np.ones(3))
    with pytest.raises(TypeError, match="'order' is not an option"):
        occator.schur_complement(A, [0], order="auto")
