"""Sparse tensors laid next to each other, and reversed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dims
from atenshim._core.registry import sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._kernels.arrays import index_type
from atenshim._ops.shape.blocks import as_matrices
from atenshim._ops.shape.joining import cat, common_dtype, joined_shape
from atenshim._ops.sparse.conversion import as_entries
from atenshim._pattern.pattern import Coo
from atenshim._primitives.broadcasting import with_rank
from atenshim._primitives.entries import Entries, assemble_like, entries, is_sparse
from atenshim._primitives.full_gradients import with_linear_gradient
from atenshim.c10.limits import check_implicit_dense, check_shape


def _laid_out(tensors: Sequence[Tensor], dims: Sequence[int], indexed_dim: int) -> Entries:
    """The tensors one after another along each of `dims`, which are below `indexed_dim`."""
    dtype = common_dtype(tensors)
    parts = [as_entries(tensor.to(dtype), indexed_dim) for tensor in tensors]
    shape, coords, values = list(parts[0].pattern.shape), [], cat([part.values for part in parts])
    matrices = [
        compressed
        for part in parts
        if (compressed := part.pattern.as_csr_or_csc()) and compressed.layout is parts[0].pattern.layout
    ]
    if len(matrices) == len(parts) and list(dims) == [matrices[0].layout.by_column]:  # more lines of the same length
        starts = accumulate((compressed.count for compressed in matrices), initial=0)
        ends = [
            np.add(compressed.pointers[1:], start, dtype=index_type(len(values)))
            for compressed, start in zip(matrices, starts, strict=False)
        ]
        pointers, indices = (
            np.concatenate([np.zeros(1, np.int32), *ends]),
            np.concatenate([compressed.indices for compressed in matrices]),
        )
        return Entries(matrices[0].with_lines(pointers, indices, matrices[0].span, None), values)
    for dim in range(indexed_dim):
        pieces = [part.pattern.coords[dim] for part in parts]
        if dim in dims:
            *offsets, shape[dim] = accumulate((part.pattern.shape[dim] for part in parts), initial=0)
            check_shape(shape)
            pieces = [
                np.add(piece, start, dtype=index_type(shape[dim])) for piece, start in zip(pieces, offsets, strict=True)
            ]
        coords.append(np.concatenate(pieces))
    return Entries(Coo(shape, coords, len(values)), values)


@sparse_kernel(cat)
def _cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return with_linear_gradient(_concatenated(tensors, dim), lambda *parts: cat(parts, dim), *tensors)


def _concatenated(tensors: Sequence[Tensor], dim: int) -> Tensor:
    shaped, dim, model = joined_shape(tensors, dim)
    first, shaped = next(filter(is_sparse, tensors)), [tensor.to(common_dtype(tensors)) for tensor in shaped]
    indexed_dim = max((tensor._sparse.indexed_dim for tensor in shaped if tensor._sparse), default=len(model))
    if dim < indexed_dim:
        return assemble_like(_laid_out(shaped, [dim], indexed_dim), first)
    # Along a hybrid dim, each tensor's values are padded with zeros to the whole width, as in torch.
    total, before, padded = sum(tensor._shape[dim] for tensor in shaped), 0, []
    for tensor in shaped:
        pattern, values = as_entries(tensor, indexed_dim)
        along, width = dim - indexed_dim + 1, tensor._shape[dim]
        wide = values.new_zeros(*values._shape[:along], total, *values._shape[along + 1 :])
        wide.narrow(along, before, width).copy_(values)
        padded.append(Entries(pattern, wide).tensor())
        before += width
    return assemble_like(_laid_out(padded, [], indexed_dim), first)


@sparse_kernel("block_diag")
def _block_diag(*tensors: Tensor) -> Tensor:
    return assemble_like(_laid_out(as_matrices(tensors), [0, 1], 2).coalesced(), next(filter(is_sparse, tensors)))


@sparse_kernel("kron")
def _kron(input: Tensor, other: Tensor) -> Tensor:
    ndim = max(input.ndim, other.ndim)
    (outer, scales), (inner, values) = (with_rank(as_entries(x, x.ndim).distinct(), ndim) for x in (input, other))
    check_shape(shape := [a * b for a, b in zip(outer.shape, inner.shape, strict=True)])
    check_implicit_dense((outer.count, inner.count), "the entries of this Kronecker product", "use smaller operands")
    coords = [
        (coarse.astype(index_type(whole))[:, None] * size + fine).reshape(-1)
        for coarse, fine, size, whole in zip(outer.coords, inner.coords, inner.shape, shape, strict=True)
    ]
    products = (scales.unsqueeze(1) * values).reshape(-1)
    return assemble_like(Entries(Coo(shape, coords, len(products)), products), input if is_sparse(input) else other)


@sparse_kernel("flip")
def _flip(input: Tensor, *axes: int | Shape, dims: Shape | None = None) -> Tensor:
    asked, (pattern, values) = int_tuple(axes, dims), entries(input)
    flipped, indexed = wrap_dims(asked, input.ndim) if asked else (), len(pattern.shape)
    coords = [
        size - 1 - coord if dim in flipped else coord
        for dim, (coord, size) in enumerate(zip(pattern.coords, pattern.shape, strict=True))
    ]
    values = values.flip([dim - indexed + 1 for dim in flipped if dim >= indexed])
    return assemble_like(Entries(Coo(pattern.shape, coords, pattern.count), values), input)
