"""occator.cholesky, with the matrices of SciPy."""

import concurrent.futures
import copy
import os
import pathlib
import runpy
import sys
import threading
from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg

import occator
from systems import assert_solves, grid, random_array, random_matrix

A = random_matrix()
N = A.shape[0]


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("container", [sp.csr_matrix, sp.csr_array])
def test_reads_each_format(layout: str, container: Any, device: Any) -> None:
    factor = occator.cholesky(container(A).asformat(layout), [device])
    assert_solves(A, random_array(N, 2), factor.solve(random_array(N, 2)))
    assert factor.summary.devices == (device,)


@pytest.mark.parametrize(
    ("given", "asked", "expected"),
    [("f4", None, "f4"), ("f8", None, "f8"), ("i4", None, "f8"), ("f8", np.float32, "f4")],
)
def test_precision_follows_the_matrix_unless_asked(given: str, asked: Any, expected: str) -> None:
    factor = occator.cholesky(grid(5).astype(given), dtype=asked)
    b = random_array(25, dtype=expected)
    assert factor.dtype == factor.solve(b).dtype == expected
    assert_solves(grid(5), b, factor.solve(b))


def test_solves_arrays_of_any_layout(device: Any) -> None:
    factor = occator.cholesky(A, device)
    wide = random_array(2 * N, 6)
    packed = np.zeros(N, [("flag", "u1"), ("value", "f8")])
    packed["value"] = wide[:N, 0]
    for b in [
        *(wide[::2, ::2], wide[::-2, ::-1], np.asfortranarray(wide[:N]), wide[N:, 3]),
        *(np.broadcast_to(wide[:N, :1], (N, 4)), wide[:N].astype(">f8"), packed["value"]),
    ]:
        assert_solves(A, b, factor.solve(b))
        canvas = np.zeros((2 * N, *b.shape[1:]))
        out = canvas[::-2]
        assert factor.solve(b, out) is out
        assert_solves(A, b, out)
        assert not canvas[::2].any()


def test_solves_in_place_and_refuses_a_partial_overlap(device: Any) -> None:
    factor = occator.cholesky(A, device)
    x = random_array(N + 1, 3)
    factor.solve(x[:N], out=x[:N])
    assert_solves(A, random_array(N + 1, 3)[:N], x[:N])
    with pytest.raises(ValueError, match="overlap"):
        factor.solve(x[:N], out=x[1:])


def test_solves_an_empty_system() -> None:
    factor = occator.cholesky(sp.csr_matrix((0, 0)))
    assert factor.solve(np.zeros((0, 2))).shape == (0, 2)
    assert factor.logdet() == 0


def test_refactorizes_values_and_other_patterns(device: Any) -> None:
    factor = occator.cholesky(A, device)
    factor.refactorize(2 * A.data)
    assert_solves(2 * A, random_array(N), factor.solve(random_array(N)))
    for other in (3 * A, random_matrix(seed=1), grid(3)):
        factor.refactorize(other)
        b = random_array(other.shape[0])
        assert_solves(other, b, factor.solve(b))
        assert factor.logdet() == pytest.approx(np.linalg.slogdet(other.toarray())[1], rel=1e-13)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("changed", [0, 1])
@pytest.mark.parametrize("as_values", [False, True])
def test_refactorizing_leaves_a_copy_alone(
    duplicate: Any, changed: int, as_values: bool, device: Any
) -> None:
    factors, b = [occator.cholesky(A, device)], random_array(N)
    factors.append(duplicate(factors[0]))
    factors[changed].refactorize(2 * A.data if as_values else 2 * A)
    assert_solves(2 * A, b, factors[changed].solve(b))
    assert_solves(A, b, factors[1 - changed].solve(b))
    factors[1 - changed].refactorize(3 * A.data)
    assert_solves(2 * A, b, factors[changed].solve(b))
    assert factors[changed].summary.devices == (device,)


