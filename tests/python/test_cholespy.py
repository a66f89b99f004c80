"""cholespy's interface, with NumPy arrays."""

from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg

from occator import CholeskySolverD, CholeskySolverF, MatrixType
from systems import assert_solves, cholespy_solver, random_array, random_matrix

A = random_matrix()
N = A.shape[0]


def arrays_of(matrix: Any, layout: MatrixType) -> tuple[Any, Any, Any]:
    matrix = matrix.asformat(layout.name.lower())
    if layout is MatrixType.COO:
        return matrix.row, matrix.col, matrix.data
    return matrix.indptr, matrix.indices, matrix.data


def solution(solver: Any, b: Any) -> Any:
    x = np.zeros_like(b)
    assert solver.solve(b, x) is None
    return np.asarray(x)


@pytest.mark.parametrize("layout", MatrixType)
@pytest.mark.parametrize("part", [sp.csr_matrix, sp.tril, sp.triu])
@pytest.mark.parametrize(("kind", "dtype"), [(CholeskySolverF, "f4"), (CholeskySolverD, "f8")])
def test_solves_each_format(layout: MatrixType, part: Any, kind: Any, dtype: str) -> None:
    solver = kind(N, *arrays_of(part(A), layout), layout)
    for shape in [(N,), (N, 200), (N, 3), (N, 1), (N, 0)]:
        b = random_array(*shape, dtype=dtype)
        assert_solves(A, b, solution(solver, b))


@pytest.mark.parametrize("index_type", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4"])
@pytest.mark.parametrize("value_type", ["f4", "f8", "i8"])
def test_takes_any_integers_and_either_float(index_type: str, value_type: str) -> None:
    ii, jj = np.array([[0, 1, 0, 1, 0], [0, 0, 1, 1, 0]], index_type)
    values = np.array([3, 2, 2, 3, 1], value_type)
    solver = CholeskySolverD(2, ii, jj, values, MatrixType.COO)
    np.testing.assert_allclose(solution(solver, np.array([8.0, 8.0])), [1, 2])


def test_takes_strided_and_reversed_entries() -> None:
    rows, columns, values = arrays_of(A, MatrixType.COO)
    pairs = np.stack([rows, columns], axis=1)[::-1]
    solver = CholeskySolverD(N, pairs[:, 0], pairs[:, 1], values[::-1], MatrixType.COO)
    assert_solves(A, random_array(N), solution(solver, random_array(N)))


# PyTorch's get_device() is -1 on the host.
@pytest.mark.parametrize("gpu_id", [0, -1])
def test_takes_the_forks_keywords_with_arrays_on_the_host(gpu_id: int) -> None:
    ii, jj, x = arrays_of(A, MatrixType.CSR)
    solver = CholeskySolverD(n_rows=N, ii=ii, jj=jj, x=x, type=MatrixType.CSR, deviceID=gpu_id)
    b, column = random_array(N), np.zeros((N, 1))
    solver.solve(b=b, x=column)
    assert_solves(A, b, column[:, 0])


def test_reads_the_lower_triangle_if_the_upper_differs_by_float32_rounding() -> None:
    solver = cholespy_solver(sp.tril(A) + (1 + 1e-7) * sp.triu(A, 1))
    assert_solves(A, random_array(N), solution(solver, random_array(N)))
    with pytest.raises(ValueError, match="not symmetric"):
        cholespy_solver(sp.tril(A) + 1.01 * sp.triu(A, 1))


@pytest.mark.parametrize(("weight", "bound"), [(129600, 1e-7), (1e8, 1e-6)])
def test_solves_float32_arrays_in_double_on_the_cpu(weight: float, bound: float) -> None:
    differences = sp.diags([1.0, -2.0, 1.0], [0, 1, 2], shape=(4998, 5000))
    matrix = sp.csc_matrix(sp.identity(5000) + weight * differences.T @ differences)
    b = random_array(5000, 2, dtype="f4")
    expected = scipy.sparse.linalg.spsolve(matrix, b.astype("f8"))
    x = np.asfortranarray(b)
    cholespy_solver(matrix, np.float32).solve(x, x)
    assert abs(x - expected).max() < bound * abs(expected).max()


def test_an_indefinite_matrix_raises_linalgerror() -> None:
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        cholespy_solver(sp.coo_matrix([[1.0, 2.0], [2.0, 1.0]]))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"ii": np.array([0, 1, 1])}, ValueError, r"ii has shape \(3,\); expected \(2,\)"),
        ({"jj": np.array([0])}, ValueError, r"jj has shape \(1,\); expected \(2,\)"),
        ({"type": MatrixType.CSR}, ValueError, r"ii has shape \(2,\); expected \(3,\)"),
        ({"x": np.ones((2, 1))}, ValueError, r"x has shape \(2, 1\); expected one dimension"),
        ({"n_rows": -1}, ValueError, "n_rows is -1"),
        ({"ii": np.array([0, 2])}, ValueError, "2"),
        ({"ii": np.array([0, 2**32 + 1])}, ValueError, "4294967297"),
        ({"ii": np.array([0, 2**64 - 1], "u8")}, ValueError, "-1"),
        ({"x": np.array([1, np.nan])}, ValueError, r"\(1, 1\) is not finite"),
        ({"ii": np.array([0, 0.5])}, TypeError, "ii has dtype float64; expected integers"),
        ({"x": np.ones(2, complex)}, TypeError, "x has dtype complex128; expected float32"),
        ({"x": np.ones(2, object)}, TypeError, "x has dtype object"),
        ({"jj": [0, 1]}, TypeError, "jj is a list; expected an array"),
        ({"n_rows": 2.0}, TypeError, "n_rows is 2.0; expected an integer"),
    ],
)
def test_names_what_is_wrong_with_a_matrix(change: Any, error: Any, message: str) -> None:
    good = dict(n_rows=2, ii=np.arange(2), jj=np.arange(2), x=np.ones(2), type=MatrixType.COO)
    with pytest.raises(error, match=message):
        CholeskySolverD(**(good | change))


@pytest.mark.parametrize(
    ("b", "x", "error", "message"),
    [
        (np.ones(N, "f4"), np.zeros(N), TypeError, "b has dtype float32; expected float64"),
        (np.ones(N), np.zeros(N, "i8"), TypeError, "x has dtype int64; expected float64"),
        (np.ones(3), np.zeros(3), ValueError, r"b has shape \(3,\); expected \(40,\) or \(40, k\)"),
        (np.ones((N, 1, 1)), np.zeros((N, 1, 1)), ValueError, r"b has shape \(40, 1, 1\)"),
        (np.ones(()), np.zeros(()), ValueError, r"b has shape \(\)"),
        (np.ones((N, 2)), np.zeros(N), ValueError, r"x has shape \(40,\); expected \(40, 2\)"),
        (np.ones(N).view(np.ma.MaskedArray), np.zeros(N), TypeError, "b is a MaskedArray"),
        (np.ones(N), np.frombuffer(bytes(8 * N)), ValueError, "x is read-only"),
        (np.ones(N), np.zeros(N, ">f8"), ValueError, "x is unaligned or byte-swapped"),
    ],
)
def test_names_what_is_wrong_with_a_solve(b: Any, x: Any, error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        cholespy_solver(A).solve(b, x)
    assert not x.any()
