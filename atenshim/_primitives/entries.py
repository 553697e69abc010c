"""Taking a sparse tensor apart into a Pattern and dense values, and putting one together, differentiably.

A sparse tensor's gradient is a tensor of its shape in any layout, of which these two steps read and write the
stored entries only. That is why a gradient on its way to a constructor's values is never dense.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import is_recorded, record
from atenshim._core.graph import Gradients
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap, wrap_sparse
from atenshim._core.views import View
from atenshim._kernels import ordering
from atenshim._kernels import rows as kernels
from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.tuning import fits_pointers
from atenshim._pattern.conversion import canonical, convert, fits_even_batches
from atenshim._pattern.keys import ravel
from atenshim._pattern.matching import locate
from atenshim._pattern.pattern import Compressed, Coo, Pattern, Rearrangement
from atenshim._primitives.rows import add_rows, select_rows, take_rows, take_rows_or_zero
from atenshim.c10 import Layout, ScalarType


class Entries(NamedTuple):
    """`values` has one row per entry of `pattern`, whatever the layout. A row's shape is the hybrid dims."""

    pattern: Pattern
    values: Tensor

    @property
    def dense_shape(self) -> tuple[int, ...]:
        return self.values._shape[1:]

    def tensor(self) -> Tensor:
        return assemble(*self)

    def moved(self, rearrangement: Rearrangement) -> Entries:
        pattern, source, target = rearrangement
        values = self.values if source is None else take_rows(self.values, source)
        return Entries(pattern, values if target is None else add_rows(values, target, pattern.count))

    def coalesced(self) -> Entries:
        """As coalesced COO."""
        return self if self.pattern.coalesced else self.moved(self.pattern.coalescing())

    def canonical(self) -> Entries:
        """Sorted and free of duplicates. In the same layout, unless evening out its batches could store new zeros."""
        pattern = self.pattern
        if pattern.coalesced or (pattern.layout.is_compressed and pattern.is_canonical):
            return self
        return self.coalesced() if pattern.batch_dim and pattern.has_duplicates else self.moved(canonical(pattern))

    def distinct(self) -> Entries:
        """Free of duplicates."""
        return self.canonical() if self.pattern.has_duplicates else self

    def with_coalesced_flag(self, coalesced: bool) -> Entries:
        """With torch's flag lowered, if these are COO entries and it is up."""
        return Entries(self.pattern.as_coo(), self.values) if self.pattern.coalesced and not coalesced else self

    def with_int64_indices(self) -> Entries:
        """With int64 as the public index dtype, which torch's products have whatever their operands'."""
        pattern = self.pattern
        return (
            Entries(pattern.with_index_dtype(ScalarType.Long), self.values) if isinstance(pattern, Compressed) else self
        )

    def with_indexed_dims(self, count: int) -> Entries:
        """With leading hybrid dims turned into COO's sparse dims, until `count` dims are indexed."""
        pattern, extra = self.pattern, self.dense_shape[: max(count - len(self.pattern.shape), 0)]
        if not extra:
            return self
        cells = prod(extra)
        inner = np.indices(extra).reshape(len(extra), cells)
        coords = [*(coord.repeat(cells) for coord in pattern.coords), *np.tile(inner, pattern.count)]
        wider = Coo((*pattern.shape, *extra), coords, pattern.count * cells, pattern.is_row_major)
        return Entries(wider, self.values.reshape(wider.count, *self.dense_shape[len(extra) :]))

    def scalars(self) -> Entries:
        """With every dim indexed."""
        return self.with_indexed_dims(len(self.pattern.shape) + self.values.ndim - 1)

    def taken(self, positions: Array, coords: Sequence[Array], shape: Sequence[int], ordered: bool = False) -> Entries:
        """The entries at `positions`, put at new coordinates."""
        return Entries(Coo(shape, coords, len(positions), ordered), take_rows(self.values, positions))

    def where(self, keep: Array) -> Entries:
        """The entries that a boolean array selects."""
        pattern, positions = self.pattern, keep.nonzero()[0]
        if len(positions) == pattern.count:
            return self
        if (compressed := pattern.as_csr_or_csc()) is not None:
            pointers, indices = (
                ordering.count_before(keep, compressed.pointers),
                kernels.take_rows(compressed.indices, positions),
            )
            kept = compressed.with_lines(pointers, indices, compressed.span, compressed.known_canonical or None)
            return Entries(kept, take_rows(self.values, positions))
        return self.taken(
            positions,
            [kernels.take_rows(coord, positions) for coord in pattern.coords],
            pattern.shape,
            pattern.is_row_major,
        )

    def picked_lines(self, lines: Array) -> Entries:
        """Whole rows of plain CSR or columns of plain CSC, by the pointers alone."""
        compressed = self.pattern.as_csr_or_csc()
        assert compressed is not None
        matrix = compressed.matrix(compressed.layout.by_column)
        values, indices, pointers = select_rows(self.values, matrix, lines.astype(np.intp))
        canonical = compressed.known_canonical or None
        return Entries(compressed.with_lines(pointers._array, indices._array, compressed.span, canonical), values)

    def like(self, model: Pattern) -> Entries:
        """In the model's layout where that can hold these entries, and otherwise as they are."""
        pattern, block = self.pattern, model.block
        if model.layout is Layout.Sparse or (pattern.layout, pattern.block) == (model.layout, block):
            return self
        if len(pattern.shape) < 2 or (block and (pattern.shape[-2] % block[0] or pattern.shape[-1] % block[1])):
            return self
        lines = prod(pattern.shape[:-2]) * pattern.shape[-1 if model.layout.by_column else -2]
        if not fits_pointers(lines, pattern.count + prod(model.shape[:-2]) * max(model.shape[-2:]), generously=True):
            return self  # the pointers alone would outgrow the operands
        if not fits_even_batches(pattern):
            return self
        return self.moved(convert(pattern, model.layout, block, model.index_dtype))


