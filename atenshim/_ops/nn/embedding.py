"""Looking up rows of a table, with a gradient that may be sparse."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import is_recorded, primitive
from atenshim._core.registry import function, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels import rows as kernels
from atenshim._kernels.arrays import Array, index_type
from atenshim._pattern.pattern import Coo
from atenshim._primitives.checks import require_dims
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import assemble
from atenshim._primitives.rows import add_rows, take_rows
from atenshim.c10 import ScalarType


def integers(name: str, tensor: Tensor) -> Array:
    if tensor.dtype not in (ScalarType.Long, ScalarType.Int):
        raise RuntimeError(f"expected '{name}' to have scalar type Long or Int, but got {tensor.dtype.name}")
    return tensor._array.reshape(-1)


def checked_rows(weight: Tensor, indices: Tensor, error: type[Exception] = IndexError) -> Array:
    """A flat, private copy of indices into the rows of `weight`."""
    require_dims("embedding", weight=(weight, 2))
    index, rows = integers("indices", indices), len(weight)
    if len(index) and (index.min() < 0 or index.max() >= rows):
        wrong = index[(index < 0) | (index >= rows)][0]
        raise error(f"an embedding of {rows} rows has no index {wrong}: it is out of range")
    return index.astype(index_type(rows))


class Lookup(NamedTuple):
    """Which rows were read, and how the table's gradient is made from theirs."""

    positions: Array
    rows: int
    by_frequency: bool
    sparse: bool
    padding_idx: int = -1

    def gradient(self, g: Tensor) -> Tensor:
        index = self.positions
        if self.padding_idx >= 0:
            kept = np.flatnonzero(index != self.padding_idx)
            index, g = index[kept], take_rows(g, kept)
        if self.by_frequency:
            if self.sparse:
                raise RuntimeError("embedding(): scale_grad_by_freq cannot be combined with sparse=True")
            g = g / wrap(np.bincount(index)[index, None])
        if self.sparse:
            return assemble(Coo((self.rows,), [index], len(index), coalesced=len(index) < 2), g.contiguous())
        return add_rows(g, index, self.rows)


@primitive(weight=lambda g, lookup: lookup.gradient(g.reshape(len(lookup.positions), g.shape[-1])))
def _embedding(weight: Tensor, lookup: Lookup, shape: tuple[int, ...]) -> Array:
    return kernels.take_rows(weight._array, lookup.positions).reshape(*shape, weight._shape[1])


@function
def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int = -1, scale_grad_by_freq: bool = False, sparse: bool = False
) -> Tensor:
    """The rows of `weight` at `indices`. With `sparse`, its gradient is a COO tensor of only those rows."""
    lookup = Lookup(checked_rows(weight, indices), len(weight), scale_grad_by_freq, sparse, padding_idx)
    return _embedding(weight, lookup, indices._shape)


@sparse_kernel(embedding)
def _embedding_of_sparse(
    weight: Tensor, indices: Tensor, padding_idx: int = -1, scale_grad_by_freq: bool = False, sparse: bool = False
) -> Tensor:
    indices = dense_result(indices, "the indices of embedding()")
    if weight._sparse is None:
        return embedding(weight, indices, padding_idx, scale_grad_by_freq, sparse)
    if is_recorded((weight,)) and (padding_idx >= 0 or scale_grad_by_freq):
        raise NotImplementedError("a sparse weight's gradient supports neither padding_idx nor scale_grad_by_freq")
    return weight.index_select(0, wrap(checked_rows(weight, indices))).reshape(*indices._shape, weight._shape[1])


@function(overloads="default")
def embedding_renorm_(input: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    """Shrink the indexed rows whose norm exceeds `max_norm`."""
    index = np.unique(checked_rows(input, indices))
    rows = take_rows(input, index)
    norms = rows.norm(norm_type, 1, True)
    shrunk = (rows * (max_norm / (norms + 1e-7))).where(norms > max_norm, rows)
    return input.index_copy_(0, wrap(index.astype(np.int64)), shrunk)
