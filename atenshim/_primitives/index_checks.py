"""From a user's index tensors to Cells that are known to be in range."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from atenshim._core.arguments import broadcast_shapes, wrap_dim
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.cells import Cells
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_shape

MASK_DTYPES = (ScalarType.Bool, ScalarType.Byte)
_UNSIGNED: dict[np.dtype[Any], type] = {np.dtype(np.int64): np.uint64, np.dtype(np.int32): np.uint32}


class BadIndexError(IndexError, RuntimeError):
    """torch raises either type for a bad index, depending on the op and even on the shapes."""


def index_array(op_name: str, index: Tensor) -> Array:
    """The array of an int64 or int32 tensor. An empty one may have any dtype."""
    array = index._array
    if array.dtype in _UNSIGNED:
        return array
    if array.size:
        raise BadIndexError(f"{op_name}(): index is {index.dtype}, and positions are int64 or int32")
    return np.empty(array.shape, np.int64)


def in_range(index: Array, size: int, dim: int, wraps: bool = False) -> Array:
    """`index` with every value in [0, size). With `wraps`, a negative one counts from the end."""
    # Read as unsigned, a negative index is past every valid one, so a single pass checks both ends.
    limit = size if index.itemsize == 8 else min(size, 2**31)
    if not index.size or int(np.maximum.reduce(index.view(_UNSIGNED[index.dtype]), None)) < limit:
        return index
    lowest, highest = int(index.min()), int(index.max())
    if highest >= size or lowest < (-size if wraps else 0):
        bad = highest if highest >= size else lowest
        raise BadIndexError(f"dim {dim} has size {size}, so index {bad} is out of bounds")
    return np.asarray(index.astype(np.int64) % size)


def slices_along(op_name: str, shape: tuple[int, ...], dim: int, index: Tensor, wraps: bool = False) -> Cells:
    """The cells of `index_select`, `index_add` and their kind."""
    dim, shape, array = wrap_dim(dim, len(shape)), shape or (1,), index_array(op_name, index)
    if array.ndim > 1:
        raise BadIndexError(f"{op_name}() takes a 1-D index, and this one has size {list(array.shape)}")
    return Cells(shape, (dim,), (in_range(array.reshape(-1), shape[dim], dim, wraps),))


def cells_along(op_name: str, shape: tuple[int, ...], dim: int, index: Tensor) -> Cells:
    """The cells of `gather` and `scatter`, for an index that is not empty."""
    dim, shape, array = wrap_dim(dim, len(shape)), shape or (1,), np.atleast_1d(index_array(op_name, index))
    if array.ndim != len(shape):
        raise RuntimeError(
            f"{op_name}(): index of size {list(index.shape)} needs as many dims as the input, of size {list(shape)}"
        )
    if any(axis != dim and array.shape[axis] > size for axis, size in enumerate(shape)):
        raise RuntimeError(
            f"{op_name}(): index of size {list(index.shape)} outgrows the input, of size {list(shape)}, in a dim "
            f"other than {dim}"
        )
    # Outer dims along which the index is merely expanded are taken whole, as rows.
    varying = [
        axis
        for axis, size in enumerate(shape)
        if axis == dim or array.shape[axis] != size or (size > 1 and array.strides[axis])
    ]
    first, last = varying[0], varying[-1]
    array = array[(0,) * first + (...,) + (0,) * (len(shape) - 1 - last)]
    coordinates = list(np.indices(array.shape, sparse=True)) if last > first else [array]
    coordinates[dim - first] = in_range(array, shape[dim], dim)
    return Cells(shape, tuple(range(first, last + 1)), coordinates)


def advanced_cells(shape: tuple[int, ...], indices: Sequence[Tensor | None]) -> Cells:
    """The cells of `index` and `index_put`. None takes a dim whole, and a mask spans as many dims as it has."""
    if len(indices) == 1 and shape and type(only := indices[0]) is Tensor and only.ndim == 1:  # the commonest key
        return Cells(shape, (0,), (in_range(_coordinates(only, shape, 0)[0], shape[0], 0, wraps=True),))
    given: dict[int, Array] = {}
    dim = 0
    for index in indices:
        span = index.ndim if index is not None and index.dtype in MASK_DTYPES else 1
        if dim + span > len(shape):
            raise IndexError(f"too many indices: the tensor has {len(shape)} dims")
        if index is not None:
            given.update(enumerate(_coordinates(index, shape, dim), dim))
        dim += span
    if not given:
        raise IndexError("none of the indices is a tensor that has dims")
    if len(given) > 1 and 0 in (common := _common_shape(list(given.values()))):
        given = dict.fromkeys(given, np.empty(common, np.int64))
    cells = Cells(shape, tuple(given), [in_range(array, shape[dim], dim, wraps=True) for dim, array in given.items()])
    if len(cells.index_shape) > 1:
        check_shape(cells.picked_shape)
    return cells


def _coordinates(index: Tensor, shape: tuple[int, ...], dim: int) -> Sequence[Array]:
    array = index._array
    if array.dtype in _UNSIGNED:
        return (array,)
    if index.dtype not in MASK_DTYPES:
        raise IndexError(f"a {index.dtype} tensor cannot index: use int64 or int32 positions, or a bool mask")
    if not array.ndim or array.shape != shape[dim : dim + array.ndim]:
        raise IndexError(
            f"a mask of size {list(array.shape)} does not fit a tensor of size {list(shape)} from dim {dim} on"
        )
    return nonzero_coordinates(array)


def nonzero_coordinates(array: Array) -> Sequence[Array]:
    """ndarray.nonzero, by way of its quick case: bools in one dim."""
    positions = np.flatnonzero(array if array.dtype.kind == "b" else array != 0)
    return (positions,) if array.ndim < 2 else np.unravel_index(positions, array.shape)


def _common_shape(arrays: Sequence[Array]) -> tuple[int, ...]:
    try:
        return broadcast_shapes(*(array.shape for array in arrays))
    except RuntimeError:
        shapes = ", ".join(str(list(array.shape)) for array in arrays)
        raise IndexError(f"index tensors of sizes {shapes} do not broadcast") from None
