"""Sparse tensors under a change of shape, which moves each entry to a new coordinate."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dim
from atenshim._core.derivative import DERIVATIVES
from atenshim._core.registry import function
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap_sparse
from atenshim._core.types import Shape
from atenshim._ops.shape import views
from atenshim._ops.sparse.view_kernels import if_coo, view_kernel
from atenshim._pattern.pattern import Coo
from atenshim._primitives.broadcasting import broadcast_entries
from atenshim._primitives.entries import (
    Entries,
    assemble,
    assemble_like,
    entries,
    exposed_values,
    link_to_values,
    owned,
    storage_of,
    view_like,
)
from atenshim._primitives.full_gradients import with_full_gradient, with_linear_gradient
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.limits import check_shape


def reshaped(stored: Entries, shape: tuple[int, ...]) -> Entries:
    """Trailing hybrid dims stay hybrid as far as they can."""
    while True:
        pattern, cells = stored.pattern, prod(stored.dense_shape)
        cuts = [
            cut
            for cut in range(len(shape) + 1)
            if prod(shape[:cut]) == prod(pattern.shape) and prod(shape[cut:]) == cells
        ]
        if cuts:
            cut = min(cuts, key=lambda cut: abs(len(shape) - cut - len(stored.dense_shape)))
            moved = Coo.from_keys(shape[:cut], pattern.keys, pattern.is_row_major)
            return Entries(moved, stored.values.reshape(pattern.count, *shape[cut:]))
        if not stored.dense_shape:  # no cells, so no entries
            return Entries(Coo.from_keys(shape, pattern.keys, coalesced=True), stored.values)
        stored = stored.with_indexed_dims(len(pattern.shape) + 1)


def _unreshaped(whole: Tensor, part: Tensor, *_args: Any, **_kwargs: Any) -> Tensor:
    return part.reshape(whole.shape)


@view_kernel(views.reshape, _unreshaped)
def _reshape(input: Tensor, *sizes: int | Shape, shape: Shape | None = None) -> Tensor:
    target = views.inferred_shape(int_tuple(sizes, shape), input.numel())
    return input if target == input._shape else view_like(reshaped(entries(input), target), input)


@view_kernel(views.view_, _unreshaped)
def _view(input: Tensor, *sizes: int | Shape, size: Shape | None = None, dtype: ScalarType | None = None) -> Tensor:
    if dtype is not None or (sizes and isinstance(sizes[0], ScalarType)):
        raise NotImplementedError(f"view(dtype) needs a strided tensor, not {input.layout}")
    return _reshape(input, *sizes, shape=size)


def _transposed(input: Tensor) -> Tensor:
    """With the last two indexed dims swapped. The result shares the values."""
    pattern = storage_of(input).pattern
    if pattern.layout is Layout.Sparse:
        return assemble(pattern.transposed().as_coo(pattern.coalesced and not pattern.count), entries(input).values)
    values, first = exposed_values(input), pattern.batch_dim + 1
    if pattern.block:
        values = values.transpose(first, first + 1)
    return link_to_values(wrap_sparse(SparseStorage(pattern.transposed(), values._array)), values)


def _permuted(input: Tensor, dims: tuple[int, ...]) -> Tensor:
    indexed, identity = storage_of(input).indexed_dim, tuple(range(len(dims)))
    if indexed >= 2 and dims == (*identity[: indexed - 2], indexed - 1, indexed - 2, *identity[indexed:]):
        return _transposed(input)
    while set(dims[:indexed]) != set(range(indexed)):
        indexed += 1
    pattern, values = entries(input).with_indexed_dims(indexed)
    if dims[:indexed] != identity[:indexed]:
        order = dims[:indexed]
        pattern = Coo([pattern.shape[dim] for dim in order], [pattern.coords[dim] for dim in order], pattern.count)
    return view_like(Entries(pattern, values.permute(0, *(dim - indexed + 1 for dim in dims[indexed:]))), input)


def _permuted_copy(input: Tensor, dims: tuple[int, ...]) -> Tensor:
    """torch's transpose of a COO tensor, unlike its `permute`, has values of its own."""
    return owned(entries(_permuted(input, dims)), input).tensor()


_PERMUTE = DERIVATIVES[views._permute]


def _unpermuted(_whole: Tensor, part: Tensor, *order: int | Shape, dims: Shape | None = None) -> Tensor:
    return part.permute(np.argsort(views.permutation(int_tuple(order, dims), part.ndim)).tolist())


@view_kernel(views.permute, _unpermuted, torch_runs=if_coo)
def _permute(input: Tensor, *order: int | Shape, dims: Shape | None = None) -> Tensor:
    return with_full_gradient(_PERMUTE, _permuted, input, views.permutation(int_tuple(order, dims), input.ndim))


@view_kernel(views.transpose, lambda _, part, dim0, dim1: part.transpose(dim0, dim1), lambda *_, **__: True)
def _transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    ndim = input.ndim
    dim0, dim1, dims = wrap_dim(dim0, ndim), wrap_dim(dim1, ndim), list(range(ndim))
    if dim0 == dim1:
        return input.clone() if input.is_sparse else input
    dims[dim0], dims[dim1] = dim1, dim0
    return with_full_gradient(_PERMUTE, _permuted_copy if input.is_sparse else _permuted, input, tuple(dims))


@view_kernel(views.unsqueeze, _unreshaped, torch_runs=if_coo)
def _unsqueeze(input: Tensor, dim: int) -> Tensor:
    return with_linear_gradient(_unsqueezed(input, dim), lambda x: x.unsqueeze(dim), input)


def _unsqueezed(input: Tensor, dim: int) -> Tensor:
    check_shape((1, *input._shape))
    dim, (pattern, values) = wrap_dim(dim, input.ndim + 1), entries(input)
    shape, coords = pattern.shape, pattern.coords
    if dim > len(shape):
        return Entries(pattern, values.unsqueeze(dim - len(shape) + 1)).with_coalesced_flag(pattern.count < 2).tensor()
    wider = Coo(
        (*shape[:dim], 1, *shape[dim:]),
        (*coords[:dim], np.zeros(pattern.count, np.int32), *coords[dim:]),
        pattern.count,
        pattern.count < 2,
    )
    return Entries(wider, values).like(pattern).tensor()


def _unexpanded(whole: Tensor, part: Tensor, *_args: Any, **_kwargs: Any) -> Tensor:
    if part.numel() != whole.numel():
        raise RuntimeError("cannot write to an expanded tensor, in which several cells are one; clone() it first")
    return part.reshape(whole.shape)


@view_kernel(views.expand, _unexpanded)
def _expand(input: Tensor, *sizes: int | Shape, size: Shape | None = None) -> Tensor:
    shape = views.expanded_shape(input._shape, int_tuple(sizes, size))
    return input if shape == input._shape else _broadcast(input, shape)


def _broadcast(input: Tensor, shape: tuple[int, ...]) -> Tensor:
    pattern, values = broadcast_entries(entries(input), shape)
    values = values.expand(pattern.count, *shape[len(pattern.shape) :]).contiguous()
    return assemble_like(Entries(pattern, values), input)


@function
def _sparse_broadcast_to(input: Tensor, size: Shape) -> Tensor:
    """A COO tensor expanded to `size`, with its entries repeated."""
    storage_of(input)
    return _broadcast(input, views.expanded_shape(input._shape, int_tuple((), size)))
