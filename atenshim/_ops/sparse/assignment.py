"""Writing to cells of a sparse tensor: the entries there go, and the value's come in."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from atenshim._core.derivative import is_recorded
from atenshim._core.mutation import overwrite, snapshot
from atenshim._core.registry import OPS, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.cells import Cells
from atenshim._kernels.ordering import factorize
from atenshim._ops.indexing.indexing import fitted
from atenshim._ops.shape import views
from atenshim._ops.sparse.conversion import as_entries
from atenshim._ops.sparse.gathering import cell_keys, sparse_outer_axes, strided_indices
from atenshim._ops.sparse.slicing import WHOLE, inside, split_key
from atenshim._ops.sparse.stored_cells import StoredCells
from atenshim._pattern.matching import matches
from atenshim._pattern.pattern import Coo, Pattern
from atenshim._primitives.broadcasting import broadcast_entries, on_union, padded_to
from atenshim._primitives.cells import Update
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, assemble_like, entries, is_sparse
from atenshim._primitives.index_checks import MASK_DTYPES, advanced_cells
from atenshim._primitives.index_keys import BasicIndex, Key, parse_key


def _indexed_to_suit(input: Tensor, touched_dims: int, value: Tensor) -> Entries:
    """The input's entries, with every dim indexed that the write selects in or that the value has sparse."""
    stored = entries(input).with_indexed_dims(touched_dims)
    return stored.scalars() if is_sparse(value) and value.dense_dim() < len(stored.dense_shape) else stored


def _incoming(value: Tensor, shape: tuple[int, ...], dense_shape: tuple[int, ...]) -> Entries:
    """The entries of `value`, broadcast to the `shape` that is written to."""
    pattern, values = broadcast_entries(as_entries(padded_to(value, len(shape)), len(shape) - len(dense_shape)), shape)
    return Entries(pattern, values.expand(pattern.count, *dense_shape))


def _replaced(input: Tensor, stored: Entries, gone: Array, coords: Sequence[Array], values: Tensor) -> Tensor:
    keep = np.ones(stored.pattern.count, bool)
    keep[gone] = False
    kept = stored.where(keep).canonical()
    if not len(values) and not is_recorded((values,)):
        return assemble_like(kept, input)
    added = Entries(Coo(kept.pattern.shape, coords, len(values)), values)
    old, new = on_union([kept.tensor(), added.tensor()], input._shape)  # a merge, which leaves the old in order
    return assemble_like(Entries(old.pattern, old.values + new.values), input)


def with_slice(input: Tensor, key: BasicIndex, value: Tensor) -> Tensor:
    while key and key[-1] == WHOLE:
        key = key[:-1]
    stored = _indexed_to_suit(input, sum(item is not None for item in key), value)
    key, extra = split_key(key, len(stored.pattern.shape))
    key += extra  # only None is left
    sizes = iter(stored.pattern.shape)
    spans = [None if item is None else range(next(sizes))[item] for item in key]
    shape = (*(1 if span is None else len(span) for span in spans if not isinstance(span, int)), *stored.dense_shape)
    pattern, values = _incoming(fitted(value, shape), shape, stored.dense_shape)
    local, coords = iter(pattern.coords), []
    for span in spans:
        if isinstance(span, int):
            coords.append(np.full(pattern.count, span))
        elif (coord := next(local)) is not None and span is not None:
            coords.append(coord.astype(np.int64) * span.step + span.start)
    return _replaced(input, stored, inside(stored.pattern, key), coords, values)


def _last_of_equals(keys: Array, bound: int) -> tuple[Array, Array]:
    """The distinct keys, and which of `keys` have no equal after them."""
    distinct, which = factorize(keys, bound)
    last = np.empty(len(distinct), np.int64)
    last[which] = steps = np.arange(len(keys))
    return distinct, last[which] == steps


def _targets(input: Tensor, pattern: Pattern, cells: Cells) -> tuple[Array, list[Array]]:
    """The entries in the `cells`, and masks that broadcast to the index, and all hold where it last names a cell."""
    if sparse_outer_axes(cells, input):
        is_inside, is_last = np.ones(pattern.count, bool), []
        for dim, coordinate in zip(cells.dims, cells.coordinates, strict=True):
            is_inside &= np.isin(pattern.coords[dim], coordinate)
            is_last.append(_last_of_equals(coordinate.reshape(-1), cells.shape[dim])[1].reshape(coordinate.shape))
        return is_inside.nonzero()[0], is_last
    distinct, last = _last_of_equals(cell_keys(cells), prod(cells.shape[dim] for dim in cells.dims))
    return matches(pattern, cells.dims, distinct)[1], [last.reshape(cells.index_shape)]


