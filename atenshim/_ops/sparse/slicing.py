"""Ints, slices and None on a sparse tensor. The result is a view, or a strided copy once no sparse dim is left."""

from __future__ import annotations

from itertools import zip_longest
from typing import cast

import numpy as np

from atenshim._core.sparse_views import Step
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.maps import map_arrays
from atenshim._ops.shape import views
from atenshim._ops.sparse.stored_cells import StoredCells
from atenshim._ops.sparse.view_kernels import view_kernel
from atenshim._pattern.pattern import Compressed, Coo, Pattern
from atenshim._primitives.entries import Entries, entries, storage_of, view_like
from atenshim._primitives.full_gradients import with_linear_gradient
from atenshim._primitives.index_keys import BasicIndex, narrow_key
from atenshim._primitives.rows import take_rows

WHOLE = slice(None)


def split_key(key: BasicIndex, indexed_dim: int) -> tuple[BasicIndex, BasicIndex]:
    """The items for the indexed dims, one for each at least, and those for the hybrid dims."""
    used = 0
    for position, item in enumerate(key):
        if used == indexed_dim:
            return key[:position], key[position:]
        used += item is not None
    return key + (WHOLE,) * (indexed_dim - used), ()


def _span(item: int | slice, size: int) -> range:
    return range(item, item + 1) if isinstance(item, int) else range(size)[item]


def _candidates(pattern: Pattern, first: range) -> slice:
    """The run of entries outside which none has its first coordinate in range."""
    if (compressed := pattern.as_csr_or_csc()) is not None and not compressed.layout.by_column:
        return slice(int(compressed.pointers[first.start]), int(compressed.pointers[max(first.start, first.stop)]))
    if pattern.is_row_major:
        return slice(
            *pattern.coords[0].searchsorted(np.array([first.start, first.stop], pattern.coords[0].dtype)).tolist()
        )
    return slice(0, pattern.count)


