"""Checked index arrays from users' tensors, and the way back."""

from __future__ import annotations

import numpy as np

import atenshim
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.ordering import expand_pointers
from atenshim._primitives.index_checks import BadIndexError, index_array

UNBOUNDED = 2**63 - 1


def plain(index: Tensor) -> Tensor:
    """A tensor with memory of its own, which a wrapper subclass such as PyG's `Index` lacks."""
    return atenshim.empty(index.shape, dtype=index.dtype).copy_(index) if index._has_dispatch else index


def vector(name: str, index: Tensor) -> Array:
    """The array of a 1-D index tensor, whose values are not looked at."""
    array = index_array(name, plain(index))
    if array.ndim != 1:
        raise BadIndexError(f"{name} must have one dim, but has size {list(array.shape)}")
    return array


def below(name: str, index: Array, bound: int) -> Array:
    """`index` as int64, once all of it is known to lie in [0, bound)."""
    index = index.astype(np.int64, copy=False)
    if index.size and index.view(np.uint64).max() >= bound:  # read as unsigned, a negative index is past every bound
        allowed = "negative" if bound == UNBOUNDED else f"outside [0, {bound})"
        raise BadIndexError(f"{name} holds index {index[(index < 0) | (index >= bound)][0]}, which is {allowed}")
    return index


def indices(name: str, index: Tensor, bound: int = UNBOUNDED) -> Array:
    """The values of a 1-D index tensor, each in [0, bound)."""
    return below(name, vector(name, index), bound)


def ascending(name: str, index: Array) -> Array:
    """`index`, once it is known not to fall along its last dim."""
    earlier, later = index[..., :-1], index[..., 1:]
    if (falls := later < earlier).any():
        raise ValueError(f"{name} must be sorted, but {earlier[falls][0]} is followed by {later[falls][0]}")
    return index


def boundaries(name: str, ptr: Tensor | None, total: int) -> Array:
    """Pointers that cut `total` items into groups. None makes one group."""
    if ptr is None:
        return np.array([0, total])
    cuts = ascending(name, indices(name, ptr, total + 1))
    if not len(cuts) or cuts[0] or cuts[-1] != total:
        found = f"runs from {cuts[0]} to {cuts[-1]}" if len(cuts) else "is empty"
        raise ValueError(f"{name} must run from 0 to {total}, but {found}")
    return cuts


def groups(name: str, ptr: Tensor | None, total: int) -> Array:
    """The group of each of the `total` items that `ptr` cuts up."""
    return expand_pointers(boundaries(name, ptr, total))


def pointers_of(counts: Array) -> Array:
    """The boundaries of groups of these sizes."""
    return np.concatenate([[0], counts.cumsum()])


def extent(*index: Tensor) -> int:
    """The smallest size that the indices fit."""
    return max((int(each.max()) + 1 for each in index if each.numel()), default=0)


def long_tensor(array: Array) -> Tensor:
    """An int64 tensor on an array that nobody else will write to."""
    return wrap(np.ascontiguousarray(array, np.int64))
