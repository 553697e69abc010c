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
from atenshim._kernels.ordering import factorize
from atenshim._ops.indexing.indexing import fitted
from atenshim._ops.shape import views
from atenshim._ops.shape.joining import cat
from atenshim._ops.sparse.conversion import as_entries
from atenshim._ops.sparse.gathering import cell_keys, flat_coordinates, strided_indices
from atenshim._ops.sparse.slicing import WHOLE, inside, split_key
from atenshim._pattern.keys import ravel
from atenshim._pattern.matching import matches
from atenshim._pattern.pattern import Coo
from atenshim._primitives.broadcasting import broadcast_entries, padded_to
from atenshim._primitives.cells import Update
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, assemble_like, entries, is_sparse
from atenshim._primitives.index_keys import BasicIndex, parse_key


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
    pattern, kept = stored.where(keep)
    joined = [np.concatenate(pair) for pair in zip(pattern.coords, coords, strict=True)]
    result = Entries(Coo(pattern.shape, joined, pattern.count + len(values)), cat([kept, values]))
    return assemble_like(result.coalesced(), input)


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


def _updated(update: Update) -> Tensor:
    input, cells, value, reduce, include_self = update
    if input._sparse is None or not input.ndim:
        result = update._replace(input=input.to_dense(), values=dense_result(value, "the source")).result()
        return result if input._sparse is None else result.to_sparse()
    if reduce not in (None, "sum"):
        raise NotImplementedError(
            f"a sparse tensor can be assigned to and added to, but not reduced into by {reduce!r}"
        )
    stored, keys = _indexed_to_suit(input, cells.dims[-1] + 1, value), cell_keys(cells)
    incoming, at = _incoming(value, cells.picked_shape, stored.dense_shape), cells.place
    index_dims = slice(at, at + len(cells.index_shape))
    distinct, which = factorize(keys, prod(cells.shape[dim] for dim in cells.dims))
    if reduce is None and len(distinct) < len(keys):  # the last write to a cell wins
        last = np.empty(len(distinct), np.int64)
        last[which] = np.arange(len(keys))
        position = ravel(incoming.pattern.coords[index_dims], cells.index_shape, incoming.pattern.count)
        incoming = incoming.where(last[which[position]] == position)
    coords = list(incoming.pattern.coords)
    position = ravel(coords[index_dims], cells.index_shape, incoming.pattern.count)
    del coords[index_dims]
    for dim, coordinate in zip(cells.dims, flat_coordinates(cells), strict=True):
        coords.insert(dim, coordinate[position])
    gone = matches(stored.pattern, cells.dims, distinct[: 0 if reduce and include_self else None])[1]
    return _replaced(input, stored, gone, coords, incoming.values)


def _install(name: str) -> None:
    plan = OPS[name].strided.__wrapped__  # type: ignore[attr-defined]
    sparse_kernel(name)(lambda *args, **kwargs: _updated(plan(*args, **kwargs)))


for _name in ("index_add", "index_copy", "index_fill", "scatter", "scatter_add"):
    _install(_name)


@sparse_kernel("index_put")
def _index_put(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False) -> Tensor:
    plan = OPS["index_put"].strided.__wrapped__  # type: ignore[attr-defined]
    return _updated(plan(input, strided_indices(input._shape, indices), values, accumulate))


@sparse_kernel("_assign")
def _assign(input: Tensor, key: Any, value: Tensor) -> Tensor:
    if input._sparse is None:
        return OPS["_assign"].strided(input, key, value)  # type: ignore[no-any-return]
    parsed = parse_key(input._shape, key)
    before, value = snapshot(input, [value]) if is_recorded((input, value)) else (input, value)
    if not parsed.advanced:
        result = with_slice(before, parsed.basic, value.to(input.dtype))
    elif parsed.keeps_all:
        result = before.index_put(parsed.advanced, value)
    else:
        part = views.basic_index(before, parsed.basic).index_put(parsed.advanced, value)
        result = with_slice(before, parsed.basic, part)
    return overwrite(input, result._in_layout_of(input), from_target=True)
