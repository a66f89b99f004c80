"""Stored factors. The samples in data/ were written when their version was new."""

import copy
import io
import pathlib
import pickle
import warnings
import zlib

import numpy as np
import pytest
import scipy.sparse as sp

import occator
from conftest import sparse_like, to_dense
from systems import assert_solves, cholespy_solver, grid, random_array, random_matrix

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

N = 40
A = random_matrix(N)
DATA = pathlib.Path(__file__).parent / "data"


def reloaded(factor):
    return pickle.loads(pickle.dumps(factor))


def from_state(state, kind=occator.Cholesky):
    factor = object.__new__(kind)
    factor.__setstate__(state)
    return factor


def edited(state, old=b"", new=b"", **arrays):
    """With other arrays, or other text in its header, and a right checksum."""
    arrays = dict(np.load(io.BytesIO(state["archive"]))) | arrays
    assert old in arrays["header"].tobytes()
    arrays["header"] = np.frombuffer(arrays["header"].tobytes().replace(old, new), np.uint8)
    np.savez(file := io.BytesIO(), **arrays)
    return state | {"archive": file.getvalue(), "crc32": zlib.crc32(file.getvalue())}


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_loaded_factor_does_what_the_original_did(mutable_arrays, layout, dtype):
    arrays, matrix = mutable_arrays, sp.triu(A.astype(dtype), format=layout)
    given = sparse_like(arrays, matrix)
    factor = occator.cholesky(given, arrays.device, ordering="nested_dissection")
    factor.refactorize(arrays.put(3 * matrix.data))
    loaded, b = reloaded(reloaded(factor)), random_array(N, 2, dtype=dtype)
    assert (loaded.dtype, loaded.summary.devices) == (dtype, factor.summary.devices)
    assert type(loaded.selected_inverse()) is type(given)
    assert_solves(3 * A, b, loaded.solve(b))
    loaded.refactorize(arrays.put(2 * matrix.data))
    assert_solves(2 * A, b, loaded.solve(b))
    loaded.refactorize(given)
    assert loaded.summary.ordering == "given"
    np.testing.assert_array_equal(loaded.permutation, factor.permutation)
    found, expected = (to_dense(arrays, each.L()) for each in (loaded, factor))
    np.testing.assert_allclose(found * 3**0.5, expected, atol=1e-5)
    loaded.refactorize(grid(3))
    assert loaded.summary.ordering == "nested_dissection"
    assert_solves(grid(3), b[:9], loaded.solve(b[:9]))


def test_any_stored_permutation_numbers_l_and_its_solves(device):
    p = np.random.default_rng(0).permutation(N).astype(np.int32)
    loaded = from_state(edited(occator.cholesky(A, device).__getstate__(), permutation=p))
    lower, b = np.linalg.cholesky(A[p][:, p].toarray()), random_array(N, 2)
    np.testing.assert_array_equal(loaded.permutation, p)
    assert loaded.L().has_sorted_indices
    np.testing.assert_allclose(loaded.L().toarray(), lower, atol=1e-13)
    np.testing.assert_allclose(lower @ loaded.solve_L(b), b)
    np.testing.assert_allclose(lower.T @ loaded.solve_Lt(b), b)


def test_it_holds_the_matrix_that_was_factorized():
    rows, columns = [0, 1, 0, 1, 2, 0, 2], [0, 0, 1, 1, 2, 0, 0]
    for last in (0, 1e-6):
        values = np.array([3, -1, -1.000001, 2, 1, 1e-3, last], np.float32)
        matrix = sp.coo_matrix((values, (rows, columns)))
        factor = occator.cholesky(matrix, dtype=np.float64)
        x = factor.solve([1, 2, 3])
        matrix.data[:] = np.nan
        np.testing.assert_allclose(reloaded(factor).solve([1, 2, 3]), x, rtol=1e-15 + last)
    assert reloaded(occator.cholesky(sp.csr_matrix((0, 0)))).shape == (0, 0)


