"""Allocation and floating-point state, shared by every kernel."""

import contextvars
from collections.abc import Callable
from importlib import import_module
from math import prod
from typing import Any, TypeAlias

import numpy as np

from atenshim._kernels.tuning import ALIGN_FROM_BYTES

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

_CACHE_LINE = 64

# NumPy keeps its error state in a context variable. Running in a copy of this context silences its
# warnings, as torch is silent, for a tenth of the cost of np.errstate.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")
ignoring_float_errors = _QUIET.copy
# That variable and its silent value, for calls that must keep the rest of the caller's context.
((FLOAT_ERRORS, IGNORED),) = _QUIET.items()


def ignoring_float_errors_in(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    outer = FLOAT_ERRORS.set(IGNORED)
    try:
        return function(*args, **kwargs)
    finally:
        FLOAT_ERRORS.reset(outer)


def aligned(allocate: Callable[..., Array], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """An array that starts on a cache line, so that vector loads of its rows do not straddle two."""
    size = prod(shape) * dtype.itemsize
    padded = allocate(size + _CACHE_LINE, np.uint8)
    start = -padded.ctypes.data % _CACHE_LINE
    # The memoryview makes the aligned part the root array, which is what a tensor reports as its storage.
    return np.frombuffer(padded.data[start : start + size], dtype).reshape(shape)


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Like np.empty, but a large array starts on a cache line."""
    is_small = prod(shape) * dtype.itemsize < ALIGN_FROM_BYTES
    return np.empty(shape, dtype) if is_small else aligned(np.empty, shape, dtype)


def index_type(largest: int) -> np.dtype[Any]:
    return _INT32 if largest < 2**31 - 1 else _INT64


_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


def float_limits(dtype: np.dtype[Any]) -> Any:
    """np.finfo, which does not know bfloat16."""
    return (np if dtype.kind in "fc" else import_module("ml_dtypes")).finfo(dtype)


def expanded(array: Array, shape: tuple[int, ...]) -> Array:
    """np.broadcast_to, for a shape that is known to fit, as a view that is as writable as the array."""
    if not (array.flags.c_contiguous and array.size and array.dtype.isbuiltin == 1):
        view = np.broadcast_to(array, shape)
        view.flags.writeable = array.flags.writeable
        return view
    steps = [0] * (len(shape) - array.ndim)
    for size, step in zip(array.shape, array.strides, strict=True):
        steps.append(0 if size == 1 else step)
    return np.ndarray(shape, array.dtype, array, 0, steps)  # in a third of the time
