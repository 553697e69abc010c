"""From index arrays that a user can reach to a private, checked Pattern. The arrays' shapes are already right."""

from collections.abc import Sequence
from math import prod

import numpy as np

from atenshim._kernels.arrays import Array, index_type
from atenshim._kernels.ordering import checked_compact_copy, narrowed_rows
from atenshim._pattern.pattern import Compressed, Coo, Pattern, grid
from atenshim.c10 import Layout
from atenshim.c10.scalar_type import FROM_NUMPY


def index_names(layout: Layout) -> tuple[str, ...]:
    if layout is Layout.Sparse:
        return ("indices",)
    return ("ccol_indices", "row_indices") if layout.by_column else ("crow_indices", "col_indices")


def validated(layout: Layout, shape: Sequence[int], arrays: Sequence[Array], block: tuple[int, ...]) -> Pattern:
    if layout is Layout.Sparse:
        (indices,) = arrays
        coords = [_checked_coordinate(indices[dim], size, dim) for dim, size in enumerate(shape)]
        return Coo(shape, coords, indices.shape[1], coalesced=indices.shape[1] < 2)
    pointers, indices = arrays
    pointers_name, indices_name = index_names(layout)
    span, plain_dim = grid(layout, shape, block)[1], len(shape) - (2 if layout.by_column else 1)
    flat_pointers = _checked_pointers(pointers.reshape(-1, pointers.shape[-1]), indices.shape[-1], pointers_name)
    flat_indices, canonical = narrowed_rows(flat_pointers, indices.reshape(-1), span)
    if flat_indices is None:
        raise _out_of_range(indices, span, indices_name, plain_dim)
    return Compressed(layout, shape, flat_pointers, flat_indices, block, FROM_NUMPY[indices.dtype], canonical)


def require_canonical(pattern: Pattern) -> None:
    if pattern.is_canonical:
        return
    if pattern.layout is Layout.Sparse:
        raise RuntimeError("is_coalesced=True was claimed for indices that are unsorted or repeated")
    line = "column" if pattern.layout.by_column else "row"
    raise RuntimeError(f"{index_names(pattern.layout)[1]} must be sorted and distinct within each {line}")


def _checked_coordinate(indices: Array, size: int, dim: int) -> Array:
    if (copy := checked_compact_copy(indices, size)) is None:
        raise _out_of_range(indices, size, "indices", dim)
    return copy


def _out_of_range(indices: Array, size: int, name: str, dim: int) -> RuntimeError:
    if (lowest := indices.min()) < 0:
        return RuntimeError(f"found negative index {lowest} in {name} for dim {dim}")
    return RuntimeError(
        f"size is inconsistent with {name}: for dim {dim}, size is {size} but found index {indices.max()}"
    )


def _checked_pointers(pointers: Array, nnz: int, name: str) -> Array:
    """`pointers` has one row per batch."""
    if np.count_nonzero(first := pointers[:, 0]):
        raise RuntimeError(f"{name} must start at 0, but starts at {first[first != 0][0]}")
    if np.count_nonzero((last := pointers[:, -1]) != nnz):
        raise RuntimeError(f"{name} must end at nnz, which is {nnz}, but ends at {last[last != nnz][0]}")
    if np.count_nonzero(falls := pointers[:, 1:] < pointers[:, :-1]):
        raise RuntimeError(
            f"{name} must not decrease, but {pointers[:, :-1][falls][0]} is followed by {pointers[:, 1:][falls][0]}"
        )
    batches = len(pointers)
    if batches == 1:
        return pointers.reshape(-1).astype(index_type(nnz))
    flat = np.zeros(prod(pointers.shape) - batches + 1, index_type(batches * nnz))
    flat[1:] = (pointers[:, 1:] + nnz * np.arange(batches)[:, None]).reshape(-1)
    return flat
