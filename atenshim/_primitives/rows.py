"""Gathering and summing along the first dim: each other's derivative, and the base of most sparse ops.

Indices are ndarrays that the caller has checked to be in [0, rows), and that nobody writes to afterwards.
"""

from __future__ import annotations

from atenshim._core.derivative import primitive
from atenshim._core.tensor import Tensor
from atenshim._kernels import rows as kernels
from atenshim._kernels import selecting
from atenshim._kernels.arrays import Array
from atenshim._kernels.csr import Csr
from atenshim._kernels.segments import Segments


@primitive(values=lambda g, index, values_shape: add_rows(g, index, values_shape[0]))
def take_rows(values: Tensor, index: Array) -> Array:
    return kernels.take_rows(values._array, index)


@primitive(values=lambda g, index: take_rows(g, index))
def add_rows(values: Tensor, index: Array, rows: int) -> Array:
    return kernels.add_rows(values._array, index, rows)


@primitive(values=lambda g, index: take_rows(g, index))
def place_rows(values: Tensor, index: Array, rows: int) -> Array:
    """`add_rows` for an index without repeats."""
    return kernels.place_rows(values._array, index, rows)


def _present(g: Tensor, index: Array, rows: int) -> Tensor:
    hits = (index >= 0).nonzero()[0]
    return add_rows(take_rows(g, hits), index[hits], rows)


@primitive(values=lambda g, index, values_shape: _present(g, index, values_shape[0]))
def take_rows_or_zero(values: Tensor, index: Array) -> Array:
    """`take_rows`, where an index of -1 gives zeros."""
    return kernels.take_rows_or_zero(values._array, index)


@primitive(values=lambda g, matrix, rows: add_rows(g, selecting.entries_of_rows(matrix, rows), len(matrix.columns)))
def select_rows(values: Tensor, matrix: Csr, rows: Array) -> tuple[Array, Array, Array]:
    """The values, columns and pointers of matrix[rows]."""
    return selecting.select_rows(matrix, values._array, rows)


@primitive(values=lambda g, segments: spread_segments(g, segments))
def sum_segments(values: Tensor, segments: Segments) -> Array:
    return segments.sum(values._array)


@primitive(per_segment=lambda g, segments: sum_segments(g, segments))
def spread_segments(per_segment: Tensor, segments: Segments) -> Array:
    return segments.spread(per_segment._array)
