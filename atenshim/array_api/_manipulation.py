"""Manipulation and indexing functions."""

from __future__ import annotations

from collections.abc import Sequence

import atenshim
from atenshim import Tensor, moveaxis, tile
from atenshim._core.arguments import int_tuple, wrap_dims
from atenshim._core.types import Dims, Shape
from atenshim.array_api._dtypes import promoted

__all__ = [
    "broadcast_arrays",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "take",
    "take_along_axis",
    "tile",
    "unstack",
]


def broadcast_arrays(*arrays: Tensor) -> list[Tensor]:
    """Views of the arrays, all stretched to their common shape."""
    return list(atenshim.broadcast_tensors(*arrays))


def broadcast_to(x: Tensor, /, shape: Shape) -> Tensor:
    """A view of `x` stretched to `shape`."""
    return x.expand(shape)


def concat(arrays: Sequence[Tensor], /, *, axis: int | None = 0) -> Tensor:
    """The arrays end to end along `axis`, or flattened and then joined if that is None."""
    return atenshim.cat(promoted(*(array.flatten() if axis is None else array for array in arrays)), axis or 0)


def stack(arrays: Sequence[Tensor], /, *, axis: int = 0) -> Tensor:
    """The arrays side by side along a new axis."""
    return atenshim.stack(promoted(*arrays), axis)


def unstack(x: Tensor, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """The slices of `x` along `axis`, as a tuple."""
    return tuple(x.unbind(axis))


def expand_dims(x: Tensor, /, axis: int = 0) -> Tensor:
    """A view with a new axis of size 1 at `axis`."""
    return x.unsqueeze(axis)


def squeeze(x: Tensor, /, axis: int | Shape) -> Tensor:
    """A view without the given axes, which must have size 1."""
    if any(x.size(dim) != 1 for dim in int_tuple((axis,))):
        raise ValueError(f"cannot squeeze axis {axis} of shape {tuple(x.shape)}, whose size is not 1")
    return x.squeeze(axis)


def flip(x: Tensor, /, *, axis: Dims = None) -> Tensor:
    """`x` in reverse order along the given axes, or along all of them."""
    return x.flip(() if axis == () else wrap_dims(axis, x.ndim))


def permute_dims(x: Tensor, /, axes: Shape) -> Tensor:
    """A view with the axes in the order `axes`."""
    return x.permute(axes)


def repeat(x: Tensor, repeats: int | Tensor, /, *, axis: int | None = None) -> Tensor:
    """Each element `repeats` times in a row along `axis`, or in the flattened array."""
    return x.repeat_interleave(repeats.long() if isinstance(repeats, Tensor) else repeats, axis)


def reshape(x: Tensor, /, shape: int | Shape, *, copy: bool | None = None) -> Tensor:
    """The same elements in another shape. `copy` can demand a copy or forbid one."""
    result = x.reshape(shape)
    if copy is False and result._base is not (x if x._base is None else x._base):
        raise ValueError(f"cannot reshape strides {x.stride()} to {shape} without a copy")
    return result.clone() if copy else result


def roll(x: Tensor, /, shift: int | Shape, *, axis: Dims = None) -> Tensor:
    """`x` shifted along the given axes, with what falls off one end put at the other."""
    if axis is None:
        return x.roll(shift)
    axes = int_tuple((axis,))
    return x.roll([shift] * len(axes) if isinstance(shift, int) else shift, axes)


def _from_start(indices: Tensor, size: int) -> Tensor:
    return indices.long().where(indices >= 0, indices.long() + size)


def take(x: Tensor, indices: Tensor, /, *, axis: int | None = None) -> Tensor:
    """The slices of `x` at the given positions of `axis`."""
    if axis is None and x.ndim != 1:
        raise ValueError(f"take needs an axis for an array of {x.ndim} dimensions")
    return x.index_select(axis or 0, _from_start(indices, x.size(axis or 0)))


def take_along_axis(x: Tensor, indices: Tensor, /, *, axis: int = -1) -> Tensor:
    """For each line along `axis`, its elements at the positions in that line of `indices`."""
    return x.take_along_dim(_from_start(indices, x.size(axis)), axis)
