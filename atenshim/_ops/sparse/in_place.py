"""Writes that only make sense for a sparse target: copying, clearing, filling and resizing."""

from __future__ import annotations

import operator
from typing import Unpack

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.mutation import become, overwrite
from atenshim._core.registry import aten, method, op, sparse_kernel
from atenshim._core.sparse_writes import Write
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number, Operand, Shape
from atenshim._ops.creation import casting, factories
from atenshim._ops.sparse.accessors import require_layout
from atenshim._ops.sparse.constructors import check_blocksize, check_dims
from atenshim._pattern.conversion import canonical, convert
from atenshim._pattern.pattern import Coo
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.entries import assemble, entries, storage_of
from atenshim._primitives.options import Options, resolve
from atenshim.c10 import Layout, MemoryFormat
from atenshim.c10.limits import check_implicit_dense, check_shape


def _can_grow_to(input: Tensor, shape: tuple[int, ...]) -> bool:
    """As in torch, a COO tensor takes on the size of its source, if that is no smaller or it has no entries."""
    if _is_view_beyond_torch(input):
        return False
    return not input._nnz() or (len(shape) == input.ndim and all(map(operator.ge, shape, input._shape)))


def _is_view_beyond_torch(input: Tensor) -> bool:
    origin = storage_of(input).origin
    return origin is not None and not origin.torch_runs


def fills_stored_entries(input: Tensor) -> bool:
    """Whether a fill leaves absent cells alone, as torch's fill of a compressed tensor does."""
    return not (input.is_sparse or _is_view_beyond_torch(input))


@sparse_kernel(casting.copy_)
def _copy_(input: Tensor, src: Tensor | float, non_blocking: bool = False) -> Tensor:
    if not isinstance(src, Tensor):
        src = factories.full((), src, dtype=input.dtype)
    if input._sparse is None:
        return input.copy_(src.to_dense(), non_blocking)
    if input is src:
        return input
    write = Write.by("copy", input, (src,))
    if not (write.torch_runs and _can_grow_to(input, src._shape)):
        if src._sparse is None and src.numel() < input.numel():
            check_implicit_dense(input._shape, "the broadcast source of copy_()", "make the source sparse")
        src = src.expand(input.shape)._in_layout_of(input)
    return overwrite(input, src.to(input.dtype, copy=True), write=write)


@aten
def copy_sparse_to_sparse_(input: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    """Replace a sparse tensor's entries with a copy of those of `src`."""
    for operand in (input, src):
        require_layout("copy_sparse_to_sparse_", operand, Layout.Sparse)
    return _copy_(input, src, non_blocking)


@sparse_kernel(factories.zero_)
def _zero_(input: Tensor) -> Tensor:
    return overwrite(input, factories.zeros_like(input), write=Write.by("zero", input))


@sparse_kernel(factories.full_like)
def _full_like(
    input: Tensor, fill_value: Number, *, memory_format: MemoryFormat | None = None, **options: Unpack[Options]
) -> Tensor:
    """In its own compressed layout the stored entries are filled, as in torch. Otherwise every cell is."""
    request = resolve(options, input)
    if not request.layout.is_compressed or request.layout is not input.layout:
        check_implicit_dense(input._shape, "the result of full_like()")
        return factories.strided_like(
            input, fill_value, request._replace(layout=options.get("layout") or Layout.Strided), memory_format
        )
    if memory_format not in (None, MemoryFormat.Preserve):
        raise RuntimeError(f"a {input.layout} tensor has no memory format to choose")
    pattern = canonical(storage_of(input).pattern).pattern
    shape = (pattern.count, *input._shape[len(pattern.shape) :])
    return request.finish(assemble(pattern, factories.full(shape, fill_value, dtype=request.dtype)))


@sparse_kernel(factories.fill_)
def _fill_(input: Tensor, value: Operand) -> Tensor:
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"fill_() takes a number or a 0-dim tensor, and this one has {value.ndim} dims")
    value = dense_result(value, "fill_") if isinstance(value, Tensor) else value
    if input._sparse is None:
        return input.fill_(value)
    if fills_stored_entries(input):
        pattern, values = entries(input.detach()).canonical()
        return overwrite(input, assemble(pattern, values.clone().fill_(value))._in_layout_of(input))
    if not isinstance(value, Tensor) and value == 0:
        return overwrite(input, factories.zeros_like(input))
    return input.copy_(_full_like(input, 0, layout=Layout.Strided).fill_(value))


