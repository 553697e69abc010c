"""Sums of sparse tensors."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import prod

from atenshim._core.arguments import wrap_dims
from atenshim._core.derivative import Derivative
from atenshim._core.registry import OPS, function, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Dims
from atenshim._ops.reduction import sums
from atenshim._ops.sparse.accessors import require_layout
from atenshim._ops.sparse.lines import LinesOf
from atenshim._primitives.entries import Entries, entries, storage_of, values_at
from atenshim._primitives.full_gradients import with_full_gradient, with_linear_gradient
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.limits import check_implicit_dense


def _summed(input: Tensor, dims: tuple[int, ...], keepdim: bool, dtype: ScalarType) -> Tensor:
    stored = entries(input)
    if not (input.dtype.is_inexact and dtype.is_inexact):
        stored = stored.distinct()
    pattern, values = stored.pattern, stored.values.to(dtype).to(dtype.opmath)
    indexed = len(pattern.shape)
    if hybrid := [dim - indexed + 1 for dim in dims if dim >= indexed]:
        values = values.sum(hybrid, keepdim, dtype=values.dtype)
    outer = dims[: len(dims) - len(hybrid)]
    if len(outer) == indexed:
        total = values.sum(0, dtype=values.dtype).to(dtype)
        return total.reshape((1,) * indexed + total._shape) if keepdim else total
    if not outer:
        pattern, values = Entries(pattern, values).canonical().like(pattern)
        return Entries(pattern, values.to(dtype)).tensor()
    lines = LinesOf(Entries(pattern, values), outer)
    return lines.sparse(lines.sum(values).to(dtype), keepdim, input)


def _spread(g: Tensor, input_shape: tuple[int, ...], dims: tuple[int, ...]) -> Tensor:
    check_implicit_dense(input_shape, "the gradient of sum() for a sparse leaf", "use sparse.sum for a sparse one")
    return g.reshape(sums.kept_shape(input_shape, dims)).expand(input_shape)


_FULL = Derivative("SumBackward0", ["input", "dims"], {"input": _spread})


@sparse_kernel(sums.sum)
def _sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    dims, result = wrap_dims(dim, input.ndim), sums.accumulation_dtype(input, dtype)
    indexed = storage_of(input).indexed_dim
    stays_csr = keepdim and input.layout is Layout.SparseCsr and input.ndim == 2  # as in torch, even over both dims
    if dims[:indexed] == tuple(range(indexed)) and not stays_csr:
        return with_full_gradient(_FULL, lambda x, _: _summed(x, dims, keepdim, result), input, dims)
    if stays_csr and len(dims) == 2:
        total = _sparse_csr_sum(input, dims, True, dtype=result)
    elif keepdim and input.is_sparse:  # as in torch, each dim comes back as `unsqueeze` makes it
        total = reduce(Tensor.unsqueeze, dims, _summed(input, dims, False, result))
    else:
        total = _summed(input, dims, keepdim, result)
    return with_linear_gradient(total, lambda x: x.sum(dims, keepdim, dtype=result), input)


def _average(name: str) -> Callable[..., Tensor]:
    """A tensor without cells is averaged strided, so that an empty mean is NaN and not absent."""

    def kernel(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
        return OPS[name].strided(input if input.numel() else input.to_dense(), dim, keepdim, dtype=dtype)  # type: ignore[no-any-return]

    return kernel


sparse_kernel(sums.mean)(_average("mean"))
sparse_kernel(sums.nanmean)(_average("nanmean"))


@function(overloads="default dtype dim dim_dtype")
def _sparse_sum(input: Tensor, dim: Dims = None, dtype: ScalarType | None = None) -> Tensor:
    """Add up a sparse tensor's entries over `dim`, or all of them.

    A sum over absent cells alone is absent. The result is COO while a sparse dim is left, and otherwise strided.
    The gradient is sparse, on the input's entries.

    >>> a = torch.tensor([[1, 2], [0, 0]]).to_sparse()
    >>> rows = torch.sparse.sum(a, 1)
    >>> rows.indices().tolist(), rows.values().tolist(), torch.sparse.sum(a)
    ([[0]], [3], tensor(3))
    """
    dims = wrap_dims(dim, input.ndim)
    keeps_dtype = dtype is None and not set(range(input.sparse_dim())) <= set(dims)
    return _summed(input, dims, False, input.dtype if keeps_dtype else sums.accumulation_dtype(input, dtype))


@function
def _sparse_sum_backward(grad: Tensor, input: Tensor, dim: Dims) -> Tensor:
    """The gradient of `sparse.sum`, on the input's entries."""
    dims, pattern = wrap_dims(dim, input.ndim), entries(input).canonical().pattern
    kept = sums.kept_shape(input._shape, dims)
    if grad.numel() != prod(kept):
        raise RuntimeError(
            f"a gradient of size {list(grad.shape)} does not fit a sum of {list(input.shape)} over {dims}"
        )
    values = values_at(grad.reshape(kept), pattern)
    return Entries(pattern, values.expand(pattern.count, *input._shape[len(pattern.shape) :]).contiguous()).tensor()


def _csr_lines(name: str, input: Tensor, dim: Dims, keepdim: bool, dtype: ScalarType | None) -> LinesOf:
    require_layout(name, input, Layout.SparseCsr)
    if not keepdim:
        raise RuntimeError(f"{name} needs keepdim=True")
    pattern, values = entries(input).scalars().distinct()
    return LinesOf(Entries(pattern, values.to(sums.accumulation_dtype(input, dtype))), wrap_dims(dim, input.ndim))


def _as_csr(lines: LinesOf, per_line: Tensor, input: Tensor) -> Tensor:
    return lines.placed(per_line, keepdim=True).like(storage_of(input).pattern).tensor()


@function(overloads="dim_dtype")
def _sparse_csr_sum(input: Tensor, dim: Dims, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    """The sum of a CSR matrix over `dim`, as a CSR matrix."""
    lines = _csr_lines("_sparse_csr_sum", input, dim, keepdim, dtype)
    return _as_csr(lines, lines.sum(lines.values), input)


@function(overloads="dim_dtype")
def _sparse_csr_prod(input: Tensor, dim: Dims, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    """The product of the stored entries alone."""
    lines = _csr_lines("_sparse_csr_prod", input, dim, keepdim, dtype)
    ones, line = lines.values.new_ones(lines.kept.count), wrap(lines.of_entry).long()
    return _as_csr(lines, ones.scatter_reduce(0, line, lines.values, "prod"), input)
