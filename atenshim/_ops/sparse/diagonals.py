"""Diagonals and triangles of sparse matrices."""

from __future__ import annotations

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.registry import aten, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._kernels.arrays import index_type
from atenshim._kernels.ordering import concatenated_ranges
from atenshim._ops.shape.diagonals import clamped_offset, matrix_dims, triangle_offset
from atenshim._ops.sparse.view_kernels import view_kernel
from atenshim._pattern.conversion import convert
from atenshim._pattern.matching import locate
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import Entries, assemble_like, entries
from atenshim._primitives.rows import take_rows
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.limits import check_shape


@view_kernel("diagonal", lambda whole, *args, **kwargs: whole.diagonal_scatter(*args, **kwargs))
def _diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    dims, stored = matrix_dims(dim1, dim2, input.ndim), entries(input).scalars()
    shape = input._shape
    offset = clamped_offset(offset, shape[dims[0]], shape[dims[1]])
    length = max(min(shape[dims[0]] + min(offset, 0), shape[dims[1]] - max(offset, 0)), 0)
    if (
        dims == (0, 1)
        and stored.pattern.as_csr_or_csc()
        and length <= stored.pattern.count
        and stored.pattern.is_canonical
    ):
        along = np.arange(length, dtype=index_type(max(shape)))  # fewer cells to look up than entries to test
        found = locate(stored.pattern, (along + max(-offset, 0), along + max(offset, 0)), length)
        hits = (found >= 0).nonzero()[0]
        return stored.taken(found[hits], [hits], [length], ordered=True).tensor()
    rows, columns = (stored.pattern.coords[dim] for dim in dims)
    hits = (columns - rows == offset).nonzero()[0]
    others = [dim for dim in range(input.ndim) if dim not in dims]
    coords = [*(stored.pattern.coords[dim][hits] for dim in others), (rows if offset >= 0 else columns)[hits]]
    return assemble_like(stored.taken(hits, coords, [*(shape[dim] for dim in others), length]).coalesced(), input)


@sparse_kernel("diag_embed")
def _diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    dims, (pattern, values) = matrix_dims(dim1, dim2, input.ndim + 1), entries(input).scalars()
    shape, coords = list(pattern.shape[:-1]), list(pattern.coords[:-1])
    check_shape([*shape, *[pattern.shape[-1] + abs(offset)] * 2])
    for dim, shift in sorted(zip(dims, (max(-offset, 0), max(offset, 0)), strict=True)):
        shape.insert(dim, pattern.shape[-1] + abs(offset))
        coords.insert(dim, pattern.coords[-1].astype(np.int64) + shift)
    return assemble_like(Entries(Coo(shape, coords, pattern.count), values).coalesced(), input)


def _triangle(name: str, input: Tensor, diagonal: int, keeps: np.ufunc) -> Tensor:
    diagonal = triangle_offset(name, input._shape, diagonal)
    stored = entries(input).scalars()
    rows, columns = stored.pattern.coords[-2:]
    return assemble_like(stored.where(keeps(columns - rows, np.int64(diagonal))), input)


@sparse_kernel("tril")
def _tril(input: Tensor, diagonal: int = 0) -> Tensor:
    return _triangle("tril", input, diagonal, np.less_equal)


@sparse_kernel("triu")
def _triu(input: Tensor, diagonal: int = 0) -> Tensor:
    return _triangle("triu", input, diagonal, np.greater_equal)


@aten
def _spdiags(diagonals: Tensor, offsets: Tensor, shape: Shape, layout: Layout | None = None) -> Tensor:
    """A sparse matrix with each row of `diagonals` on the diagonal at its offset.

    As in SciPy, element j of a row lands in column j, and a positive offset is above the main diagonal. Other cells
    are absent. The layout is COO by default, and gradients flow back to the elements that were used.

    >>> torch.sparse.spdiags(torch.tensor([[1, 2], [3, 4]]), torch.tensor([0, 1]), (2, 2)).to_dense().tolist()
    [[1, 4], [0, 2]]
    """
    shape, layout = int_tuple((), shape), layout or Layout.Sparse
    diagonals, offsets = (
        diagonals[None] if diagonals.ndim == 1 else diagonals,
        offsets[None] if not offsets.ndim else offsets,
    )
    check_shape(shape)
    if (diagonals.ndim, offsets.ndim, len(shape)) != (2, 1, 2) or len(diagonals) != len(offsets):
        raise RuntimeError(
            f"spdiags(): expected a row of diagonals per offset and a 2-D shape, but got sizes {list(diagonals.shape)} "
            f"and {list(offsets.shape)}, and shape {list(shape)}"
        )
    if layout not in (Layout.Sparse, Layout.SparseCsr, Layout.SparseCsc):
        raise RuntimeError(f"spdiags(): the layout must be COO, CSR or CSC, not {layout}")
    if offsets.dtype is not ScalarType.Long or len(np.unique(offsets._array)) < len(offsets):
        raise RuntimeError(f"spdiags(): offsets must be distinct int64 values, but are {offsets}")
    shifts, width = offsets._array.clip(-shape[0], shape[1]), diagonals._shape[1]
    starts = np.maximum(shifts, 0)
    lengths = np.maximum(np.minimum(shifts + shape[0], min(shape[1], width)) - starts, 0)
    which, columns = np.arange(len(shifts)).repeat(lengths), concatenated_ranges(starts, lengths)
    pattern = Coo(shape, (columns - shifts[which], columns), len(columns), coalesced=len(columns) < 2)
    stored = Entries(pattern, take_rows(diagonals.reshape(-1), which * width + columns))
    return (stored if layout is Layout.Sparse else stored.moved(convert(pattern, layout))).tensor()
