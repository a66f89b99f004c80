"""The options of a factorization, between their Python names and the library's struct."""

import enum
from typing import Any

import numpy as np

from occator import _core
from occator._devices import device_ids, public_device
from occator._operands import FLOATS
from occator._options import choice, integer, integers

_DEFAULTS: dict[str, Any] = {
    "devices": None,
    "workload": "many_solves",
    "memory_limit": 0,
    "num_threads": 0,
    "ordering": "auto",
    "permutation": None,
    "block_sizes": None,
    "factorizer": "auto",
    "factorize_in_float": False,
    "check_factor": True,
}


def factor_options(**given: Any) -> _core.FactorOptions:
    """From arguments as `cholesky` takes them."""
    for name in given.keys() - _DEFAULTS.keys():
        raise TypeError(f"{name!r} is not an option; expected one of {', '.join(_DEFAULTS)}")
    given = _DEFAULTS | given
    options = _core.FactorOptions()
    options.devices = device_ids(given["devices"])
    options.workload = choice(_core.Workload, given["workload"], "workload")
    options.memory_limit = integer(given["memory_limit"], "memory_limit")
    options.num_threads = integer(given["num_threads"], "num_threads", 32)
    options.ordering = choice(_core.Ordering, given["ordering"], "ordering")
    options.permutation = integers(given["permutation"], "permutation")
    options.block_sizes = integers(given["block_sizes"], "block_sizes")
    options.factorizer = choice(_core.Factorizer, given["factorizer"], "factorizer")
    options.factorize_in_float = bool(given["factorize_in_float"])
    options.check_factor = bool(given["check_factor"])
    return options


def option_arguments(options: _core.FactorOptions) -> dict[str, Any]:
    """The arguments for which `factor_options` gives those, in types that JSON has."""
    values = {name: getattr(options, name) for name in _DEFAULTS}
    values["devices"] = list(map(public_device, options.devices)) or None
    return {k: v.name if isinstance(v, enum.Enum) else v for k, v in values.items()}


def precision(dtype: Any) -> str:
    """Reads the dtypes of NumPy and PyTorch."""
    text = str(dtype)
    name = text.removeprefix("torch.") if text.startswith("torch.") else np.dtype(dtype).name
    if name not in FLOATS:
        raise TypeError(f"dtype is {name}; expected float32 or float64")
    return name
