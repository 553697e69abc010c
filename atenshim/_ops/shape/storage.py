"""The memory under a strided tensor, and the ops that address it directly.

There is no storage object in a Tensor. Its storage is the array that NumPy's chain of `base` arrays ends in.
"""

from __future__ import annotations

import operator
from math import prod
from typing import NamedTuple, Unpack

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dim
from atenshim._core.conjugates import Mirror
from atenshim._core.derivative import view
from atenshim._core.mutation import become
from atenshim._core.registry import function, method, op
from atenshim._core.size import contiguous_strides
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._primitives.allocation import empty_channels_last
from atenshim._primitives.buffers import (
    address,
    check_strides,
    extent,
    locate_in_buffer,
    root_buffer,
    strided_array,
)
from atenshim._primitives.meta import meta_tensor
from atenshim._primitives.moving import move_storage
from atenshim._primitives.options import Options, resolve
from atenshim._primitives.rows import add_rows, take_rows
from atenshim.c10 import Layout, MemoryFormat
from atenshim.c10.limits import check_shape


@function
def empty_strided(size: Shape, stride: Shape, **options: Unpack[Options]) -> Tensor:
    """`empty` with the given strides."""
    shape, strides = int_tuple((), size), int_tuple((), stride)
    check_strides(shape, strides, 0)
    return resolve(options).strided(
        shape, lambda _, dtype: strided_array(np.zeros(extent(shape, strides), dtype), 0, shape, strides)
    )


@method
def new_empty_strided(input: Tensor, size: Shape, stride: Shape, **options: Unpack[Options]) -> Tensor:
    """`empty_strided`, by default with this tensor's dtype and device."""
    return empty_strided(size, stride, **resolve(options, input)._asdict())


@method
def storage_offset(input: Tensor) -> int:
    """How many elements of its storage come before the tensor's first."""
    if input._placeholder is not None and input._placeholder.knows_strides:
        return input._placeholder.offset
    return root_buffer(input)[1] if input.layout is Layout.Strided else 0


@method
def is_set_to(input: Tensor, tensor: Tensor) -> bool:
    """Whether both tensors have one storage, offset, shape and strides."""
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
    buffer, offset = locate_in_buffer(input)
    return strided_array(buffer, offset + window.shift, window.size, window.stride)


@op(inplace="metadata")
def as_strided(input: Tensor, size: Shape, stride: Shape, storage_offset: int | None = None) -> Tensor:
    """A view of the tensor's storage with any shape, strides and offset that fit in it."""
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
    return strided_array(*locate_in_buffer(input), shape, strides)


@method
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """A view of windows of `size`, one every `step` along `dimension`. Their elements form a new last dim."""
    dim, size, step = wrap_dim(dimension, input.ndim), operator.index(size), operator.index(step)
    length = input._shape[dim] if input.ndim else 1
    if not 0 <= size <= length or step <= 0:
        raise RuntimeError(f"unfold() needs a size in [0, {length}] and a positive step, but got {size} and {step}")
    return _unfold(input, dim, size, step) if input.ndim else input.reshape(1)[:size]


@method
def resize_(
    input: Tensor, *sizes: int | Shape, size: Shape | None = None, memory_format: MemoryFormat | None = None
) -> Tensor:
    """Lay a new shape over the storage. One that does not fit moves the storage, and every view, to larger memory."""
    shape = int_tuple(sizes, size)
    check_shape(shape)
    if input.requires_grad and shape != input._shape:
        raise RuntimeError("a tensor that requires grad cannot be resized")
    if shape == input._shape and (memory_format is None or input.is_contiguous(memory_format)):
        return input
    if input.is_meta:
        return become(input, meta_tensor(shape, input.dtype))
    strides = contiguous_strides(shape)
    if memory_format not in (None, MemoryFormat.Contiguous):
        strides = empty_channels_last(shape, np.dtype(np.uint8), memory_format).strides
    if isinstance(input._placeholder, Mirror):
        raise RuntimeError("a conjugated view cannot be resized; call resolve_conj() first")
    buffer, offset = root_buffer(input)
    if (needed := offset + prod(shape)) > len(buffer):
        grown = input.new_zeros(needed)._array
        if len(buffer):  # an empty storage, such as most `out=` tensors have, is not worth the search for its views
            move_storage(input, grown.view(np.uint8))
        buffer = grown
    return become(input, wrap(strided_array(buffer, offset, shape, strides)))


@op
def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
    """`resize_(the_template.shape)`."""
    if input.is_sparse and the_template.is_sparse and memory_format is None:
        return input.resize_as_sparse_(the_template)
    if memory_format in (None, MemoryFormat.Preserve):
        return input.resize_(the_template.shape)
    return input.resize_(the_template.shape, memory_format=memory_format)
