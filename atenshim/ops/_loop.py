"""Compiling a ported loop the way that GCC compiles its original."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_interleaving = 0  # how many vectors LLVM is told to take in one step; 0 leaves that to it


def _interleave(vectors: int) -> None:
    from llvmlite.binding import set_option

    global _interleaving
    _interleaving = vectors
    set_option("", f"--force-vector-interleave={vectors}")


@contextmanager
def _one_vector_at_a_time() -> Iterator[None]:
    """LLVM would take four, and leave rows of 8, 16 or 24 floats to a slower tail. Its option is process-wide."""
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock:
        before = _interleaving  # a loop that another calls is compiled in the middle of its caller
        try:
            _interleave(1)
            yield
        finally:
            _interleave(before)


def loop(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, which takes the `options`, with C++'s ways: no GIL, fused multiply-add and unchecked division."""
    import numba

    from atenshim._kernels.loops.compiler import kept_on_disk

    if function is None:
        return functools.partial(loop, **options)
    cache = options.pop("cache", False)  # Numba's own cache raises where it cannot write, and has no lock
    dispatcher = numba.njit(**{"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"} | options)(function)
    if numba.config.DISABLE_JIT:
        return dispatcher
    dispatcher.compile = _one_vector_at_a_time()(dispatcher.compile)
    return kept_on_disk(dispatcher) if cache else dispatcher
