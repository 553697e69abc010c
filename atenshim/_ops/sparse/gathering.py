"""Index tensors and masks on a sparse tensor. The result is strided once no sparse dim is left."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from atenshim._core.arguments import broadcast_shapes, wrap_dim
from atenshim._core.registry import sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.cells import Cells
from atenshim._kernels.rows import take_rows
from atenshim._kernels.tuning import fits_pointers
from atenshim._ops.sparse.stored_cells import StoredCells
from atenshim._pattern.conversion import convert
from atenshim._pattern.keys import ravel, unravel
from atenshim._pattern.matching import locate, matches
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import Entries, assemble_like, entries, is_sparse, storage_of
from atenshim._primitives.full_gradients import needs_full_gradient, with_linear_gradient
from atenshim._primitives.index_checks import MASK_DTYPES, advanced_cells, cells_along, slices_along
from atenshim._primitives.rows import take_rows_or_zero
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_implicit_dense, check_shape


def flat_coordinates(cells: Cells) -> list[Array]:
    check_implicit_dense(cells.index_shape, "the cells of this index", "select along one dim at a time")
    return [np.broadcast_to(coordinate, cells.index_shape).reshape(-1) for coordinate in cells.coordinates]


def cell_keys(cells: Cells) -> Array:
    """Each position of the index as a key over the indexed dims."""
    return ravel(flat_coordinates(cells), [cells.shape[dim] for dim in cells.dims], prod(cells.index_shape))


def sparse_outer_axes(cells: Cells, input: Tensor) -> list[int] | None:
    """For an index like `x[i[:, None], j]` of far more cells than `input` has entries, the axis of each coordinate."""
    count = prod(cells.index_shape)
    if fits_pointers(count, 0, generously=True) or fits_pointers(count, storage_of(input).pattern.count, True):
        return None
    runs = [[-back for back, size in enumerate(array.shape[::-1], 1) if size != 1] for array in cells.coordinates]
    axes = [run[0] for run in runs if len(run) == 1]
    return axes if len(set(axes)) == len(runs) > 1 else None


def _submatrix(input: Tensor, cells: Cells, axes: list[int]) -> Tensor:
    """One selection for each dim, so that the cells of the index are never listed."""
    for dim, coordinate in zip(cells.dims, cells.coordinates, strict=True):
        input = input.index_select(dim, wrap(coordinate.reshape(-1)))
    order = [dim for dim in range(input.ndim) if dim not in cells.dims]
    order[cells.place : cells.place] = [dim for _, dim in sorted(zip(axes, cells.dims, strict=True))]
    return (input if order == sorted(order) else input.permute(order)).reshape(cells.picked_shape)


def _picked(input: Tensor, cells: Cells) -> Tensor:
    check_shape(cells.picked_shape)
    stored = entries(input).with_indexed_dims(cells.dims[-1] + 1)
    pattern = stored.pattern
    if not (others := [dim for dim in range(len(pattern.shape)) if dim not in cells.dims]):
        pattern, values = stored.canonical()
        found = locate(pattern, flat_coordinates(cells), prod(cells.index_shape))
        return take_rows_or_zero(values, found).reshape(cells.picked_shape)
    if pattern.as_csr_or_csc() is not None and len(cells.index_shape) == 1:
        if cells.dims == (pattern.layout.by_column,):
            return stored.picked_lines(cells.coordinates[0]).tensor()
        if fits_pointers(max(pattern.shape), pattern.count):
            crosswise = stored.moved(convert(pattern, pattern.transposed().layout, (), pattern.index_dtype))
            return assemble_like(crosswise.picked_lines(cells.coordinates[0]), input)
    which, found = matches(pattern, cells.dims, cell_keys(cells))
    coords, at = [take_rows(pattern.coords[dim], found) for dim in others], cells.place
    coords[at:at] = unravel(which, cells.index_shape)
    return assemble_like(stored.taken(found, coords, cells.picked_shape[: len(coords)], len(found) < 2), input)


def strided_indices(shape: tuple[int, ...], indices: Sequence[Tensor | None]) -> list[Tensor | None]:
    """With each sparse mask replaced by the coordinates that it selects."""
    plain: list[Tensor | None] = []
    dim = 0
    for index in indices:
        is_mask = isinstance(index, Tensor) and index.dtype in MASK_DTYPES
        if index is None or not is_sparse(index):
            plain.append(index)
        elif not is_mask:
            plain.append(dense_result(index, "an index"))
        elif index._shape != shape[dim : dim + index.ndim]:
            raise IndexError(
                f"The shape of the mask {list(index.shape)} does not match the tensor's {list(shape)} at index {dim}"
            )
        else:
            plain += index.nonzero(as_tuple=True)
        dim += index.ndim if is_mask and index is not None else 1
    return plain


@sparse_kernel("index")
def _index(input: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    plain = strided_indices(input._shape, indices)
    if input._sparse is None:
        return input[tuple(slice(None) if index is None else index for index in plain)]
    cells = advanced_cells(input._shape, plain)
    if axes := sparse_outer_axes(cells, input):
        return _submatrix(input, cells, axes)
    if len(cells.dims) == 2 and (stored := StoredCells.of(input)):
        return stored.read(stored.entries_at(cells), cells.picked_shape)
    return _picked(input, cells)


@sparse_kernel("index_select")
def _index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    if is_sparse(index):
        return input.index_select(dim, dense_result(index, "an index"))
    if not input.ndim:
        raise IndexError("index_select() has no dim to select along in a 0-dim sparse tensor")
    cells = slices_along("index_select", input._shape, dim, index, wraps=True)  # unlike on a strided tensor
    result = _selected(input, cells, index.numel())
    if not needs_full_gradient(input):
        return result
    positions = wrap(cells.coordinates[0].reshape(-1).copy())
    return with_linear_gradient(result, lambda x: x.index_select(dim, positions), input)


def _selected(input: Tensor, cells: Cells, count: int) -> Tensor:
    stored = entries(input)
    if (along := cells.dims[0] - len(stored.pattern.shape) + 1) > 0:
        picked = stored.values.index_select(along, wrap(cells.coordinates[0]))
        return Entries(stored.pattern, picked).with_coalesced_flag(stored.pattern.count < 2).tensor()
    if len(stored.pattern.shape) > 1:
        return _picked(input, cells)
    which, found = matches(stored.pattern, (0,), cells.coordinates[0])  # torch keeps even this one sparse
    return stored.taken(found, [which], [count], len(found) < 2).tensor()


@sparse_kernel("gather")
def _gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """A sparse input's gradient is sparse whatever `sparse_grad` says."""
    if is_sparse(index) or not input.ndim or not index.numel():
        small = input if input._sparse is None or is_sparse(index) else input[(slice(0),) * input.ndim].to_dense()
        return small.gather(dim, dense_result(index, "an index"), sparse_grad=sparse_grad)
    cells_along("gather", input._shape, dim, index)  # for its checks
    coordinates = list(np.indices(index._shape or (1,), sparse=True))
    coordinates[wrap_dim(dim, input.ndim)] = np.atleast_1d(index._array)
    return _picked(input, Cells(input._shape, tuple(range(input.ndim)), coordinates)).reshape(index.shape)


@sparse_kernel("nonzero")
def _nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    if not input.ndim:
        return input.to_dense().nonzero(as_tuple=as_tuple)
    stored = entries(input.detach()).coalesced().scalars()
    coordinates = wrap(stored.where(stored.values._array != 0).pattern.index_arrays()[0])
    return coordinates.unbind(0) if as_tuple else coordinates.t()


@sparse_kernel("masked_select")
def _masked_select(input: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype is not ScalarType.Bool:
        raise RuntimeError(f"masked_select(): expected BoolTensor for mask, but got {mask.dtype}")
    shape = broadcast_shapes(input._shape, mask._shape) or (1,)
    return input.expand(shape)[mask.expand(shape)]
