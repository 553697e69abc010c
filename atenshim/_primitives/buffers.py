"""The memory under a strided tensor: the array that NumPy's chain of `base` arrays ends in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import Layout
from atenshim.c10.limits import check_shape


def address(array: Array) -> int:
    return int(array.ctypes.data)


def extent(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements lie between the first of a strided layout and its last, inclusive."""
    return 0 if 0 in shape else 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))


def repeated_dims(array: Array) -> tuple[int, ...]:
    """The dims that `expand` made, along which every element is the same memory."""
    return tuple(dim for dim, step in enumerate(array.strides) if not step and array.shape[dim] > 1)


def unexpanded(tensor: Tensor) -> Tensor:
    """A view that has each element of a strided tensor's memory once, and so can be written to."""
    for dim in repeated_dims(tensor._array) if 0 in tensor._array.strides else ():
        tensor = tensor.narrow(dim, 0, 1)
    return tensor


def root_array(array: Array) -> Array:
    """The array that holds all of the storage in which `array` lies."""
    while isinstance(base := array.base, np.ndarray) and min(base.strides, default=0) >= 0 and not base.dtype.hasobject:
        array = base
    return array


def whole_memory(array: Array) -> Array:
    """The bytes of the storage in which `array` lies."""
    root = root_array(array)
    if root.flags.c_contiguous:
        return np.asarray(root).reshape(-1).view(np.uint8)
    first = np.asarray(root)[(slice(1),) * root.ndim].reshape(1).view(np.uint8)
    return np.lib.stride_tricks.as_strided(first, (extent(root.shape, root.strides) - 1 + root.itemsize,), (1,))


def locate_in_buffer(array: Array) -> tuple[Array, int]:
    memory = whole_memory(array)
    before, misalignment = divmod(max(address(array) - address(memory), 0), array.itemsize)
    count = max(len(memory) - misalignment, 0) // array.itemsize
    buffer = memory[misalignment : misalignment + count * array.itemsize].view(array.dtype)
    if not array.flags.writeable:
        buffer.flags.writeable = False
    return buffer, min(before, count)


def root_buffer(tensor: Tensor) -> tuple[Array, int]:
    """A strided tensor's whole storage as a flat array of its dtype, and the position of its first element there.

    Tensors share a storage when their buffers have the same `address`.
    """
    return locate_in_buffer(tensor._array)


def check_strides(size: Sequence[int], stride: Sequence[int], offset: int) -> None:
    check_shape(size)
    if len(size) != len(stride):
        raise RuntimeError(f"size {list(size)} needs one stride for each dim, and the strides are {list(stride)}")
    if offset < 0 or min(stride, default=0) < 0:
        raise RuntimeError(f"strides and storage offset must not be negative, but got {list(stride)} and {offset}")
    check_shape((extent(size, stride), 16))  # its bytes must be countable in any dtype


def strided_array(buffer: Array, offset: int, size: Sequence[int], stride: Sequence[int]) -> Array:
    """A view of a flat buffer, with the offset and the strides in elements. It never reaches outside the buffer."""
    check_strides(size, stride, offset)
    if (needed := extent(size, stride)) and offset + needed > len(buffer):
        raise RuntimeError(
            f"sizes {list(size)}, strides {list(stride)} and storage offset {offset} need {offset + needed} elements, "
            f"which is out of bounds for a storage of {len(buffer)}"
        )
    if not needed:
        return buffer[offset:offset].reshape(size)
    # The stride of a dim of size one may be anything, even too large for NumPy.
    steps = [min(step, len(buffer)) * buffer.itemsize for step in stride]
    return np.ndarray(tuple(size), buffer.dtype, buffer.view(np.uint8), offset * buffer.itemsize, steps)


def require_storage(tensor: Tensor) -> None:
    if tensor.layout is not Layout.Strided:
        raise NotImplementedError(f"only a strided tensor has storage; use a {tensor.layout} one's values or indices")
