"""The memory under a strided tensor, and the ops that address it directly.

There is no storage object in a Tensor. Its storage is the array that NumPy's chain of `base` arrays ends in.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple, Unpack

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dim
from atenshim._core.derivative import view
from atenshim._core.mutation import become
from atenshim._core.registry import attach, export, function, method, op
from atenshim._core.size import contiguous_strides
from atenshim._core.storage import Version
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._ops.casting import empty_channels_last
from atenshim._ops.meta import meta_tensor
from atenshim._ops.options import Options, resolve
from atenshim._ops.rows import add_rows, take_rows
from atenshim.c10 import Layout, MemoryFormat, ScalarType
from atenshim.c10.device import CPU
from atenshim.c10.limits import check_shape
from atenshim.c10.scalar_type import FROM_NUMPY


def address(array: Array) -> int:
    return int(array.ctypes.data)


def extent(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements lie between the first of a strided layout and its last, inclusive."""
    return 0 if 0 in shape else 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))


def _locate(array: Array) -> tuple[Array, int]:
    root = array
    while (
        isinstance(root.base, np.ndarray) and min(root.base.strides, default=0) >= 0 and not root.base.dtype.hasobject
    ):
        root = root.base
    if root.flags.c_contiguous:
        memory = np.asarray(root).reshape(-1).view(np.uint8)
    else:
        first = np.asarray(root)[(slice(1),) * root.ndim].reshape(1).view(np.uint8)
        memory = np.lib.stride_tricks.as_strided(first, (extent(root.shape, root.strides) - 1 + root.itemsize,), (1,))
    before, misalignment = divmod(max(address(array) - address(root), 0), array.itemsize)
    count = max(len(memory) - misalignment, 0) // array.itemsize
    buffer = memory[misalignment : misalignment + count * array.itemsize].view(array.dtype)
    if not array.flags.writeable:
        buffer.flags.writeable = False
    return buffer, min(before, count)


def root_buffer(tensor: Tensor) -> tuple[Array, int]:
    """A strided tensor's whole storage as a flat array of its dtype, and the position of its first element there.

    Tensors share a storage when their buffers have the same `address`.
    """
    return _locate(tensor._array)


def _check_layout(size: Sequence[int], stride: Sequence[int], offset: int) -> None:
    check_shape(size)
    if len(size) != len(stride):
        raise RuntimeError(f"mismatch in length of strides {list(stride)} and shape {list(size)}")
    if offset < 0 or min(stride, default=0) < 0:
        raise RuntimeError(f"strides and storage offset must not be negative, but got {list(stride)} and {offset}")
    check_shape((extent(size, stride), 16))  # its bytes must be countable in any dtype


def strided_array(buffer: Array, offset: int, size: Sequence[int], stride: Sequence[int]) -> Array:
    """A view of a flat buffer, with the offset and the strides in elements. It never reaches outside the buffer."""
    _check_layout(size, stride, offset)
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


@function
def empty_strided(size: Shape, stride: Shape, **options: Unpack[Options]) -> Tensor:
    shape, strides = int_tuple((), size), int_tuple((), stride)
    _check_layout(shape, strides, 0)
    return resolve(options).strided(
        shape, lambda _, dtype: strided_array(np.zeros(extent(shape, strides), dtype), 0, shape, strides)
    )


@method
def new_empty_strided(input: Tensor, size: Shape, stride: Shape, **options: Unpack[Options]) -> Tensor:
    return empty_strided(size, stride, **resolve(options, input)._asdict())


@method
def storage_offset(input: Tensor) -> int:
    return root_buffer(input)[1] if input.layout is Layout.Strided and not input.is_meta else 0


def require_storage(tensor: Tensor) -> None:
    if tensor.layout is not Layout.Strided:
        raise NotImplementedError(f"only a strided tensor has storage; use a {tensor.layout} one's values or indices")