def test_a_batch_keeps_its_members_and_their_failures(device):
    values, b = np.stack([A.data, -A.data, 2 * A.data]), random_array(3, N)
    with pytest.warns(occator.FailedMemberWarning):
        batch = occator.cholesky_batch(A, values, devices=device)
    values[:] = 0
    with pytest.warns(occator.FailedMemberWarning, match="member 1"):
        loaded = reloaded(batch)
    assert_solves(2 * A, b[2], loaded.solve(b)[2])
    loaded.refactorize([grid(2)] * 3)
    assert_solves(grid(2), b[0, :4], loaded.solve(b[:, :4])[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_solver_of_cholespy_is_stored_too(dtype):
    # Triangles that agree only to float32's rounding, of which it reads the lower one.
    solver = cholespy_solver(sp.tril(A) + sp.triu(A, 1) * (1 + 1e-7), dtype)
    state = edited(solver.__getstate__(), b'"devices": ["cpu"]', b'"devices": [77]')
    for each in (reloaded(solver), copy.deepcopy(solver), from_state(state, type(solver))):
        b, x = random_array(N, dtype=dtype), np.empty(N, dtype)
        each.solve(b, x)
        assert_solves(A, b, x)


def test_the_samples_of_version_1_open():
    # [4 -1 0; -1 4 -1; 0 -1 4] in the order 2, 0, 1; the batch has that and twice that.
    factor = pickle.loads((DATA / "cholesky-1.pickle").read_bytes())
    np.testing.assert_allclose(factor.solve([2, 4, 10]), [1, 2, 3])
    assert factor.permutation.tolist() == [2, 0, 1]
    assert isinstance(factor.selected_inverse(), sp.csr_matrix)
    batch = pickle.loads((DATA / "batch-1.pickle").read_bytes())
    np.testing.assert_allclose(batch.solve([[2, 4, 10]] * 2), [[1, 2, 3], [0.5, 1, 1.5]], 1e-6)
    assert batch.dtype == np.float32


@pytest.mark.parametrize("package", [b"torch", b"cupy"])
def test_it_opens_where_its_gpu_is_absent(package):
    state = edited(occator.cholesky(A).__getstate__(), b'"device": "cpu"', b'"device": 77')
    state, b = edited(state, b"numpy", package), random_array(N)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        factors = [from_state(state)]
    with pytest.warns(RuntimeWarning, match="other devices than its own.*77"):
        factors.append(from_state(edited(state, b'"devices": null', b'"devices": [77, 78]')))
    for factor in factors:
        assert_solves(A, b, factor.solve(b))
        np.testing.assert_allclose(factor.inverse_diagonal(), np.linalg.inv(A.toarray()).diagonal())


def test_a_newer_or_damaged_one_is_refused_by_name():
    factor = occator.cholesky(A)
    state = factor.__getstate__()
    with pytest.raises(occator.StoredFactorError, match="version 2, which is newer"):
        from_state({"version": 2})
    damaged = [
        None,
        {"version": 1},
        state | {"archive": state["archive"][:-1]},
        state | {"archive": b"text", "crc32": zlib.crc32(b"text")},
        edited(state, values=np.ones(3)),
        edited(state, rows=np.full(A.nnz, N)),
        edited(state, permutation=np.zeros(N, np.int32)),
        edited(state, b'"dtype"', b'"type"'),
        edited(state, b'"numpy"', b'"os"'),
    ]
    for each in damaged:
        with pytest.raises(occator.StoredFactorError, match="damaged"):
            from_state(each)
    stored = bytearray(pickle.dumps(factor))
    stored[len(stored) // 2] ^= 1
    with pytest.raises(occator.StoredFactorError, match="damaged: its checksum"):
        pickle.loads(stored)


def test_a_module_with_a_factor_is_saved_and_copied(torch, device):
    module, b = torch.nn.Linear(N, N), random_array(N)
    matrix = torch.tensor(A.toarray(), device=device).requires_grad_().to_sparse()
    module.factor = occator.cholesky(matrix)
    torch.save(module, file := io.BytesIO())
    file.seek(0)
    with torch.serialization.safe_globals([occator.Cholesky, torch.nn.Linear]):
        loaded = torch.load(file, weights_only=True)
    for each in (loaded, copy.deepcopy(module)):
        assert_solves(A, b, each.factor.solve(b))