def test_orders_the_rows_as_it_is_told() -> None:
    star = sp.lil_matrix(N * sp.identity(N))
    star[0, 1:] = star[1:, 0] = 1
    cases: list[Any] = [
        ({"ordering": "minimum_degree"}, "minimum_degree", 2 * N - 1),
        ({"permutation": np.arange(N)[::-1]}, "given", 2 * N - 1),
        ({"permutation": range(N)}, "given", N * (N + 1) // 2),
    ]
    for options, name, nonzeros in cases:
        factor = occator.cholesky(star, **options)
        assert (factor.summary.ordering, factor.summary.factor_nonzeros) == (name, nonzeros)
        assert_solves(star, random_array(N), factor.solve(random_array(N)))


def test_refines_a_factor_in_float_to_double(device: Any) -> None:
    factor = occator.cholesky(A, device, factorize_in_float=True)
    assert factor.summary.refinement_steps > 0
    b = random_array(N)
    assert_solves(A, b, factor.solve(b))


def test_factorizes_as_it_is_told(device: Any) -> None:
    b = random_array(N, dtype="f4")
    results = []
    for in_float in (False, True):
        factor = occator.cholesky(
            A, device, dtype="f4", factorizer="multifrontal", factorize_in_float=in_float
        )
        assert factor.summary.factorizer == "multifrontal"
        assert factor.summary.peak_bytes[0] >= factor.summary.factor_bytes[0] > 0
        assert_solves(A, b, factor.solve(b))
        results.append(factor.logdet())
    assert results[0] != results[1]
    assert results[0] == pytest.approx(results[1], rel=1e-5)


def test_refines_a_factor_in_float_to_the_accuracy_of_double(device: Any) -> None:
    matrix, b = grid(20), random_array(400, 2)
    plain, mixed = (
        occator.cholesky(matrix, device, factorizer="multifrontal", factorize_in_float=each)
        for each in (False, True)
    )
    assert mixed.dtype == np.float64
    assert mixed.summary.refinement_steps > 0
    assert mixed.summary.factor_bytes[0] < 0.7 * plain.summary.factor_bytes[0]
    assert_solves(matrix, b, mixed.solve(b))


@pytest.mark.filterwarnings("error")
def test_skips_its_check_if_it_is_told_to() -> None:
    factor = occator.cholesky(sp.csr_matrix([[1, 1], [1, 1 + 4e-16]]), check_factor=False)
    assert not factor.summary.nearly_singular


@pytest.mark.parametrize("b", [np.arange(N), np.arange(N) > 3, np.eye(N, 2, dtype="u1"), [1.5] * N])
def test_solves_for_integers_and_lists(b: Any) -> None:
    expected = scipy.sparse.linalg.splu(A.tocsc()).solve(np.asarray(b))
    np.testing.assert_allclose(occator.cholesky(A).solve(b), expected, atol=1e-13, strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_multiplies_as_the_inverse_does(dtype: str) -> None:
    factor = occator.cholesky(A, dtype=dtype)
    inverse = np.linalg.inv(A.toarray()).astype(dtype)
    real, graded = random_array(N), random_array(N, 2) * [1e-60, 1e60]
    for b in (real, real.astype("f4"), real + 1j * real[::-1], np.arange(N), graded):
        scale = abs(b).max(axis=0)
        for x in (factor @ b, (b.T @ factor).T, scipy.sparse.linalg.aslinearoperator(factor) @ b):
            np.testing.assert_allclose(x / scale, inverse @ b / scale, atol=1e-6, strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_preconditions_scipys_lobpcg(dtype: str) -> None:
    matrix = grid(12)
    M = occator.cholesky(matrix, dtype=dtype)
    values, _ = scipy.sparse.linalg.lobpcg(
        matrix, random_array(144, 3), M=M, largest=False, tol=1e-6, maxiter=40
    )
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix.toarray())[:3])


def test_refuses_values_whose_order_it_does_not_know() -> None:
    blocks = grid(4).tobsr((2, 2))
    with pytest.raises(TypeError, match="pass the new matrix"):
        occator.cholesky(blocks).refactorize(blocks.data.ravel())


def test_keeps_its_factor_after_too_few_values() -> None:
    factor = occator.cholesky(A)
    with pytest.raises(ValueError, match=rf"has shape \(3,\); expected \({A.nnz},\)"):
        factor.refactorize(np.ones(3))
    assert_solves(A, random_array(N), factor.solve(random_array(N)))


def test_has_no_factor_between_a_failure_and_a_success(device: Any) -> None:
    factor = occator.cholesky(A, device)
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        factor.refactorize(-A.data)
    for call in (lambda: factor.solve(np.ones(N)), factor.logdet):
        with pytest.raises(ValueError, match="no factor"):
            call()
    factor.refactorize(A.data)
    assert_solves(A, random_array(N), factor.solve(random_array(N)))


def test_warns_the_caller_of_a_nearly_singular_matrix() -> None:
    with pytest.warns(RuntimeWarning, match="singular") as caught:
        factor = occator.cholesky(sp.csr_matrix([[1, 1], [1, 1 + 4e-16]]))
    assert factor.summary.nearly_singular
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("matrix", "options", "error", "message"),
    [
        (np.eye(2), {}, TypeError, "A is a ndarray that is not sparse"),
        (A[:3], {}, ValueError, r"A has shape \(3, 40\); expected a square"),
        (A * 1j, {}, TypeError, "A has dtype complex128"),
        (sp.csr_matrix([[4.0, 1], [3, 4]]), {}, ValueError, "not symmetric"),
        (A, {"devices": [999]}, ValueError, "GPU 999 is not available"),
        (A, {"devices": "gpu"}, ValueError, "'gpu' is not a device"),
        (A, {"devices": []}, ValueError, "empty"),
        (A, {"dtype": "float16"}, TypeError, "dtype is float16; expected float32 or float64"),
        (A, {"workload": "few"}, ValueError, "workload is 'few'"),
        (A, {"ordering": "amd"}, ValueError, "ordering is 'amd'; expected 'auto' or"),
        (A, {"factorizer": None}, ValueError, "factorizer is None"),
        (A, {"permutation": [0] * N}, ValueError, "permutation"),
        (A, {"permutation": [0.5] * N}, TypeError, "permutation has .* float64"),
        (A, {"permutation": [2**32] * N}, ValueError, "an entry of permutation is 4294967296"),
        (A, {"block_sizes": [7, 7]}, ValueError, "block"),
        (A, {"num_threads": -1}, ValueError, "-1"),
        (A, {"memory_limit": 1e9}, TypeError, "memory_limit is 1000000000.0; expected an integer"),
    ],
)
def test_names_what_is_wrong(matrix: Any, options: Any, error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        occator.cholesky(matrix, **options)


def test_takes_a_limit_of_more_threads_than_can_start() -> None:
    factor = occator.cholesky(grid(20), "cpu", num_threads=10**6)
    assert_solves(grid(20), random_array(400), factor.solve(random_array(400)))


def test_a_factor_beyond_the_memory_limit_raises_memoryerror(gpu: int) -> None:
    with pytest.raises(MemoryError, match="needs"):
        occator.cholesky(grid(30), gpu, memory_limit=1000)


def test_devices_share_a_factor(gpu: int) -> None:
    factor = occator.cholesky(grid(30), [gpu, f"cuda:{gpu}"])
    assert_solves(grid(30), random_array(900), factor.solve(random_array(900)))
    assert len(factor.summary.factor_bytes) == 2


@pytest.mark.parametrize("scale", [1, 1e-60, 1e60])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_preconditions_scipys_cg(dtype: str, scale: float, device: Any) -> None:
    matrix, b = grid(20), scale * random_array(400)
    factor = occator.cholesky(matrix, device, dtype=dtype)
    x, info = scipy.sparse.linalg.cg(matrix, b, M=factor, rtol=1e-12, maxiter=4)
    assert info == 0
    assert np.linalg.norm(b - matrix @ x) < 1e-11 * np.linalg.norm(b)


def test_threads_share_a_factor(device: Any) -> None:
    factor = occator.cholesky(A, device)
    sides = [random_array(N, k) for k in range(1, 33)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for b, x in zip(sides, pool.map(factor.solve, sides), strict=True):
            assert_solves(A, b, x)


def test_a_solve_waits_for_another_threads_refactorization() -> None:
    matrix, b = grid(40), random_array(1600)
    factor = occator.cholesky(matrix, "cpu", num_threads=1)
    expected = factor.solve(b)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        jobs = [pool.submit(factor.refactorize, matrix.data) for _ in range(20)]
        while not jobs[-1].done():
            np.testing.assert_array_equal(factor.solve(b), expected)
    assert not any(job.exception() for job in jobs)


@pytest.mark.parametrize("call", ["solve", "refactorize", "cg"])
def test_other_threads_run_during_a_call(call: str) -> None:
    # Python switches threads only where the GIL is released, which no NumPy call here does.
    matrix = grid(60)
    factor, b = occator.cholesky(matrix, "cpu"), random_array(3600)
    run: Any = {
        "solve": lambda: factor.solve(b, b),
        "refactorize": lambda: factor.refactorize(matrix.data),
        "cg": lambda: occator.cg(matrix, b),
    }[call]
    started, ran = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: started.wait() and ran.set())  # type: ignore[func-returns-value]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        started.set()
        assert any(run() is False or ran.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_dropped_solvers_leave_no_host_memory() -> None:
    def resident_after(count: int) -> int:
        for _ in range(count):
            occator.cholesky(A, "cpu", num_threads=1).solve(random_array(N))
        pages = int(pathlib.Path("/proc/self/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")

    before = resident_after(200)
    assert resident_after(2000) - before < 2000 * 100


def test_the_example_runs(capsys: pytest.CaptureFixture[str]) -> None:
    runpy.run_path(str(pathlib.Path(__file__).parents[2] / "examples/solve.py"))
    assert "iterations" in capsys.readouterr().out