def _updated(update: Update) -> Tensor:
    input, cells, value, reduce, include_self = update
    if input._sparse is None or not input.ndim:
        result = update._replace(input=input.to_dense(), values=dense_result(value, "the source")).result()
        return result if input._sparse is None else result.to_sparse()
    if reduce not in (None, "sum"):
        raise NotImplementedError(
            f"a sparse tensor can be assigned to and added to, but not reduced into by {reduce!r}"
        )
    stored = _indexed_to_suit(input, cells.dims[-1] + 1, value)
    incoming, gone = _incoming(value, cells.picked_shape, stored.dense_shape), np.empty(0, np.int64)
    index_dims = slice(cells.place, cells.place + len(cells.index_shape))

    def at_incoming(per_cell: Array) -> Array:
        picked = np.broadcast_to(per_cell, cells.index_shape)[incoming.pattern.coords[index_dims]]
        return np.broadcast_to(picked, incoming.pattern.count)

    if reduce is None or not include_self:
        gone, is_last = _targets(input, stored.pattern, cells)
        for mask in is_last if reduce is None else ():  # the last write to a cell wins
            incoming = incoming.where(at_incoming(mask))
    coords = list(incoming.pattern.coords)
    del coords[index_dims]
    for dim, coordinate in zip(cells.dims, cells.coordinates, strict=True):
        coords.insert(dim, at_incoming(coordinate))
    return _replaced(input, stored, gone, coords, incoming.values)


def _install(name: str) -> None:
    plan = OPS[name].strided.__wrapped__  # type: ignore[attr-defined]
    sparse_kernel(name)(lambda *args, **kwargs: _updated(plan(*args, **kwargs)))


for _name in ("index_add", "index_copy", "index_fill", "scatter", "scatter_add"):
    _install(_name)


def _clears_by_mask(input: Tensor, mask: Tensor | None, value: Tensor) -> bool:
    """As in `x[x < t] = 0`, where the strided mask may hold at nearly every cell."""
    if mask is None or not is_sparse(input) or is_sparse(mask) or mask.dtype not in MASK_DTYPES:
        return False
    is_zero = not value.ndim and not is_recorded((value,)) and not value
    return is_zero and mask.ndim > 0 and mask._shape == input._shape[: mask.ndim]


@sparse_kernel("index_put")
def _index_put(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False) -> Tensor:
    if not accumulate and len(indices) == 1 and _clears_by_mask(input, mask := indices[0], values):
        assert mask is not None
        stored = entries(input).with_indexed_dims(mask.ndim)
        return assemble_like(stored.where(mask._array[stored.pattern.coords[: mask.ndim]] == 0).canonical(), input)
    plan = OPS["index_put"].strided.__wrapped__  # type: ignore[attr-defined]
    return _updated(plan(input, strided_indices(input._shape, indices), values, accumulate))


def _assigned_in_place(stored: StoredCells, key: Key, value: Tensor) -> bool:
    """Write to stored cells, or clear a row or column. False for any other write."""
    if is_sparse(value) or value.dtype is not stored.tensor.dtype:
        return False
    if key.advanced:
        if (
            not key.keeps_all
            or any(index is None or is_sparse(index) for index in key.advanced)
            or len(key.advanced) != 2
        ):
            return False
        cells = advanced_cells(stored.tensor._shape, key.advanced)
        if sparse_outer_axes(cells, stored.tensor):
            return False
        new = np.broadcast_to(fitted(value, cells.picked_shape)._array, cells.picked_shape).flatten()
        return stored.write(stored.entries_at(cells), new)
    picks = [(dim, item) for dim, item in enumerate(key.basic) if isinstance(item, int)]
    if value.ndim or not picks or len(picks) + key.basic.count(WHOLE) < len(key.basic):
        return False
    if len(picks) == 2:
        return stored.write(np.array([stored.entry_at(picks[0][1], picks[1][1])]), value._array.reshape(1))
    return not value._array and stored.write(line := stored.entries_in(*picks[0]), value._array.repeat(len(line)))


@sparse_kernel("_assign")
def _assign(input: Tensor, key: Any, value: Tensor) -> Tensor:
    if input._sparse is None:
        return OPS["_assign"].strided(input, key, value)  # type: ignore[no-any-return]
    parsed = parse_key(input._shape, key)
    if (stored := StoredCells.of(input, value)) and _assigned_in_place(stored, parsed, value):
        return input
    before, value = snapshot(input, [value]) if is_recorded((input, value)) else (input, value)
    if not parsed.advanced:
        result = with_slice(before, parsed.basic, value.to(input.dtype))
    elif parsed.keeps_all:
        result = before.index_put(parsed.advanced, value)
    else:
        part = views.basic_index(before, parsed.basic).index_put(parsed.advanced, value)
        result = with_slice(before, parsed.basic, part)
    return overwrite(input, result._in_layout_of(input), from_target=True)