def _within(coord: Array, span: range) -> Array:
    def test(block: Array) -> Array:
        offsets = block - span.start
        in_range = offsets.view(f"u{offsets.itemsize}") < max(span.stop - span.start, 0)  # a negative one is huge
        return in_range if span.step == 1 else in_range & (offsets // span.step * span.step == offsets)

    return map_arrays(test, (coord,), np.dtype(bool))


def inside(pattern: Pattern, key: BasicIndex) -> Array:
    """The positions of the entries that a key for the indexed dims covers."""
    spans = [
        _span(item, size) for item, size in zip((item for item in key if item is not None), pattern.shape, strict=True)
    ]
    run = _candidates(pattern, spans[0]) if spans else slice(0, pattern.count)
    keep = np.ones(max(run.stop - run.start, 0), bool)
    for coord, span, size in zip(pattern.coords, spans, pattern.shape, strict=True):
        if len(span) != size:
            keep &= _within(coord[run], span)
    return keep.nonzero()[0] + run.start


def _submatrix(stored: Entries, lines: range, across: range) -> Entries:
    """Of plain CSR or CSC, which it stays."""
    compressed = cast(Compressed, stored.pattern)
    if lines.step > 1:
        stored = stored.picked_lines(np.arange(lines.start, lines.stop, lines.step))
    elif len(lines) < compressed.lines:
        pointers = compressed.pointers[lines.start : lines.start + len(lines) + 1]
        run = slice(int(pointers[0]), int(pointers[-1]))
        part = compressed.with_lines(
            pointers - pointers[0], compressed.indices[run].copy(), compressed.span, compressed.known_canonical or None
        )
        stored = Entries(part, stored.values[run])
    if len(across) == compressed.span:
        return stored
    stored = stored.where(_within(cast(Compressed, stored.pattern).indices, across))
    compressed = cast(Compressed, stored.pattern)
    renumbered = (compressed.indices - across.start) // across.step
    return Entries(
        compressed.with_lines(compressed.pointers, renumbered, len(across), compressed.known_canonical), stored.values
    )


def _picks_a_batch(pattern: Compressed, key: BasicIndex) -> bool:
    return pattern.batch_dim > 0 and type(key[0]) is int and key.count(WHOLE) == len(key) - 1


def _batch(pattern: Compressed, values: Tensor, position: int) -> Entries:
    """One position along the first batch dim, on the same values."""
    lines, count = ((total // pattern.shape[0]) for total in (len(pattern.pointers) - 1, pattern.count))
    pointers = pattern.pointers[position * lines : (position + 1) * lines + 1]
    indices, shape = pattern.indices[pointers[0] : pointers[-1]], pattern.shape[1:]
    part = Compressed(pattern.layout, shape, pointers - pointers[0], indices, pattern.block, pattern.index_dtype)
    return Entries(part, values[position * count : (position + 1) * count])


def _selects(key: BasicIndex) -> bool:
    """Whether the key has more than whole dims, and no other slice."""
    return key.count(WHOLE) < len(key) and all(item == WHOLE for item in key if isinstance(item, slice))


def _is_coo_selection(input: Tensor, key: BasicIndex) -> bool:
    """torch copies the values when it selects along a sparse dim of a COO tensor."""
    return input.is_sparse and _selects(key) and int in map(type, key)


def _torch_selects(input: Tensor, key: BasicIndex) -> bool:
    """torch never slices. In a compressed tensor it selects batches, and lines unless they are blocked."""
    if input.is_sparse or not _selects(key):
        return _selects(key)
    pattern = storage_of(input).pattern
    is_batch = all(item == WHOLE for item in key[pattern.batch_dim : pattern.batch_dim + 2])
    return None not in key and (is_batch or not pattern.block)


def _sliced(input: Tensor, key: BasicIndex) -> Tensor:
    pattern, values = entries(input)
    outer, inner = split_key(key, len(pattern.shape))
    values = views.basic_index(values, (WHOLE, *inner)) if inner else values
    if outer.count(WHOLE) == len(outer) > 0:
        keeps_flag = pattern.count < 2 or int not in map(type, inner)
        return view_like(Entries(pattern, values).with_coalesced_flag(keeps_flag), input)
    if (compressed := pattern.as_csr_or_csc()) is not None and all(isinstance(item, slice) for item in outer):
        spans = [_span(item, size) for item, size in zip(outer, pattern.shape, strict=True) if item is not None]
        return view_like(
            _submatrix(Entries(compressed, values), *spans[:: -1 if compressed.layout.by_column else 1]), input
        )
    if isinstance(pattern, Compressed) and _picks_a_batch(pattern, outer):
        return _batch(pattern, values, cast(int, outer[0])).tensor()
    hits, dims = inside(pattern, outer), iter(zip(pattern.coords, pattern.shape, strict=True))
    shape, coords = [], []
    for item in outer:
        coord, size = (None, 1) if item is None else next(dims)
        if not isinstance(item, int):
            span = range(size)[item or WHOLE]
            shape.append(len(span))
            coords.append(np.zeros(len(hits), np.int32) if coord is None else (coord[hits] - span.start) // span.step)
    is_run = len(hits) > 0 and hits[-1] - hits[0] + 1 == len(hits) and not _is_coo_selection(input, key)
    picked = values[hits[0] : hits[-1] + 1] if is_run else take_rows(values, hits)
    if not shape:
        return picked.sum(0, dtype=values.dtype)
    dropped_dim = len(shape) < len(pattern.shape)
    flag = pattern.coalesced and not dropped_dim if input.is_sparse else pattern.is_row_major
    result = Entries(Coo(shape, coords, len(hits), flag or (dropped_dim and len(hits) < 2)), picked)
    return view_like(result if input.is_sparse else result.coalesced(), input)


def _with_part(whole: Tensor, part: Tensor, key: BasicIndex) -> Tensor:
    result = whole.clone()
    result[key] = part
    return result


def _one_slicing(first: Step, then: Step) -> tuple[BasicIndex] | None:
    keys = [(*step.args, *step.kwargs.values())[0] for step in (first, then)]
    if not all(isinstance(item, slice) for key in keys for item in key):
        return None
    spans = [range(size)[a][b] for size, a, b in zip_longest(first.shape, *keys, fillvalue=WHOLE)]
    return (tuple(slice(span.start, max(span.stop, span.start), span.step) for span in spans),)


@view_kernel(views.basic_index, _with_part, torch_runs=_torch_selects, merged=_one_slicing)
def _basic_index(input: Tensor, key: BasicIndex) -> Tensor:
    if [*map(type, key)] == [int, int] and (stored := StoredCells.of(input)):
        return stored.read(np.array([stored.entry_at(*cast(tuple[int, int], key))]), ())
    result = _sliced(input, key)
    if input._tracked and _torch_selects(input, key):
        return with_linear_gradient(result, lambda x: views.basic_index(x, key), input)
    return result


def _with_narrowed(whole: Tensor, part: Tensor, dim: int, start: int, length: int) -> Tensor:
    return _with_part(whole, part, narrow_key(whole._shape, dim, start, length))


@view_kernel(views.narrow, _with_narrowed)
def _narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    result = _sliced(input, narrow_key(input._shape, dim, start, length))
    return with_linear_gradient(result, lambda x: x.narrow(dim, start, length), input)  # torch has narrow_copy