def storage_of(tensor: Tensor) -> SparseStorage:
    if tensor._sparse is None:
        if tensor.is_meta:
            raise NotImplementedError("a meta tensor has no data, and this call needs it")
        raise RuntimeError(f"expected a sparse tensor, but got layout {tensor.layout}")
    return tensor._sparse


def entries(tensor: Tensor) -> Entries:
    """The stored entries, duplicates included. The values alias the tensor's wherever they can."""
    storage = storage_of(tensor)
    pattern, array = storage.pattern, storage.values
    if len(pattern.value_shape) > 1:
        array = array.reshape(pattern.count, *array.shape[len(pattern.value_shape) :])
    values = wrap(array)._share_version(version := tensor._counter or tensor._shared_version())
    if version.loans:
        version.check_loans(storage.values)
    if tensor._tracked and is_recorded((tensor,)):
        node = record("ValuesBackward0", [tensor], [values], lambda grads, _: [_as_gradient(pattern, grads)])
        node.holds_tensors = False
    return Entries(pattern, values)


def _as_gradient(pattern: Pattern, grads: Gradients) -> Tensor:
    assert grads[0] is not None
    if not pattern.has_duplicates:
        return assemble(pattern, grads[0])
    # Duplicates of one cell all get that cell's gradient, so one of them speaks for it.
    merged, source, target = pattern.coalescing()
    speakers = np.empty(merged.count, index_type(pattern.count))
    speakers[target] = np.arange(pattern.count) if source is None else source
    return Entries(merged, take_rows(grads[0], speakers)).like(pattern).tensor()


def assemble(pattern: Pattern, values: Tensor) -> Tensor:
    """The inverse of `entries`. The result aliases `values`."""
    array = values._array
    if len(pattern.value_shape) > 1:
        array = array.reshape(pattern.value_shape + array.shape[1:])
    return link_to_values(wrap_sparse(SparseStorage(pattern, array)), values)


