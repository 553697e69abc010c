"""Positions in another form: one-hot rows, coordinates, and compressed pointers."""

from __future__ import annotations

import operator
from math import prod

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.registry import aten, function
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._ops.creation.factories import zeros
from atenshim._primitives.index_checks import in_range
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_shape


def _integers(op_name: str, input: Tensor) -> Array:
    if not input.dtype.is_integer:
        raise NotImplementedError(f"\"{op_name}\" not implemented for '{input.dtype.name}'")
    return input._array.astype(np.int64, copy=False)


@aten
def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Class numbers as rows of zeros with a single 1. By default the largest class sets their length."""
    if tensor.dtype is not ScalarType.Long:
        raise RuntimeError(f"one_hot() takes int64 class numbers, not {tensor.dtype}")
    if num_classes <= 0 and not tensor.numel():
        raise RuntimeError("one_hot() of an empty tensor needs num_classes")
    classes = int(tensor._array.max()) + 1 if num_classes == -1 else num_classes
    return zeros(*tensor.shape, classes, dtype=ScalarType.Long).scatter_(-1, tensor.unsqueeze(-1), 1)


@function
def unravel_index(indices: Tensor, shape: int | Shape) -> tuple[Tensor, ...]:
    """Flat positions in `shape` as coordinates, with one tensor for each dim."""
    if not indices.dtype.is_integer:
        raise TypeError(f"positions must be integers, and these are {indices.dtype}")
    sizes, positions = int_tuple((shape,)), _integers("unravel_index", indices)
    if min(sizes, default=0) < 0 or (0 in sizes and positions.size):
        raise ValueError(f"'shape' {list(sizes)} has no elements to index")
    check_shape(sizes)
    return tuple(wrap(np.asarray(positions // prod(sizes[dim + 1 :]) % size)) for dim, size in enumerate(sizes))


def _index_tensor(array: Array, out_int32: bool) -> Tensor:
    return wrap(array.astype(np.int32 if out_int32 else np.int64, copy=False))


@function
def _convert_indices_from_coo_to_csr(input: Tensor, size: int, *, out_int32: bool = False) -> Tensor:
    """The row pointers for sorted row indices."""
    rows = _integers("_convert_indices_from_coo_to_csr", input)
    if rows.ndim > 1:
        raise RuntimeError(f"the positions must be 1-D, but have {rows.ndim} dims")
    check_shape((size := operator.index(size),))
    rows = in_range(rows.reshape(-1), size, 0)
    if (rows[1:] < rows[:-1]).any():
        raise RuntimeError("_convert_indices_from_coo_to_csr(): the indices must be sorted")
    pointers = zeros(size + 1, dtype=ScalarType.Long)._array
    np.bincount(rows, minlength=size).cumsum(out=pointers[1:])
    return _index_tensor(pointers, out_int32)


@function
def _convert_indices_from_csr_to_coo(
    crow_indices: Tensor, col_indices: Tensor, *, out_int32: bool = False, transpose: bool = False
) -> Tensor:
    """The coordinates of compressed indices: a row for each batch dim, then the rows and the columns."""
    pointers, columns = (_integers("_convert_indices_from_csr_to_coo", part) for part in (crow_indices, col_indices))
    if not (pointers.ndim and columns.ndim and pointers.shape[-1]) or pointers.shape[:-1] != columns.shape[:-1]:
        raise RuntimeError(
            f"crow_indices of size {list(pointers.shape)} and col_indices of size {list(columns.shape)} must be "
            "vectors with the same batch dims"
        )
    counts = np.diff(pointers)
    if pointers[..., 0].any() or (counts < 0).any() or (pointers[..., -1] != columns.shape[-1]).any():
        raise RuntimeError(f"crow_indices must rise from 0 to the number of entries, {columns.shape[-1]}")
    *batches, rows = (axis.reshape(-1).repeat(counts.reshape(-1)) for axis in np.indices(counts.shape))
    pair = (columns.reshape(-1), rows) if transpose else (rows, columns.reshape(-1))
    return _index_tensor(np.stack([*batches, *pair]), out_int32)
