"""Options, checked here so that an error can name them."""

import enum
import operator
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

_Enum = TypeVar("_Enum", bound=enum.Enum)


def integer(value: Any, name: str, bits: int = 64) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} is {value!r}; expected an integer")
    if abs(operator.index(value)) >= 2 ** (bits - 1):
        raise ValueError(f"{name} is {value}; expected an integer of at most {bits} bits")
    return operator.index(value)


def integers(values: Any, name: str) -> list[int]:
    """Reads a sequence or an array of any framework. None is empty."""
    if values is None:
        return []
    array = np.asarray(values.tolist() if hasattr(values, "tolist") else values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} has shape {array.shape} and dtype {array.dtype}; expected integers"
        )
    for extreme in (array.min(initial=0), array.max(initial=0)):
        integer(int(extreme), f"an entry of {name}", 32)
    return list(array.tolist())


def one_of(names: Iterable[str], value: Any, name: str) -> str:
    if not isinstance(value, str) or value not in names:
        raise ValueError(f"{name} is {value!r}; expected {' or '.join(map(repr, names))}")
    return value


def choice(kind: type[_Enum], value: Any, name: str) -> _Enum:
    return kind[one_of(kind.__members__, value, name)]
