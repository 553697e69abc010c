"""New arrays in the memory order that torch would give them."""

from __future__ import annotations

from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._kernels.copying import copy_into
from atenshim._kernels.tuning import ALIGN_FROM_BYTES
from atenshim.c10 import MemoryFormat, ScalarType


def empty_array_like(array: Array, dtype: np.dtype[Any], memory_format: MemoryFormat | None = None) -> Array:
    preserve = memory_format in (None, MemoryFormat.Preserve)
    if memory_format is MemoryFormat.Contiguous or (preserve and (array.flags.c_contiguous or 0 in array.strides)):
        return aligned_empty(array.shape, dtype)
    return np.empty_like(array, dtype) if preserve else empty_channels_last(array.shape, dtype, memory_format)


def empty_channels_last(shape: tuple[int, ...], dtype: np.dtype[Any], memory_format: object) -> Array:
    if not isinstance(memory_format, MemoryFormat):
        raise TypeError(f"argument 'memory_format' must be torch.memory_format, not {memory_format!r}")
    rank = 4 if memory_format is MemoryFormat.ChannelsLast else 5
    if len(shape) != rank:
        raise RuntimeError(f"required rank {rank} tensor to use {memory_format}")
    return np.moveaxis(np.empty((shape[0], *shape[2:], shape[1]), dtype), -1, 1)


def cast_array(array: Array, dtype: ScalarType, memory_format: MemoryFormat | None = None) -> Array:
    """A copy. Complex numbers lose their imaginary part, except on the way to bool."""
    if (
        memory_format is None
        and array.nbytes < ALIGN_FROM_BYTES
        and array.flags.c_contiguous
        and array.dtype.kind != "c"
    ):
        return array.astype(dtype.numpy)
    result = empty_array_like(array, dtype.numpy, memory_format)
    if array.dtype.kind == "c" and not dtype.is_complex:
        array = array.real if dtype.category else array != 0
    copy_into(result, array)
    return result