def _resized(input: Tensor, shape: tuple[int, ...], sparse_dim: int) -> Tensor:
    """The entries of a COO tensor in one that is no smaller."""
    pattern, values = entries(input)
    if not pattern.count:
        return factories.empty_sparse(resolve({}, input), shape, len(shape) - sparse_dim)
    if (sparse_dim, len(shape)) != (input.sparse_dim(), input.ndim):
        raise RuntimeError("a sparse tensor with entries keeps its counts of sparse and dense dims")
    if any(new < old for new, old in zip(shape, input._shape, strict=True)):
        raise RuntimeError(
            f"shrinking a non-empty sparse tensor (from {list(input.shape)} to {list(shape)}) is not supported"
        )
    if values._shape[1:] != shape[sparse_dim:]:
        grown = values.new_zeros(pattern.count, *shape[sparse_dim:])
        grown.view(-1)[: values.numel()] = values.reshape(-1)  # in memory order, as a strided `resize_` keeps them
        values = grown
    return assemble(Coo(shape[:sparse_dim], pattern.coords, pattern.count, pattern.coalesced), values)


def _replace(input: Tensor, result: Tensor) -> Tensor:
    if input.requires_grad:
        raise RuntimeError("a tensor that requires grad cannot be resized")
    return become(input, result)


@method
def sparse_resize_(input: Tensor, size: Shape, sparse_dim: int, dense_dim: int) -> Tensor:
    """Give a COO tensor a new size and keep its entries. If it has any, it may only grow."""
    require_layout("sparse_resize_", input, Layout.Sparse)
    check_shape(shape := int_tuple((), size))
    check_dims(shape, sparse_dim, dense_dim)
    return _replace(input, _resized(input, shape, sparse_dim))


@method
def sparse_resize_and_clear_(input: Tensor, size: Shape, sparse_dim: int, dense_dim: int) -> Tensor:
    """Give a COO tensor a new size and split of dims, and drop all its entries."""
    require_layout("sparse_resize_and_clear_", input, Layout.Sparse)
    check_dims(shape := int_tuple((), size), sparse_dim, dense_dim)
    return _replace(input, factories.empty_sparse(resolve({}, input), shape, dense_dim))


def resize_(
    input: Tensor, *sizes: int | Shape, size: Shape | None = None, memory_format: MemoryFormat | None = None
) -> Tensor:
    """A compressed tensor keeps the entries that still fit."""
    check_shape(shape := int_tuple(sizes, size))
    if memory_format is not None:
        raise RuntimeError(f"a {input.layout} tensor has no memory format to choose")
    if input.is_sparse:
        raise NotImplementedError("resize_() cannot say which dims of a COO tensor are sparse; use sparse_resize_()")
    stored = entries(input)
    pattern, indexed = stored.pattern, len(stored.pattern.shape)
    if not pattern.count:
        check_blocksize(shape[: len(shape) - input.dense_dim()], pattern.block)
        return _replace(
            input,
            factories.empty_sparse(resolve({}, input), shape, input.dense_dim(), pattern.block, pattern.index_dtype),
        )
    if len(shape) != input.ndim or shape[indexed:] != stored.dense_shape or shape[indexed - 1] < pattern.shape[-1]:
        raise RuntimeError(
            f"resize_(): a non-empty {input.layout} tensor of size {list(input.shape)} cannot become {list(shape)}"
        )
    check_blocksize(shape[:indexed], pattern.block)
    fit = np.logical_and.reduce([coord < bound for coord, bound in zip(pattern.coords, shape, strict=False)]).nonzero()[
        0
    ]
    kept = stored.taken(fit, [coord[fit] for coord in pattern.coords], shape[:indexed])
    return _replace(
        input, kept.moved(convert(kept.pattern, pattern.layout, pattern.block, pattern.index_dtype)).tensor()
    )


@op
def resize_as_sparse_(input: Tensor, the_template: Tensor) -> Tensor:
    """Give a sparse tensor the size, and the split of dims, of `the_template`."""
    if storage_of(input).layout is not storage_of(the_template).layout:
        raise RuntimeError(
            f"resize_as_sparse_(): the layouts must match, but are {input.layout} and {the_template.layout}"
        )
    if input.is_sparse:
        return sparse_resize_(input, the_template.shape, the_template.sparse_dim(), the_template.dense_dim())
    return _replace(input, factories.empty_like(the_template, dtype=input.dtype))