def link_to_values(tensor: Tensor, values: Tensor) -> Tensor:
    """Link a new sparse tensor to the `values` whose memory it holds."""
    tensor._share_version(values._counter or values._shared_version())
    if values._tracked and is_recorded((values,)):
        pattern, shape = storage_of(tensor).pattern, values._shape

        def backward(grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
            assert grads[0] is not None
            gradient = values_at(grads[0], pattern)
            return [gradient if gradient._shape == shape else gradient.reshape(shape)]

        node = record("SparseTensorBackward0", [values], [tensor], backward)
        node.holds_tensors, node.masks_gradient = False, True
    return tensor


def exposed_values(tensor: Tensor) -> Tensor:
    """The values as a user gets them: a view, in torch's shape, through which no write can be recorded."""
    storage = storage_of(tensor)
    if tensor._tracked and is_recorded((tensor,)):
        values = entries(tensor).values
        if values._shape != storage.values.shape:
            values = values.reshape(storage.values.shape)._hold(storage.values)  # flattening may have copied
    else:  # the pattern is not asked for, which can cost a pass over the indices
        values = wrap(storage.values)._share_version(version := tensor._shared_version())
        version.check_loans(storage.values)
    return values._set_view(View(tensor, None))


def values_at(tensor: Tensor, pattern: Pattern) -> Tensor:
    """The cells of a tensor in any layout at each of the pattern's entries. Its leading dims broadcast."""
    indexed = len(pattern.shape)
    if tensor._sparse is None:
        return _dense_values_at(tensor, pattern)
    own = entries(tensor)
    if own.pattern is pattern and not pattern.has_duplicates:
        return own.values
    if len(own.pattern.shape) > indexed:
        dense_shape = tensor._shape[indexed:]
        wider = Entries(pattern, wrap(np.broadcast_to(False, (pattern.count, *dense_shape)))).scalars().pattern
        return values_at(tensor, wider).reshape(pattern.count, *dense_shape)
    own = own.with_indexed_dims(indexed).canonical()
    coords = [
        coord if size != 1 else np.zeros_like(coord)
        for coord, size in zip(pattern.coords, own.pattern.shape, strict=True)
    ]
    return take_rows_or_zero(own.values, locate(own.pattern, coords, pattern.count))


def _keys_within(shape: tuple[int, ...], pattern: Pattern) -> Array:
    """The pattern's keys in a tensor of `shape`, which broadcasts to the pattern's."""
    if shape == pattern.shape:
        return pattern.keys
    dims = [dim for dim, size in enumerate(shape) if size != 1]
    return ravel([pattern.coords[dim] for dim in dims], [shape[dim] for dim in dims], pattern.count)


def _dense_values_at(tensor: Tensor, pattern: Pattern) -> Tensor:
    indexed, array = len(pattern.shape), tensor._array
    if not tensor.requires_grad and not array.flags.c_contiguous and indexed:  # an expanded one must not be copied
        return wrap(np.broadcast_to(array, pattern.shape + array.shape[indexed:])[pattern.coords])
    shape = array.shape[:indexed]
    return take_rows(tensor.reshape(prod(shape), *array.shape[indexed:]), _keys_within(shape, pattern))


def owned(stored: Entries, source: Tensor) -> Entries:
    """With values that do not alias the source's, for an op that must return new memory."""
    if stored.values._counter is not None and stored.values._counter is source._counter:
        return Entries(stored.pattern, stored.values.clone())
    return stored


def is_sparse(operand: object) -> bool:
    return isinstance(operand, Tensor) and operand._sparse is not None


def view_like(result: Entries, source: Tensor) -> Tensor:
    """A tensor in the source's layout, on the result's values wherever it can be."""
    return result.like(storage_of(source).pattern).tensor()


def assemble_like(result: Entries, first: Tensor) -> Tensor:
    """A tensor on new memory, in the layout of the `first` sparse operand."""
    return owned(result.like(storage_of(first).pattern), first).tensor()