@export
class UntypedStorage:
    """The memory under a tensor, counted in bytes."""

    device = CPU

    def __init__(self, buffer: Array, version: Version) -> None:
        self._buffer, self._version = buffer, version

    def data_ptr(self) -> int:
        self._version.escaped = True
        return address(self._buffer) if self._buffer.size else 0

    def nbytes(self) -> int:
        return self._buffer.nbytes

    def element_size(self) -> int:
        return self._buffer.itemsize

    def size(self) -> int:
        return len(self._buffer)

    __len__ = size

    def __getitem__(self, position: int) -> Any:
        return self._buffer[operator.index(position)].item()

    def tolist(self) -> Any:
        return wrap(self._buffer).tolist()

    def untyped(self) -> UntypedStorage:
        return UntypedStorage(self._buffer.view(np.uint8), self._version)

    def __repr__(self) -> str:
        return f"[torch.storage.{type(self).__name__}(device=cpu) of size {len(self)}]"


@export
class TypedStorage(UntypedStorage):
    """The memory under a tensor, counted in its elements."""

    @property
    def dtype(self) -> ScalarType:
        return FROM_NUMPY[self._buffer.dtype]


@export
def is_storage(obj: object) -> bool:
    return isinstance(obj, UntypedStorage)


@attach
def storage(self: Tensor) -> Any:
    require_storage(self)
    return TypedStorage(root_buffer(self)[0], self._shared_version())


@attach
def untyped_storage(self: Tensor) -> Any:
    return storage(self).untyped()


@method
def is_set_to(input: Tensor, tensor: Tensor) -> bool:
    mine, theirs = ((address(each._array), each._shape, each.stride()) for each in (input, tensor))
    return mine == theirs


class _Window(NamedTuple):
    """A strided layout in a storage, with its offset counted from the first element of the viewed tensor."""

    size: tuple[int, ...]
    stride: tuple[int, ...]
    shift: int = 0

    def positions(self) -> Array:
        axes = np.indices(self.size, sparse=True)
        steps = (axis * (step if axis.size > 1 else 0) for axis, step in zip(axes, self.stride, strict=True))
        return np.asarray(sum(steps, start=self.shift)).reshape(-1)


def _as_strided_gradient(g: Tensor, source: _Window, window: _Window) -> Tensor:
    """Sum the gradient by place in memory, and share each sum among the input's elements that lie there."""
    own, seen = source.positions(), window.positions()
    places, numbers = np.unique(np.concatenate([own, seen]), return_inverse=True)
    own, seen = numbers[: len(own)], numbers[len(own) :]
    totals = take_rows(add_rows(g.reshape(-1), seen, len(places)), own)
    return (totals / wrap(np.bincount(own)[own])).reshape(source.size)


@view(_as_strided_gradient)
def _as_strided(input: Array, source: _Window, window: _Window) -> Array:
    if input.size and any(
        size > 1 and step * input.itemsize != actual
        for size, step, actual in zip(source.size, source.stride, input.strides, strict=True)
    ):
        raise RuntimeError("autograd cannot follow a write to an as_strided view of a tensor with gaps in its memory")
    buffer, offset = _locate(input)
    return strided_array(buffer, offset + window.shift, window.size, window.stride)


@op(inplace="metadata")
def as_strided(input: Tensor, size: Shape, stride: Shape, storage_offset: int | None = None) -> Tensor:
    shift = 0 if storage_offset is None else operator.index(storage_offset) - root_buffer(input)[1]
    window = _Window(int_tuple((), size), int_tuple((), stride), shift)
    return _as_strided(input, _Window(input._shape, input.stride()), window)


def _unfold_gradient(g: Tensor, input_shape: tuple[int, ...], dim: int, size: int, step: int) -> Tensor:
    positions = (np.arange(g._shape[dim])[:, None] * min(step, input_shape[dim]) + np.arange(size)).reshape(-1)
    windows = g.movedim((dim, -1), (0, 1)).flatten(0, 1)
    return add_rows(windows, positions, input_shape[dim]).movedim(0, dim)


