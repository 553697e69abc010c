"""ATen's parallel loops, on the library's pool. A body runs in parallel where it releases the GIL."""

from __future__ import annotations

import functools
import operator
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

from atenshim._kernels.pool import get_num_threads, run_ranges

__all__ = [
    "GRAIN_SIZE",
    "divup",
    "get_num_threads",
    "get_thread_num",
    "in_parallel_region",
    "internal",
    "parallel_for",
    "parallel_reduce",
]

Value = TypeVar("Value")

GRAIN_SIZE = 32768
internal = SimpleNamespace(GRAIN_SIZE=GRAIN_SIZE)


class _Running(threading.local):
    chunk: int | None = None


_running = _Running()


def divup(x: int, y: int) -> int:
    """The quotient of two integers, rounded up."""
    return -(-x // y)


def in_parallel_region() -> bool:
    """Whether the caller is running inside `parallel_for` or `parallel_reduce`."""
    return _running.chunk is not None


def get_thread_num() -> int:
    """Below `get_num_threads()`, and distinct among the ranges of one loop, so it can index per-thread buffers."""
    return _running.chunk or 0


def _map_ranges(begin: int, end: int, grain_size: int, body: Callable[[int, int], Value]) -> list[Value]:
    begin, end = operator.index(begin), operator.index(end)
    if grain_size < 0:
        raise RuntimeError(f"grain_size must not be negative, but is {grain_size}")
    if begin >= end:
        return []
    chunks = min(get_num_threads(), divup(end - begin, max(operator.index(grain_size), 1)))
    if chunks == 1 or in_parallel_region():
        return [body(begin, end)]
    starts = range(begin, end, divup(end - begin, chunks))
    results: dict[int, Value] = {}

    def run(chunk: int, _next: int) -> None:
        _running.chunk = chunk
        try:
            results[chunk] = body(starts[chunk], min(starts[chunk] + starts.step, end))
        finally:
            _running.chunk = None

    run_ranges(run, range(len(starts) + 1))
    return [results[chunk] for chunk in range(len(starts))]


def parallel_for(begin: int, end: int, grain_size: int, f: Callable[..., object], *args: Any) -> None:
    """Call `f(start, stop, *args)` on ranges that cover [begin, end). `args` stand for what a C++ lambda captures."""
    _map_ranges(begin, end, grain_size, lambda start, stop: f(start, stop, *args))


def parallel_reduce(
    begin: int,
    end: int,
    grain_size: int,
    ident: Value,
    f: Callable[..., Value],
    sf: Callable[[Value, Value], Value],
    *args: Any,
) -> Value:
    """Combine `f(start, stop, ident, *args)` of each range with `sf`, in order."""
    partials = _map_ranges(begin, end, grain_size, lambda start, stop: f(start, stop, ident, *args))
    return partials[0] if len(partials) == 1 else functools.reduce(sf, partials, ident)
