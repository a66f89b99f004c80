"""Numeric options, checked here so that an error can name them."""

import operator
import os
from typing import Any


def integer(value: Any, name: str) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} is {value!r}; expected an integer")
    if abs(operator.index(value)) >= 2**63:
        raise ValueError(f"{name} is {value}; expected an integer of at most 64 bits")
    return operator.index(value)


def thread_limit(num_threads: Any) -> int:
    """OpenMP ends the process if it cannot start as many threads as it is asked for."""
    return min(integer(num_threads, "num_threads"), os.cpu_count() or 1)