@view(_unfold_gradient)
def _unfold(input: Array, dim: int, size: int, step: int) -> Array:
    shape, strides = [*input.shape, size], [stride // input.itemsize for stride in input.strides]
    strides.append(strides[dim])
    shape[dim], strides[dim] = (shape[dim] - size) // step + 1, strides[dim] * step
    return strided_array(*_locate(input), shape, strides)


@method
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    dim, size, step = wrap_dim(dimension, input.ndim), operator.index(size), operator.index(step)
    length = input._shape[dim] if input.ndim else 1
    if not 0 <= size <= length or step <= 0:
        raise RuntimeError(f"unfold() needs a size in [0, {length}] and a positive step, but got {size} and {step}")
    return _unfold(input, dim, size, step) if input.ndim else input.reshape(1)[:size]


def _grown(buffer: Array, count: int) -> Array:
    if count <= len(buffer):
        return buffer
    grown = wrap(buffer).new_zeros(count)._array
    grown[: len(buffer)] = buffer
    return grown


@method
def resize_(
    input: Tensor, *sizes: int | Shape, size: Shape | None = None, memory_format: MemoryFormat | None = None
) -> Tensor:
    """Lay a new shape over the storage. One that does not fit moves the tensor to larger memory, without its views."""
    shape = int_tuple(sizes, size)
    check_shape(shape)
    if input.requires_grad and shape != input._shape:
        raise RuntimeError("cannot resize variables that require grad")
    if shape == input._shape and (memory_format is None or input.is_contiguous(memory_format)):
        return input
    if input.is_meta:
        return become(input, meta_tensor(shape, input.dtype))
    strides = contiguous_strides(shape)
    if memory_format not in (None, MemoryFormat.Contiguous):
        strides = empty_channels_last(shape, np.dtype(np.uint8), memory_format).strides
    buffer, offset = root_buffer(input)
    return become(input, wrap(strided_array(_grown(buffer, offset + prod(shape)), offset, shape, strides)))


@op
def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
    if input.is_sparse and the_template.is_sparse and memory_format is None:
        return input.resize_as_sparse_(the_template)
    if memory_format in (None, MemoryFormat.Preserve):
        return input.resize_(the_template.shape)
    return input.resize_(the_template.shape, memory_format=memory_format)


@method(overloads="default source_Tensor source_Storage source_Storage_storage_offset")
def set_(
    input: Tensor, source: Any = None, storage_offset: int = 0, size: Shape | None = None, stride: Shape | None = None
) -> Tensor:
    """Make the tensor a view of another's memory, or of a storage. Without a source it becomes empty."""
    require_storage(input)
    if source is None:
        source = input.new_zeros(0)
    if not isinstance(source, Tensor | UntypedStorage):
        raise TypeError(f"set_(): argument 'source' must be a Tensor or a storage, not {type(source).__name__}")
    if getattr(source, "dtype", input.dtype) is not input.dtype:
        raise RuntimeError(f"Could not set tensor of type {input.dtype} to a source of type {source.dtype}")  # type: ignore[union-attr]
    if isinstance(source, Tensor):
        (buffer, first), version = root_buffer(source), source._shared_version()
    else:
        memory, first, version = source.untyped()._buffer, 0, source._version
        buffer = memory[: len(memory) - len(memory) % input.itemsize].view(input.dtype.numpy)
    if size is not None:
        shape = int_tuple((), size)
        strides = int_tuple((), stride) if stride else contiguous_strides(shape)
        array = strided_array(buffer, first + operator.index(storage_offset), shape, strides)
    elif storage_offset or stride is not None:
        raise TypeError("set_(): storage_offset and stride need a size")
    else:
        array = source._array.view() if isinstance(source, Tensor) else buffer
    become(input, wrap(array))
    version.escaped = input._shared_version().escaped = True  # two counters now cover one memory
    return input
