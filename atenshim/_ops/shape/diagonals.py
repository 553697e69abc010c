"""Diagonals and triangles."""

from __future__ import annotations

import operator
from functools import reduce
from typing import Unpack

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.derivative import primitive, recorded_as, view
from atenshim._core.registry import function, method, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Number
from atenshim._kernels.arrays import Array
from atenshim._primitives.options import Options, resolve
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_shape


@view(lambda g, input_shape, offset, dim1, dim2: _diag_embed(g, input_shape, offset, dim1, dim2))
def _diagonal(input: Array, offset: int, dim1: int, dim2: int) -> Array:
    result = input.diagonal(offset, dim1, dim2)
    result.flags.writeable = input.flags.writeable
    return result


@primitive(input=lambda g, offset, dim1, dim2: _diagonal(g, offset, dim1, dim2))
def _diag_embed(input: Tensor, shape: tuple[int, ...], offset: int, dim1: int, dim2: int) -> Tensor:
    result = input.new_zeros(shape)
    _diagonal(result, offset, dim1, dim2)._array[...] = input._array
    return result


def matrix_dims(dim1: int, dim2: int, ndim: int) -> tuple[int, int]:
    first, second = wrap_dim(dim1, ndim), wrap_dim(dim2, ndim)
    if first == second:
        raise RuntimeError(f"diagonal dimensions cannot be identical {dim1}, {dim2}")
    return first, second


def clamped_offset(offset: int, rows: int, columns: int) -> int:
    """Every diagonal past a corner is as empty as the first one."""
    return max(-rows, min(operator.index(offset), columns))


@op
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A view of the diagonal of `dim1` and `dim2`, as the last dim. A positive `offset` is above the main one."""
    dim1, dim2 = matrix_dims(dim1, dim2, input.ndim)
    return _diagonal(input, clamped_offset(offset, input._shape[dim1], input._shape[dim2]), dim1, dim2)


def embedded_shape(shape: tuple[int, ...], offset: int, dim1: int, dim2: int) -> tuple[tuple[int, ...], int, int]:
    """The shape that `diag_embed` gives, and its two dims."""
    dims = matrix_dims(dim1, dim2, len(shape) + 1)
    side, batch = shape[-1] + abs(operator.index(offset)), iter(shape)
    return tuple([side if dim in dims else next(batch) for dim in range(len(shape) + 1)]), *dims


@op
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Matrices of zeros with the input's last dim on a diagonal."""
    shape, dim1, dim2 = embedded_shape(input._shape, offset, dim1, dim2)
    return _diag_embed(input, shape, offset, dim1, dim2)


@op
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """A vector as a diagonal matrix, or a matrix's diagonal as a vector."""
    if input.ndim not in (1, 2):
        raise RuntimeError(f"diag() takes a vector or a matrix, and the input has {input.ndim} dims")
    return diag_embed(input, diagonal) if input.ndim == 1 else input.diagonal(diagonal).clone()


@op
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """A matrix of zeros with the flattened input on a diagonal."""
    return diag_embed(input.reshape(-1), offset)


@op
def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's main diagonal."""
    if input.ndim != 2:
        raise RuntimeError(f"trace() takes a matrix, and the input has {input.ndim} dims")
    return recorded_as("trace", diagonal(input).sum())


@method
def fill_diagonal_(input: Tensor, fill_value: Number, wrap: bool = False) -> Tensor:
    """Set the main diagonal to `fill_value`. With `wrap`, it starts again further down a tall matrix."""
    shape = input._shape
    if len(shape) < 2 or (len(shape) > 2 and len(set(shape)) > 1):
        raise RuntimeError(f"fill_diagonal_ needs a matrix, or more dims of equal length, but got size {list(shape)}")
    if input._sparse is not None and fill_value == 0:  # only the stored cells can change
        rows, *others = stored = input.nonzero().unbind(1)
        on_diagonal = rows.remainder(shape[1] + 1) if wrap else rows
        hits = reduce(operator.and_, [other == on_diagonal for other in others])
        input[tuple(coordinate[hits] for coordinate in stored)] = fill_value
    else:
        input[_diagonal_cells(shape, wrap)] = fill_value
    return input


def _diagonal_cells(shape: tuple[int, ...], wraps: bool) -> tuple[Tensor, ...]:
    """In a tall matrix a diagonal that `wraps` starts again, after a gap of one row."""
    rows, period = np.arange(shape[0] if wraps else min(shape)), shape[1] + 1
    rows = rows[rows % period < shape[1]]
    return wrap(rows), *[wrap(rows % period)] * (len(shape) - 1)


@primitive(input=lambda g, offset: _tril(g, offset))
def _tril(input: Tensor, offset: int) -> Array:
    return np.tril(input._array, offset)


@primitive(input=lambda g, offset: _triu(g, offset))
def _triu(input: Tensor, offset: int) -> Array:
    return np.triu(input._array, offset)


def triangle_offset(op_name: str, shape: tuple[int, ...], diagonal: int) -> int:
    if len(shape) < 2:
        raise RuntimeError(
            f"{op_name}: a tensor of size {list(shape)} is not a matrix, which takes at least 2 dimensions"
        )
    return clamped_offset(diagonal, *shape[-2:])


@op(inplace=True)
def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """A copy with zeros above the given diagonal of each matrix."""
    return _tril(input, triangle_offset("tril", input._shape, diagonal))


@op(inplace=True)
def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """A copy with zeros below the given diagonal of each matrix."""
    return _triu(input, triangle_offset("triu", input._shape, diagonal))


def _triangle_indices(rows: int, columns: int, offset: int, upper: bool, options: Options) -> Tensor:
    check_shape((rows, columns))
    request = resolve(options, ScalarType.Long)
    if request.dtype not in (ScalarType.Long, ScalarType.Int):
        raise NotImplementedError(f"triangle indices are int64 or int32, not {request.dtype}")
    edges = np.clip(np.arange(rows) + clamped_offset(offset, rows, columns) + (not upper), 0, columns)
    starts, counts = (edges, columns - edges) if upper else (0, edges)

    def make(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
        result: Array = np.empty(shape, dtype)
        result[0] = np.arange(rows).repeat(counts)
        result[1] = np.arange(shape[1]) - (counts.cumsum() - counts - starts).repeat(counts)
        return result

    return request.strided((2, int(counts.sum())), make)


@function
def tril_indices(row: int, col: int, offset: int = 0, **options: Unpack[Options]) -> Tensor:
    """The rows and columns of the cells that `tril` keeps, as a tensor of two rows."""
    return _triangle_indices(row, col, offset, False, options)


@function
def triu_indices(row: int, col: int, offset: int = 0, **options: Unpack[Options]) -> Tensor:
    """The rows and columns of the cells that `triu` keeps, as a tensor of two rows."""
    return _triangle_indices(row, col, offset, True, options)
