"""Fixtures that run a test on each device and each framework, or skip it with the reason."""

import dataclasses
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import occator

# JAX would take most of the GPU's memory, and round float64 to float32.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_ENABLE_X64"] = "1"


@dataclasses.dataclass
class Arrays:
    """One framework on one device."""

    device: str | int
    put: Callable[[NDArray[Any]], Any]
    get: Callable[[Any], NDArray[Any]]


def sparse_like(arrays: Arrays, matrix: Any) -> Any:
    """A matrix of SciPy's in COO, CSR or CSC, in that framework and with its entries in order."""
    values = arrays.put(matrix.data)
    if isinstance(values, np.ndarray):
        return matrix
    indices = (
        [matrix.row, matrix.col] if matrix.format == "coo" else [matrix.indptr, matrix.indices]
    )
    first, second = map(arrays.put, indices)
    if type(values).__module__.startswith("cupy"):
        make = getattr(pytest.importorskip("cupyx.scipy.sparse"), f"{matrix.format}_matrix")
        parts = (values, (first, second)) if matrix.format == "coo" else (values, second, first)
        return make(parts, shape=matrix.shape)
    torch = pytest.importorskip("torch")
    if matrix.format == "coo":
        return torch.sparse_coo_tensor(torch.stack([first, second]), values, matrix.shape)
    return getattr(torch, f"sparse_{matrix.format}_tensor")(first, second, values, matrix.shape)


def to_dense(arrays: Arrays, matrix: Any) -> NDArray[Any]:
    return arrays.get(matrix.toarray() if hasattr(matrix, "toarray") else matrix.to_dense())


@pytest.fixture
def gpu() -> int:
    if 0 not in occator.list_devices():
        pytest.skip("needs a GPU")
    return 0


@pytest.fixture(params=["cpu", "gpu"])
def device(request: pytest.FixtureRequest) -> Any:
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def torch() -> Any:
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(gpu: int) -> Any:
    return pytest.importorskip("cupy")


MUTABLE = ["numpy-cpu", "torch-cpu", "cupy-gpu", "torch-gpu"]
OTHERS = [f"{name}-{place}" for name in ("jax", "tensorflow", "drjit") for place in ("cpu", "gpu")]


@pytest.fixture(params=MUTABLE + OTHERS)
def arrays(request: pytest.FixtureRequest) -> Arrays:
    return _arrays_of(request)


@pytest.fixture(params=MUTABLE)
def mutable_arrays(request: pytest.FixtureRequest) -> Arrays:
    """The frameworks that least squares takes."""
    return _arrays_of(request)


def _arrays_of(request: pytest.FixtureRequest) -> Arrays:
    name, place = request.param.split("-")
    on_gpu = place == "gpu"
    device = request.getfixturevalue("gpu") if on_gpu else "cpu"
    module = pytest.importorskip(name)

    def put(array: NDArray[Any]) -> Any:
        if name == "torch":
            return module.tensor(array, device=device)
        if name == "jax":
            return module.device_put(array.copy(), module.devices(place)[0])
        if name == "tensorflow":
            with module.device(f"/{place}:0"):
                return module.identity(array.copy())
        if name == "drjit":
            suffix = {"float32": "f", "float64": "f64", "int32": "i", "int64": "i64"}
            backend = module.cuda if on_gpu else module.llvm
            return getattr(backend, "TensorX" + suffix[array.dtype.name])(array.copy())
        return module.array(array)

    def get(array: Any) -> NDArray[Any]:
        if name == "cupy":
            return np.asarray(array.get())
        return np.asarray(array.cpu() if name == "torch" else array)

    if name == "drjit" and not module.has_backend(
        module.JitBackend.CUDA if on_gpu else module.JitBackend.LLVM
    ):
        pytest.skip("Dr.Jit lacks this back end")
    return Arrays(device, put, get)
