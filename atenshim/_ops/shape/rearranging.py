"""Copies with the elements reversed, rotated, repeated or padded."""

from __future__ import annotations

import operator

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dims
from atenshim._core.derivative import primitive, recorded_as
from atenshim._core.registry import function, method, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Number, Shape
from atenshim._kernels.arrays import Array
from atenshim._ops.shape.joining import cat
from atenshim._primitives.index_checks import index_array
from atenshim.c10 import MemoryFormat
from atenshim.c10.limits import check_shape


def fresh_copy(input: Tensor) -> Tensor:
    """A clone that is contiguous, if it is strided."""
    return input.clone(memory_format=MemoryFormat.Contiguous) if input._sparse is None else input.clone()


@primitive(input=lambda g, dims: _flip(g, dims))
def _flip(input: Tensor, dims: tuple[int, ...]) -> Array:
    return np.array(np.flip(input._array, dims), order="C")


def flipped_dims(axes: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    return wrap_dims(axes, ndim) if axes else ()


@op
def flip(input: Tensor, *axes: int | Shape, dims: int | Shape | None = None) -> Tensor:
    """A copy that runs backwards along the given dims."""
    if not axes and dims is None:
        raise TypeError("flip() needs the dims to reverse")
    return _flip(input, flipped_dims(int_tuple(axes, None if dims is None else int_tuple((dims,))), input.ndim))


@op
def fliplr(input: Tensor) -> Tensor:
    """A copy that runs backwards along dim 1."""
    if input.ndim < 2:
        raise RuntimeError(f"Input must be >= 2-d, but has size {list(input.shape)}")
    return flip(input, 1)


@op
def flipud(input: Tensor) -> Tensor:
    """A copy that runs backwards along dim 0."""
    if input.ndim < 1:
        raise RuntimeError("Input must be >= 1-d, but has no dims")
    return flip(input, 0)


@op
def rot90(input: Tensor, k: int = 1, dims: Shape = (0, 1)) -> Tensor:
    """Make `k` quarter turns, from the first of `dims` toward the second."""
    ndim = input.ndim
    if len(dims) != 2 or not all(-ndim <= dim < ndim for dim in dims) or not (dims[0] - dims[1]) % ndim:
        raise RuntimeError(f"rot90 expects two different dims of a {ndim}-d tensor, but got {list(dims)}")
    turns = operator.index(k) % 4
    if turns % 2:
        return flip(input, dims[turns == 1]).transpose(*dims)
    return flip(input, dims if turns else ())


@op
def roll(input: Tensor, shifts: int | Shape, dims: int | Shape | None = None) -> Tensor:
    """Shift the elements along `dims`, wrapping around the ends. Without `dims`, along the flattened order."""
    steps, axes = int_tuple((shifts,)), () if dims is None else int_tuple((dims,))
    if len(steps) == 1 and not axes:
        return roll(input.reshape(-1), steps, 0).reshape(input._shape)
    if not steps or len(steps) != len(axes):
        raise RuntimeError(f"roll(): shifts and dimensions must align, but got {list(steps)} and {list(axes)}")
    if not input.numel():
        return input.clone()
    for step, dim in zip(steps, axes, strict=True):
        size = input.size(dim)
        staying = -step % size
        input = cat([input.narrow(dim, staying, size - staying), input.narrow(dim, 0, staying)], dim)
    return recorded_as("roll", input)


@method
def repeat(input: Tensor, *times: int | Shape, repeats: Shape | None = None) -> Tensor:
    """Lay whole copies of the tensor side by side, the given number along each dim."""
    counts = int_tuple(times, repeats)
    if len(counts) < input.ndim:
        raise RuntimeError(f"repeat(): got {len(counts)} repeats for a tensor of {input.ndim} dimensions")
    sizes = (1,) * (len(counts) - input.ndim) + input._shape
    check_shape(counts)
    check_shape(shape := tuple(map(operator.mul, counts, sizes)))
    # Each repeated dim gets a new one in front of it, which is expanded and then merged with it.
    spaced: list[int] = []
    expanded: list[int] = []
    for count, size in zip(counts, sizes, strict=True):
        spaced += [size] if count == 1 else [1, size]
        expanded += [size] if count == 1 else [count, size]
    return recorded_as("repeat", fresh_copy(input.reshape(spaced).expand(expanded)).reshape(shape))


@op
def tile(input: Tensor, *times: int | Shape, dims: Shape | None = None) -> Tensor:
    """`repeat` that also takes fewer counts than dims. They apply to the last dims."""
    counts = int_tuple(times, dims)
    return repeat(input, (1,) * (input.ndim - len(counts)) + counts)


def _repeated_positions(repeats: Tensor, size: int, output_size: int | None) -> Array:
    counts = index_array("repeat_interleave", repeats)
    if counts.ndim > 1 or counts.size not in (1, size):
        raise RuntimeError(f"repeats must be one count, or one for each of {size}, but has size {list(counts.shape)}")
    if counts.size and counts.min() < 0:
        raise RuntimeError(f"repeats can not be negative, but one is {counts.min()}")
    total = int(counts.sum(dtype=np.float64)) if counts.size == size else counts.item() * size
    if output_size not in (None, total):
        raise RuntimeError(f"repeat_interleave: output_size is {output_size}, but the repeats sum to {total}")
    check_shape((total, counts.itemsize))
    return np.arange(size, dtype=counts.dtype).repeat(counts.reshape(-1))


@op(overloads="Tensor self_Tensor self_int")
def repeat_interleave(
    input: Tensor, repeats: Tensor | int | None = None, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    """Repeat each element, or each slice along `dim`, next to itself.

    With one argument, that is the repeats, and the result repeats 0, 1, 2, and so on.
    """
    if repeats is None:
        if input.ndim != 1:
            raise RuntimeError(f"repeat_interleave only accepts a 1D vector as repeats, not {list(input.shape)}")
        return wrap(_repeated_positions(input, len(input), output_size))
    if dim is None:
        input, dim = input.reshape(-1), 0
    counts = repeats if isinstance(repeats, Tensor) else wrap(np.asarray(operator.index(repeats)))
    return input.index_select(dim, wrap(_repeated_positions(counts, input.size(dim), output_size)))


def cropped(input: Tensor, pad: Shape) -> tuple[Tensor, list[int], list[int]]:
    """What is left after the negative amounts of `pad`, the padded shape, and where in it that part starts."""
    amounts = int_tuple((), pad)
    if len(amounts) % 2 or len(amounts) > 2 * input.ndim:
        raise RuntimeError(f"pad must hold a pair for each of at most {input.ndim} dims, but is {list(amounts)}")
    shape, starts = list(input._shape), [0] * input.ndim
    for dim, before, after in zip(reversed(range(input.ndim)), amounts[::2], amounts[1::2], strict=False):
        kept = shape[dim] + min(before, 0) + min(after, 0)
        if kept < 0:
            raise RuntimeError(f"padding by {before} and {after} crops more than the {shape[dim]} of dimension {dim}")
        if kept < shape[dim]:
            input = input.narrow(dim, max(-before, 0), kept)
        shape[dim], starts[dim] = shape[dim] + before + after, max(before, 0)
    return input, shape, starts


@function
def constant_pad_nd(input: Tensor, pad: Shape, value: Number = 0) -> Tensor:
    """Surround the tensor with `value`.

    `pad` holds a (before, after) pair for each of the last dims, last first. A negative amount crops.
    """
    kept, shape, starts = cropped(input, pad)
    result = input.new_full(shape, value)
    result[tuple(slice(start, start + size) for start, size in zip(starts, kept._shape, strict=True))] = kept
    return recorded_as("constant_pad_nd", result)
