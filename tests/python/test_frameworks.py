"""The arrays, sparse matrices and streams of each framework that is installed."""

import importlib
from typing import Any

import numpy as np
import pytest

import occator
from conftest import Arrays
from systems import assert_solves, cholespy_solver, random_array, random_matrix

A = random_matrix()
N = A.shape[0]


class Producer:
    """Has nothing but DLPack."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)


def test_any_producer_can_be_b_and_x() -> None:
    b, x = random_array(N, 2), np.zeros((N, 2))
    cholespy_solver(A, convert=Producer).solve(Producer(b), Producer(x))
    assert_solves(A, b, x)
    with pytest.raises(TypeError, match="cannot make a new Producer"):
        occator.cholesky(A).solve(Producer(b))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fills_x(arrays: Arrays, dtype: Any) -> None:
    b = random_array(N, 3, dtype=dtype)
    given, x = arrays.put(b), arrays.put(np.zeros_like(b))
    cholespy_solver(A, dtype, arrays.put).solve(given, x)
    assert_solves(A, b, arrays.get(x))
    np.testing.assert_array_equal(arrays.get(given), b)


def test_returns_new_arrays_of_the_kind_and_device_of_b(arrays: Arrays) -> None:
    factor = occator.cholesky(A, arrays.device)
    b = random_array(N)
    given = arrays.put(b)
    results = [factor.solve(given), occator.cg(A, given, rtol=1e-14, M=factor)[0]]
    factor.solve(arrays.put(2 * b))
    for x in results:
        assert type(x) is type(given)
        assert getattr(x, "device", None) == getattr(given, "device", None)
        assert_solves(A, b, arrays.get(x))


def test_converts_integers(arrays: Arrays) -> None:
    if type(arrays.put(np.ones(1))).__module__.startswith("drjit"):
        pytest.skip("Dr.Jit's arrays have no astype")
    b = np.arange(N)
    factor = occator.cholesky(A, arrays.device)
    assert_solves(A, b, arrays.get(factor.solve(arrays.put(b))))
    assert_solves(A, b, arrays.get(occator.cg(A, arrays.put(b[:, None]), rtol=1e-14, M=factor)[0]))


def test_names_a_wrong_dtype(arrays: Arrays) -> None:
    with pytest.raises(TypeError, match="b has dtype float32; expected float64"):
        occator.cholesky(A, arrays.device).solve(arrays.put(np.ones(N, np.float32)))


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.filterwarnings("ignore:Sparse")
def test_reads_sparse_tensors(torch: Any, device: Any, layout: str) -> None:
    dense = torch.tensor(A.toarray(), device=device)
    matrix = dense.to_sparse(layout=getattr(torch, f"sparse_{layout}")).requires_grad_()
    factor = occator.cholesky(matrix, dtype=torch.float64)
    assert factor.summary.devices == (device,)
    b = torch.tensor(random_array(N), device=device, requires_grad=True)
    assert_solves(A, random_array(N), factor.solve(b).detach().cpu().numpy())
    assert_solves(A, random_array(N), occator.cg(matrix, b, rtol=1e-14)[0].detach().cpu().numpy())
    factor.refactorize(2 * matrix.values())
    assert_solves(2 * A, random_array(N), factor.solve(b).detach().cpu().numpy())


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_reads_cupys_matrices_and_preconditions_its_cg(cupy: Any, layout: str) -> None:
    matrix = importlib.import_module("cupyx.scipy.sparse").csr_matrix(A).asformat(layout)
    factor = occator.cholesky(matrix)
    assert factor.summary.devices == (0,)
    cg = importlib.import_module("cupyx.scipy.sparse.linalg").cg
    x, _ = cg(matrix, cupy.array(random_array(N)), M=factor, maxiter=2)
    assert_solves(A, random_array(N), x.get())


def test_reads_views_of_tensors(torch: Any, device: Any) -> None:
    def strided(array: Any) -> Any:
        tensor = torch.tensor(array, device=device)
        tensor = tensor if tensor.is_floating_point() else tensor.to(torch.int16)
        return torch.stack([tensor, tensor], dim=1)[:, 1]

    solver = cholespy_solver(A, convert=strided)
    wide = torch.tensor(random_array(6, 2 * N), device=device)
    negated = torch.complex(wide, wide).conj().imag
    for b in (wide.T[::2, 1:], wide[0, N:, None].expand(N, 3), negated[0, :N]):
        x = torch.zeros((2 * N, *b.shape[1:]), dtype=b.dtype, device=device)[1::2]
        solver.solve(b, x)
        assert_solves(A, b.resolve_neg().cpu().numpy(), x.cpu().numpy())


def test_reads_reversed_cupy_arrays(cupy: Any) -> None:
    solver = cholespy_solver(A, convert=lambda array: cupy.array(array)[::-1])
    b, x = cupy.array(random_array(N, 3))[::-1, ::-1], cupy.zeros((N, 3))[::-1]
    solver.solve(b, x)
    assert_solves(A, b.get(), x.get())


def test_names_a_wrong_device(torch: Any, gpu: int) -> None:
    host = torch.ones(N, dtype=torch.float64)
    on_gpu = cholespy_solver(A, convert=lambda array: torch.tensor(array, device=gpu))
    with pytest.raises(ValueError, match="b is on cpu; expected cuda:0, where the solver is"):
        on_gpu.solve(host, host)
    with pytest.raises(ValueError, match="x is on cpu; expected cuda:0, where b is"):
        on_gpu.solve(host.cuda(), host)
    with pytest.raises(ValueError, match="b is on cuda:0; expected cpu, where the solver is"):
        cholespy_solver(A).solve(host.cuda(), host.cuda())
    one, coo = torch.zeros(1, dtype=torch.int32, device=gpu), occator.MatrixType.COO
    with pytest.raises(ValueError, match="jj is on cpu; expected cuda:0, where x is"):
        occator.CholeskySolverD(1, one, one.cpu(), one + 1.0, coo)
    with pytest.raises(ValueError, match="GPU 999 is not available"):
        occator.CholeskySolverD(1, one, one, one + 1.0, coo, 999)


@pytest.mark.parametrize("out", ["torch", "cupy"])
def test_follows_the_current_stream_of_pytorch(torch: Any, gpu: int, out: str) -> None:
    factor = occator.cholesky(A, gpu)
    source = torch.tensor(random_array(N), device=gpu)
    b = torch.zeros_like(source)
    x = factor.solve(b) if out == "torch" else pytest.importorskip("cupy").zeros(N)
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(400_000_000)
        b.copy_(source)
        factor.solve(b, x)
        if out == "torch":
            assert not stream.query(), "the solve waited for the stream"
        assert_solves(A, random_array(N), x.cpu().numpy() if out == "torch" else x.get())


def test_follows_the_current_stream_of_cupy(cupy: Any, torch: Any) -> None:
    factor = occator.cholesky(A, 0)
    source, b = cupy.array(random_array(N)), cupy.zeros(N)
    factor.solve(b)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(400_000_000)
        b[:] = source
        assert_solves(A, random_array(N), factor.solve(b).get())


def test_a_cuda_graph_can_capture_a_solve(torch: Any, gpu: int) -> None:
    factor = occator.cholesky(A, gpu)
    b = torch.zeros(N, 3, dtype=torch.float64, device=gpu)
    factor.solve(b)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x = factor.solve(b)
    b.copy_(torch.tensor(random_array(N, 3)))
    graph.replay()
    assert_solves(A, random_array(N, 3), x.cpu().numpy())


def test_refuses_arrays_that_it_could_only_fill_a_copy_of() -> None:
    dr = pytest.importorskip("drjit")
    with pytest.raises(TypeError, match="expected a tensor or flat array"):
        occator.cholesky(A).solve(np.ones((N, 3)), dr.scalar.Matrix3f())
