"""Lining up the entries of several operands."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from atenshim._core.derivative import is_recorded
from atenshim._core.tensor import Tensor, wrap
from atenshim._pattern.matching import are_mergeable, broadcast_intersection, have_same_entries, merged
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import Entries, entries
from atenshim._primitives.rows import take_rows, take_rows_or_zero
from atenshim.c10.limits import check_implicit_dense


def with_rank(stored: Entries, ndim: int) -> Entries:
    """With leading dims of size 1, up to `ndim` dims in all."""
    pattern = stored.pattern
    if (extra := ndim - len(pattern.shape) - len(stored.dense_shape)) == 0:
        return stored
    coords = (np.zeros(pattern.count, np.int32),) * extra + pattern.coords
    return Entries(Coo((1,) * extra + pattern.shape, coords, pattern.count, pattern.is_row_major), stored.values)


def broadcast_entries(stored: Entries, shape: Sequence[int]) -> Entries:
    """With the indexed dims broadcast to those of `shape`. Hybrid dims are left for the dense op to broadcast."""
    stored = with_rank(stored, len(shape))
    pattern = stored.pattern
    target = tuple(shape[: len(pattern.shape)])
    if pattern.shape == target:
        return stored
    dims = [dim for dim, size in enumerate(target) if size != pattern.shape[dim]]
    copies = prod(sizes := [target[dim] for dim in dims]) if pattern.count else 0
    check_implicit_dense((copies, pattern.count), "the entries of a broadcast sparse tensor", "broadcast it less")
    which, positions = np.divmod(np.arange(copies * pattern.count), max(pattern.count, 1))
    coords = [coord[positions] for coord in pattern.coords]
    for dim, coord in zip(dims, np.unravel_index(which, sizes) if copies else [which] * len(dims), strict=True):
        coords[dim] = coord
    return stored.taken(positions, coords, target)


def alike(operands: Sequence[Entries], ndim: int) -> list[Entries]:
    """With one rank, and the same number of indexed dims."""
    deciding = [stored for stored in operands if not _fits_any_split(stored)] or operands
    dense_dim = min(len(stored.dense_shape) for stored in deciding)
    return [
        with_rank(_with_dense_dims(stored, dense_dim), ndim).with_indexed_dims(ndim - dense_dim) for stored in operands
    ]


def _fits_any_split(stored: Entries) -> bool:
    """One with no entries, or no dims, must not cost the other operands their hybrid dims."""
    return not stored.pattern.count or not (stored.pattern.shape or stored.dense_shape)


def _with_dense_dims(stored: Entries, least: int) -> Entries:
    """For entries that fit any split, if they have fewer hybrid dims."""
    if len(stored.dense_shape) >= least:
        return stored
    pattern, shape = stored.pattern, (*stored.pattern.shape, *stored.dense_shape)
    shape = (1,) * (least - len(shape)) + shape
    indexed = len(shape) - least
    moved = Coo(shape[:indexed], pattern.coords[:indexed], pattern.count, pattern.is_row_major)
    return Entries(moved, stored.values.reshape(pattern.count, *shape[indexed:]))


def _paired(a: Entries, b: Entries, union: bool) -> tuple[Entries, Entries]:
    if a.pattern.layout is b.pattern.layout and a.pattern.block == b.pattern.block:
        a, b = a.canonical(), b.canonical()
        if have_same_entries(a.pattern, b.pattern):
            return a, Entries(a.pattern, b.values)
    elif a.pattern.as_csr_or_csc() is not None:
        a, b = a.canonical(), b.like(a.pattern).canonical()
    if not are_mergeable(a.pattern, b.pattern) or a.pattern.layout is not b.pattern.layout:
        a, b = a.coalesced(), b.coalesced()
    x, y = a.values, b.values
    if x.ndim == y.ndim == 1 and (x.itemsize, y.itemsize) in ((4, 4), (8, 8)) and not is_recorded((x, y)):
        pattern, left, right = merged(a.pattern, b.pattern, (x._array, y._array), union)
        return Entries(pattern, wrap(left)), Entries(pattern, wrap(right))
    numbers = np.arange(1, max(len(x), len(y)) + 1)  # travel in the values' place; from 1, since 0 means absent
    pattern, left, right = merged(a.pattern, b.pattern, (numbers[: len(x)], numbers[: len(y)]), union)
    return Entries(pattern, take_rows_or_zero(x, left - 1)), Entries(pattern, take_rows_or_zero(y, right - 1))


def on_union(tensors: Sequence[Tensor], shape: Sequence[int]) -> list[Entries]:
    """Each sparse tensor on one canonical pattern that holds the entries of all."""
    if len(tensors) == 2:
        a, b = entries(tensors[0]), entries(tensors[1])
        if a.pattern.shape == b.pattern.shape == shape:
            return list(_paired(a, b, union=True))
    first, *others = (broadcast_entries(stored, shape) for stored in alike([entries(x) for x in tensors], len(shape)))
    aligned = [first.canonical()]
    for stored in others:
        pairs = [_paired(earlier, stored, union=True) for earlier in aligned]
        aligned = [*(earlier for earlier, _ in pairs), pairs[0][1]]
    return aligned


def on_intersection(input: Tensor, other: Tensor, ndim: int) -> tuple[Entries, Entries]:
    """Both on the cells that they share. Neither is stretched to find them."""
    a, b = alike([entries(input), entries(other)], ndim)
    if a.pattern.shape == b.pattern.shape:
        return _paired(a, b, union=False)
    a, b = a.distinct(), b.distinct()
    pattern, left, right = broadcast_intersection(a.pattern, b.pattern)
    return Entries(pattern, take_rows(a.values, left)), Entries(pattern, take_rows(b.values, right))


def padded_to(tensor: Tensor, ndim: int) -> Tensor:
    """A strided tensor with leading dims of size 1."""
    return tensor if tensor.ndim == ndim else tensor.reshape((1,) * (ndim - tensor.ndim) + tensor._shape)
