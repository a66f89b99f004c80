"""Formats the lines of a large file on all cores."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import BinaryIO

LINES_PER_CHUNK = 100_000

_format_lines: Callable[[slice], str]


def num_cores() -> int:
    return len(os.sched_getaffinity(0))


def write_lines(file: BinaryIO, count: int, format_lines: Callable[[slice], str]) -> None:
    """Writes format_lines(chunk), in order, for consecutive chunks of range(count)."""
    chunks = [slice(first, first + LINES_PER_CHUNK) for first in range(0, count, LINES_PER_CHUNK)]
    # Forked workers inherit the function with its arrays, which would be slow to send.
    with ProcessPoolExecutor(
        min(len(chunks), num_cores()), multiprocessing.get_context("fork"), _adopt, (format_lines,)
    ) as pool:
        file.writelines(pool.map(_format, chunks))


def _adopt(format_lines: Callable[[slice], str]) -> None:
    global _format_lines
    _format_lines = format_lines


def _format(chunk: slice) -> bytes:
    return _format_lines(chunk).encode()
