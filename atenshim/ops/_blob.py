"""A tensor on memory that belongs to something else."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.size import contiguous_strides
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._ops.creation.construction import from_numpy
from atenshim._primitives.buffers import extent
from atenshim._primitives.options import resolve
from atenshim.c10 import Layout, TensorOptions
from atenshim.c10.limits import check_shape
from atenshim.c10.scalar_type import FROM_NUMPY


def _bytes_of(data: Any) -> Array:
    """A new array over the bytes, which every view of the tensor will keep alive."""
    if isinstance(data, int):
        raise TypeError(
            "from_blob() cannot check the bounds of a bare address; pass an array, as data_ptr(dtype) gives"
        )
    if not (data.flags.c_contiguous if isinstance(data, np.ndarray) else memoryview(data).c_contiguous):
        raise ValueError("from_blob() needs contiguous memory; describe any gaps with strides")
    if isinstance(data, np.ndarray):
        data = data.reshape(-1).view(np.uint8)  # bfloat16 has no buffer format
    return np.frombuffer(memoryview(data), np.uint8)


def from_blob(data: Any, sizes: Shape, *rest: Any) -> Tensor:
    """`from_blob(data, sizes, [strides], [deleter], [options])` on an ndarray or other buffer, which is not copied.

    The dtype defaults to an ndarray's own. `deleter(data)` runs when the last view of the tensor is gone.
    """
    memory, shape, remaining = _bytes_of(data), int_tuple((), sizes), list(rest)
    strides = int_tuple((), remaining.pop(0)) if remaining and isinstance(remaining[0], tuple | list) else None
    deleter = remaining.pop(0) if remaining and callable(remaining[0]) else None
    options: Any = TensorOptions(*remaining).keywords()
    request = resolve(options, FROM_NUMPY[data.dtype] if isinstance(data, np.ndarray) else None)
    if request.layout is not Layout.Strided or not request.device.is_cpu():
        raise RuntimeError(f"from_blob() makes strided CPU tensors, not {request.layout} on {request.device}")
    check_shape(shape)
    if strides is not None and (len(strides) != len(shape) or min(strides, default=0) < 0):
        raise RuntimeError(f"from_blob(): size {list(shape)} needs as many non-negative strides, not {list(strides)}")
    dtype = request.dtype
    if strides is None:
        strides = contiguous_strides(shape)
    if (reach := extent(shape, strides)) * dtype.itemsize > memory.size:
        raise RuntimeError(
            f"from_blob(): a {dtype} tensor of size {list(shape)} and strides {list(strides)} needs "
            f"{reach * dtype.itemsize} bytes, but the data has {memory.size}"
        )
    if deleter is not None:
        weakref.finalize(memory, deleter, data)
    array = np.ndarray(shape, dtype.numpy, memory, 0, [step * dtype.itemsize for step in strides])
    return request.finish(from_numpy(array))
