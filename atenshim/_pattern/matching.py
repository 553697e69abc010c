"""Finding entries by their coordinates, and pairing the entries of two patterns."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.merging import merge
from atenshim._kernels.ordering import concatenated_ranges, factorize, is_increasing, sort_keys
from atenshim._pattern.keys import ravel
from atenshim._pattern.pattern import Compressed, Coo, Pattern


def keys_over(pattern: Pattern, dims: Sequence[int]) -> Array:
    """Each entry's position within the given dims alone."""
    return ravel([pattern.coords[dim] for dim in dims], [pattern.shape[dim] for dim in dims], pattern.count)


class _Sorted(NamedTuple):
    keys: Array
    order: Array | None


def _sorted_over(pattern: Pattern, dims: tuple[int, ...]) -> _Sorted:
    keys = keys_over(pattern, dims)
    if is_increasing(keys, strictly=False):
        return _Sorted(keys, None)
    return _Sorted(*sort_keys(keys, prod(pattern.shape[dim] for dim in dims)))


def matches(pattern: Pattern, dims: Sequence[int], wanted: Array) -> tuple[Array, Array]:
    """Each pair of a position in `wanted` and an entry with that key over `dims`, in order of the first."""
    if len(pattern.shape) == 2 and len(dims) == 1 and pattern.shape[dims[0]] <= 4 * pattern.count:
        matrix = pattern.matrix(transposed=dims[0] == 1)
        order, starts = matrix.order, matrix.pointers[wanted]
        lengths = matrix.pointers[wanted + 1] - starts
    else:
        keys, order = pattern.derived(_sorted_over, tuple(dims))
        wanted = wanted.astype(keys.dtype, copy=False)  # or searchsorted would widen all the keys
        starts = keys.searchsorted(wanted)
        lengths = keys.searchsorted(wanted, side="right") - starts
    found = concatenated_ranges(starts, lengths)
    return np.arange(len(wanted)).repeat(lengths), found if order is None else order[found]


class Pairing(NamedTuple):
    """A pattern, and for each of its entries the entry of either operand there, or -1. None is the identity."""

    pattern: Pattern
    left: Array | None
    right: Array | None


def have_same_entries(a: Pattern, b: Pattern) -> bool:
    if a is b:
        return True
    if (a.layout, a.shape, a.block, a.count) != (b.layout, b.shape, b.block, b.count):
        return False
    if isinstance(a, Compressed) and isinstance(b, Compressed):
        return np.array_equal(a.pointers, b.pointers) and np.array_equal(a.indices, b.indices)
    return all(map(np.array_equal, a.coords[::-1], b.coords[::-1]))


def are_mergeable(a: Pattern, b: Pattern) -> bool:
    """Whether `merged` takes these as they are."""
    if a.layout.is_compressed:
        return a.layout is b.layout and not (a.block or a.batch_dim) and a.is_canonical and b.is_canonical
    return a.is_row_major and b.is_row_major


def merged(a: Pattern, b: Pattern, union: bool) -> Pairing:
    """The union or intersection of two canonical patterns of one shape."""
    if isinstance(a, Compressed) and isinstance(b, Compressed):
        pointers, indices, left, right = merge(a.pointers, a.indices, b.pointers, b.indices, a.span, union)
        return Pairing(Compressed(a.layout, a.shape, pointers, indices, (), a.index_dtype, True), left, right)
    # Cutting both key lists at the same keys gives rows for the threads to share.
    cuts = a.keys[1 << 14 :: 1 << 14]
    pointers_a, pointers_b = (np.concatenate([[0], p.keys.searchsorted(cuts), [p.count]]) for p in (a, b))
    _, keys, left, right = merge(pointers_a, a.keys, pointers_b, b.keys.astype(a.keys.dtype, copy=False), 0, union)
    return Pairing(Coo.from_keys(a.shape, keys, coalesced=True), left, right)


def joined(a: Pattern, b: Pattern) -> Pairing:
    """The intersection of two duplicate-free patterns of one rank, whose dims of size 1 stretch."""
    shared = [dim for dim, (size, other) in enumerate(zip(a.shape, b.shape, strict=True)) if size == other]
    left, right = matches(b, shared, keys_over(a, shared))
    from_b = [size == 1 and other != 1 for size, other in zip(a.shape, b.shape, strict=True)]
    shape = [(b if stretched else a).shape[dim] for dim, stretched in enumerate(from_b)]
    coords = [b.coords[dim][right] if stretched else a.coords[dim][left] for dim, stretched in enumerate(from_b)]
    return Pairing(Coo(shape, coords, len(left)), left, right)


class Lines(NamedTuple):
    """Entries grouped by their coordinates in the dims that a reduction keeps."""

    pattern: Coo  # of the kept dims: one entry for each line that is not empty
    of_entry: Array
    sizes: Array  # entries in each line


def lines(pattern: Pattern, kept: tuple[int, ...]) -> Lines:
    return pattern.derived(_lines, kept)


def _lines(pattern: Pattern, kept: tuple[int, ...]) -> Lines:
    shape = [pattern.shape[dim] for dim in kept]
    distinct, of_entry, sizes = factorize(keys_over(pattern, kept), prod(shape))
    return Lines(Coo.from_keys(shape, distinct, coalesced=True), of_entry, sizes)
