"""From any pattern to a canonical one of any layout."""

from math import prod

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.ordering import compress_rows
from atenshim._kernels.rows import take_rows
from atenshim._pattern.keys import ravel, unravel
from atenshim._pattern.pattern import Compressed, Coo, Pattern, Rearrangement, grid
from atenshim.c10 import Layout, ScalarType

# These decide a result's layout, and not only its speed.
_PADDING_PER_ENTRY, _SPARE_ENTRIES = 8, 1 << 12


def convert(
    pattern: Pattern, layout: Layout, block: tuple[int, ...] = (), index_dtype: ScalarType = ScalarType.Long
) -> Rearrangement:
    if layout is Layout.Sparse:
        return pattern.coalescing()
    if isinstance(pattern, Compressed) and (pattern.layout, pattern.block) == (layout, block) and pattern.is_canonical:
        return Rearrangement(pattern.with_index_dtype(index_dtype))
    if block or pattern.block or len(pattern.shape) > 2:
        return _compress(pattern, layout, block, index_dtype)
    if pattern.is_canonical:
        return _regroup(pattern, layout, index_dtype)
    if layout.by_column:
        return _compress(pattern, layout, block, index_dtype)
    merged, source, target = pattern.coalescing()
    return Rearrangement(_regroup(merged, layout, index_dtype).pattern, source, target)


def fits_even_batches(pattern: Pattern) -> bool:
    """Whether making each batch as full as the fullest, as a compressed layout must, adds few entries."""
    batch = pattern.shape[:-2]
    if prod(batch) * pattern.count <= _SPARE_ENTRIES or prod(batch) <= _PADDING_PER_ENTRY:
        return True
    fullest = int(np.bincount(ravel(pattern.coords[:-2], batch, pattern.count)).max())
    return prod(batch) * fullest <= _PADDING_PER_ENTRY * pattern.count + _SPARE_ENTRIES


def canonical(pattern: Pattern) -> Rearrangement:
    """Sorted and free of duplicates, in the same layout."""
    return convert(pattern, pattern.layout, pattern.block, pattern.index_dtype)


def _regroup(pattern: Pattern, layout: Layout, index_dtype: ScalarType) -> Rearrangement:
    """A stable sort by one axis leaves a canonical matrix's other axis in order."""
    matrix = pattern.matrix(layout.by_column)
    return Rearrangement(
        Compressed(layout, pattern.shape, matrix.pointers, matrix.columns, (), index_dtype, canonical=True),
        matrix.order,
    )


def _compress(pattern: Pattern, layout: Layout, block: tuple[int, ...], index_dtype: ScalarType) -> Rearrangement:
    *batch_coords, rows, columns = pattern.coords
    batch, (lines, span) = pattern.shape[:-2], grid(layout, pattern.shape, block)
    outer = (rows // block[0], columns // block[1]) if block else (rows, columns)
    major, minor = outer[:: -1 if layout.by_column else 1]
    line = ravel((*batch_coords, major), (*batch, lines), pattern.count)
    merged, source, target = Coo((prod(batch) * lines, span), (line, minor), pattern.count).coalescing()
    line, indices = merged.coords
    if batch and merged.count:
        cells = _padded(merged.keys.astype(np.int64), prod(batch), lines * span)
        places = cells.searchsorted(merged.keys)
        target, (line, indices) = places if target is None else places[target], unravel(cells, merged.shape)
    if block:
        inner = (rows - outer[0] * block[0]) * block[1] + (columns - outer[1] * block[1])
        blocks = np.arange(pattern.count) if target is None else target
        within = inner if source is None else take_rows(inner, source)
        target = ravel((blocks, within), (len(indices), prod(block)), pattern.count)
    pointers = compress_rows(line, prod(batch) * lines)
    return Rearrangement(Compressed(layout, pattern.shape, pointers, indices, block, index_dtype, True), source, target)


def _padded(cells: Array, batches: int, batch_size: int) -> Array:
    """Sorted cells, with the first free ones of each batch added until all batches hold equally many."""
    batch, offset = np.divmod(cells, batch_size)
    counts = np.bincount(batch, minlength=batches)
    nnz = int(counts.max())
    free = np.ones((batches, nnz), bool)
    free[batch[offset < nnz], offset[offset < nnz]] = False
    free &= free.cumsum(axis=1) <= (nnz - counts)[:, None]
    padding_batch, padding_offset = free.nonzero()
    return np.sort(np.concatenate([cells, padding_batch * batch_size + padding_offset]))
