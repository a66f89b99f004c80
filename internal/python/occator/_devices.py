"""Devices as users name them, and as the library numbers them."""

import operator
import re
from collections.abc import Iterable
from typing import Any

from occator import _core

# "cpu", or the id of a GPU.
Device = int | str


def device_id(device: Any) -> int:
    """Reads "cpu", a GPU's id, "cuda:ID" or a `torch.device`."""
    text = str(operator.index(device) if hasattr(device, "__index__") else device)
    if text == "cpu":
        return _core.HOST
    if gpu := re.fullmatch(r"(?:cuda:)?([0-9]{1,9})", text):
        return int(gpu[1])
    raise ValueError(f"{device!r} is not a device; expected 'cpu', 'cuda:0' or a GPU's id")


def device_ids(devices: Any) -> list[int]:
    """Reads one device or several. The library takes an empty list for automatic."""
    if devices is None:
        return []
    if isinstance(devices, str) or not isinstance(devices, Iterable):
        return [device_id(devices)]
    ids = [device_id(device) for device in devices]
    if not ids:
        raise ValueError("the list of devices is empty; expected at least one, or None")
    return ids


def public_device(device: int) -> Device:
    return "cpu" if device == _core.HOST else device


def device_name(device: int) -> str:
    return "cpu" if device == _core.HOST else f"cuda:{device}"


def list_devices() -> dict[Device, str]:
    """Maps "cpu" and the id of each GPU to the device's name."""
    return {public_device(device): name for device, name in _core.device_names().items()}


def release_cached_memory() -> None:
    """Gives back the GPU and pinned memory that Occator keeps from dropped solvers."""
    _core.release_cached_memory()
