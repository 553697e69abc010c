"""Reducing bags of a table's rows. The bags are the rows of a CSR matrix, so summing them is one product."""

from __future__ import annotations

import numpy as np

from atenshim._core.derivative import primitive
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._ops.nn.embedding import Lookup, checked_rows, integers
from atenshim._pattern.pattern import Compressed
from atenshim._primitives.products import sddmm, spmm
from atenshim._primitives.rows import place_rows, take_rows
from atenshim.c10 import Layout


def _pointers(offsets: Tensor, count: int, include_last_offset: bool) -> Array:
    starts = integers("offsets", offsets)
    if include_last_offset and not len(starts):
        raise RuntimeError("include_last_offset: number of offsets should be at least 1")
    if len(starts) and starts[0] != 0:
        raise RuntimeError(f"offsets[0] has to be 0, but is {starts[0]}")
    bounds = np.append(starts, count if len(starts) else 0)
    if len(falls := np.flatnonzero(bounds[1:] < bounds[:-1])):
        raise RuntimeError(
            f"offsets must not decrease or pass the input's length, {count}, but offsets[{falls[0]}] is "
            f"{starts[falls[0]]}"
        )
    return bounds[:-1] if include_last_offset else bounds


def _table_gradient(g: Tensor, bags: Compressed, scale: Tensor, lookup: Lookup) -> Tensor:
    if lookup.sparse or lookup.by_frequency:
        return lookup.gradient(take_rows(g, bags.coords[0]) * scale.unsqueeze(1))
    return spmm(bags, True, scale, g)


@primitive(weight=_table_gradient, scale=lambda g, bags, weight: sddmm(bags, g, weight))
def _embedding_bag(weight: Tensor, bags: Compressed, scale: Tensor, lookup: Lookup) -> Tensor:  # noqa: ARG001 - for the rule
    return spmm(bags, False, scale, weight)


def _maxima(weight: Tensor, bags: Compressed) -> Tensor:
    """Each cell comes from, and gives its gradient to, the bag's first row that holds the maximum."""
    lengths, width = np.diff(bags.pointers), weight._shape[1]
    filled = np.flatnonzero(lengths)
    starts, rows = bags.pointers[filled], upcast_halves(weight._array[bags.indices])
    wins = (rows == np.maximum.reduceat(rows, starts).repeat(lengths[filled], axis=0)) | np.isnan(rows)
    first = np.minimum.reduceat(np.where(wins, np.arange(len(rows))[:, None], len(rows)), starts)
    cells = bags.indices[first].astype(np.intp) * width + np.arange(width)
    return place_rows(take_rows(weight.reshape(-1), cells.reshape(-1)).reshape(cells.shape), filled, len(lengths))


def reduce_bags(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    mode: str,
    per_sample_weights: Tensor | None,
    *,
    include_last_offset: bool,
    padding_idx: int,
    by_frequency: bool,
    sparse: bool,
) -> Tensor:
    """The "sum", "mean" or "max" of each bag, leaving out `padding_idx`. An empty bag gives zeros."""
    index = checked_rows(weight, indices, RuntimeError)
    pointers = _pointers(offsets, len(index), include_last_offset)
    scale = wrap(np.ones(len(index), weight.dtype.numpy)) if per_sample_weights is None else per_sample_weights
    if not weight.is_floating_point() or scale.dtype is not weight.dtype:
        raise RuntimeError(
            f"weight and per_sample_weights need one floating dtype, not {weight.dtype} and {scale.dtype}"
        )
    if padding_idx >= 0 or pointers[-1] < len(index):
        kept = np.flatnonzero(index[: pointers[-1]] != padding_idx)
        index, scale, pointers = index[kept], take_rows(scale, kept), np.searchsorted(kept, pointers)
    bags = Compressed(Layout.SparseCsr, (len(pointers) - 1, len(weight)), pointers, index)
    if mode == "max":
        return _maxima(weight, bags)
    sums = _embedding_bag(weight, bags, scale, Lookup(index, len(weight), by_frequency, sparse))
    return sums if mode == "sum" else sums / wrap(np.maximum(np.diff(pointers), 1)[:, None])
