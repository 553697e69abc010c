"""Finding entries by their coordinates, and pairing the entries of two patterns."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.csr import Csr
from atenshim._kernels.merging import merge
from atenshim._kernels.ordering import (
    are_equal,
    compress_rows,
    expand_pointers,
    factorize,
    find,
    is_increasing,
    sort_keys,
)
from atenshim._kernels.rows import take_rows
from atenshim._kernels.segments import Runs, Segments
from atenshim._kernels.selecting import find_cells
from atenshim._kernels.tuning import SCIPY_FROM, fits_pointers
from atenshim._pattern.keys import ravel
from atenshim._pattern.pattern import Compressed, Coo, Pattern
from atenshim.c10.limits import check_implicit_dense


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
    if len(pattern.shape) == 2 and len(dims) == 1 and fits_pointers(pattern.shape[dims[0]], pattern.count):
        matrix = pattern.matrix(transposed=dims[0] == 1)
        order, starts = matrix.order, matrix.pointers[wanted]
        lengths = matrix.pointers[wanted + 1] - starts
    else:
        keys, order = pattern.derived(_sorted_over, tuple(dims))
        wanted = wanted.astype(keys.dtype, copy=False)  # or searchsorted would widen all the keys
        starts = keys.searchsorted(wanted)
        lengths = keys.searchsorted(wanted, side="right") - starts
    pointers = np.zeros(len(wanted) + 1, np.int64)
    np.add.accumulate(lengths, out=pointers[1:], dtype=np.int64)
    check_implicit_dense((int(pointers[-1]),), "the entries of this result", "work on fewer rows at a time")
    which = expand_pointers(pointers)
    found = take_rows(starts - pointers[:-1], which)
    found += np.arange(len(found))
    return which, found if order is None else take_rows(order, found)


def locate(pattern: Pattern, coords: Sequence[Array], count: int) -> Array:
    """The entry of a canonical pattern at each of `count` cells, or -1."""
    if (
        len(coords) == 2
        and not pattern.block
        and pattern.count >= SCIPY_FROM
        and fits_pointers(max(pattern.shape), count + pattern.count)
    ):
        by_column = pattern.layout.by_column
        return find_cells(pattern.matrix(by_column), coords[by_column], coords[not by_column])
    keys, order = pattern.derived(_sorted_over, tuple(range(len(coords))))
    hits, places = find(keys, ravel(coords, pattern.shape, count).astype(keys.dtype, copy=False))
    positions = np.full(count, -1)
    positions[hits] = places if order is None else order[places]
    return positions


def have_same_entries(a: Pattern, b: Pattern) -> bool:
    if a is b:
        return True
    if (a.layout, a.shape, a.block, a.count) != (b.layout, b.shape, b.block, b.count):
        return False
    if isinstance(a, Compressed) and isinstance(b, Compressed):
        return are_equal(a.indices, b.indices) and are_equal(a.pointers, b.pointers)
    return all(map(are_equal, a.coords[::-1], b.coords[::-1]))


def are_mergeable(a: Pattern, b: Pattern) -> bool:
    """Whether `merged` takes these as they are."""
    if a.layout.is_compressed:
        return a.layout is b.layout and a.as_csr_or_csc() is not None and a.is_canonical and b.is_canonical
    return a.is_row_major and b.is_row_major


def merged(a: Pattern, b: Pattern, payload: tuple[Array, Array], union: bool) -> tuple[Pattern, Array, Array]:
    """The union or intersection of two canonical patterns of one shape, and each one's payload there, or zero."""
    count, by_column = a.count + b.count, a.layout.by_column
    if a.layout.is_compressed or (len(a.shape) == 2 and count >= SCIPY_FROM and fits_pointers(a.shape[0], count)):
        pointers, indices, left, right = merge(a.matrix(by_column), b.matrix(by_column), payload, union)
        if isinstance(a, Compressed):
            return a.with_lines(pointers, indices, a.span, canonical=True), left, right
        return Coo(a.shape, (expand_pointers(pointers), indices), len(indices), coalesced=True), left, right
    _, keys, left, right = merge(_as_one_row(a), _as_one_row(b), payload, union)
    return Coo.from_keys(a.shape, keys, coalesced=True), left, right


def _as_one_row(pattern: Pattern) -> Csr:
    return Csr((1, prod(pattern.shape)), np.array([0, pattern.count]), pattern.keys.astype(np.int64, copy=False))


def broadcast_intersection(a: Pattern, b: Pattern) -> tuple[Pattern, Array, Array]:
    """The intersection of two duplicate-free patterns whose dims of size 1 stretch, and either's entry at each."""
    shared = [dim for dim, (size, other) in enumerate(zip(a.shape, b.shape, strict=True)) if size == other]
    left, right = matches(b, shared, keys_over(a, shared))
    from_b = [size == 1 and other != 1 for size, other in zip(a.shape, b.shape, strict=True)]
    shape = [(b if stretched else a).shape[dim] for dim, stretched in enumerate(from_b)]
    coords = [b.coords[dim][right] if stretched else a.coords[dim][left] for dim, stretched in enumerate(from_b)]
    return Coo(shape, coords, len(left)), left, right


class Lines(NamedTuple):
    """Entries grouped by their coordinates in the dims that a reduction keeps."""

    pattern: Coo  # of the kept dims: one entry for each line that is not empty
    segments: Segments


def lines(pattern: Pattern, kept: tuple[int, ...]) -> Lines:
    return pattern.derived(_lines, kept)


def _lines(pattern: Pattern, kept: tuple[int, ...]) -> Lines:
    shape = [pattern.shape[dim] for dim in kept]
    bound, ndim = prod(shape), len(pattern.shape)
    if (
        isinstance(pattern, Compressed)
        and not pattern.block
        and kept == (*range(ndim - 2), ndim - 2 + pattern.layout.by_column)
    ):
        segments: Segments = Runs(pattern.pointers)
    elif not fits_pointers(bound, pattern.count):
        keys, slots = factorize(keys_over(pattern, kept), bound)
        return Lines(Coo.from_keys(shape, keys, coalesced=True), Segments(slots, len(keys)))
    elif kept == tuple(range(len(kept))) and pattern.is_row_major:
        segments = Runs(compress_rows(keys_over(pattern, kept), bound))
    else:
        segments = Segments(keys_over(pattern, kept), bound)
    return Lines(Coo.from_keys(shape, segments.filled, coalesced=True), segments)
