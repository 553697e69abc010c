"""Sums and means."""

from __future__ import annotations

from math import prod

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dims
from atenshim._core.derivative import primitive
from atenshim._core.registry import method, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims, Shape
from atenshim._kernels.arrays import Array
from atenshim._kernels.reductions import reduce
from atenshim._primitives import messages
from atenshim._primitives.options import as_dtype
from atenshim.c10 import ScalarType


def kept_shape(shape: tuple[int, ...], dims: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of a reduction with keepdim."""
    return tuple([1 if dim in dims else size for dim, size in enumerate(shape)])


def reduced_count(input: Tensor, dim: Dims) -> int:
    """How many elements go into each result."""
    shape = input._shape
    return prod([shape[axis] for axis in wrap_dims(dim, len(shape))])


def accumulation_dtype(input: Tensor, dtype: ScalarType | None) -> ScalarType:
    if dtype is not None:
        return as_dtype(dtype)
    return input.dtype if input.dtype.is_inexact else ScalarType.Long


@primitive(input=lambda g, input_shape, dims: g.reshape(kept_shape(input_shape, dims)).expand(input_shape))
def _sum(input: Tensor, dims: tuple[int, ...], keepdim: bool, dtype: ScalarType) -> Array:
    if input._placeholder is not None and (sums := messages.summed_over(input, dims)) is not None:
        return sums.reshape(kept_shape(input._shape, dims)) if keepdim else sums
    return reduce(np.add, input._array, dims, dtype.opmath.numpy, keepdim).astype(dtype.numpy, copy=False)


@op(overloads="default dim_IntList IntList_out")
def sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    """Add up the elements over `dim`, or all of them. Integers and bools give int64."""
    source = input if dtype is None else input.to(dtype)
    return _sum(source, wrap_dims(dim, input.ndim), keepdim, accumulation_dtype(input, dtype))


def _mean_dtype(name: str, input: Tensor, dtype: ScalarType | None) -> ScalarType:
    result = input.dtype if dtype is None else as_dtype(dtype)
    if not result.is_inexact:
        raise RuntimeError(f"{name}() cannot average in {result}; give it a floating or complex dtype")
    return result


@op(overloads="default dim out")
def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    """The average over `dim`, or of all the cells. Absent cells count as zeros."""
    result = _mean_dtype("mean", input, dtype)
    return (sum(input, dim, keepdim, dtype=result.opmath) / reduced_count(input, dim)).to(result)


@op
def nansum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    """`sum` of the elements that are not NaN."""
    return sum(input.masked_fill(input.isnan(), 0), dim, keepdim, dtype=dtype)


@op
def nanmean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: ScalarType | None = None) -> Tensor:
    """`mean` of the elements that are not NaN."""
    result = _mean_dtype("nanmean", input, dtype)
    count = reduced_count(input, dim) - sum(input.isnan(), dim, keepdim).to_dense()
    return (nansum(input, dim, keepdim, dtype=result.opmath) / count).to(result)


@method
def sum_to_size(input: Tensor, *sizes: int | Shape, size: Shape | None = None) -> Tensor:
    """Undo broadcasting: sum over the dims that a tensor of `size` would be expanded along."""
    target, shape = int_tuple(sizes, size), input._shape
    padded = (1,) * (len(shape) - len(target)) + target
    if len(padded) != len(shape) or any(new not in (1, old) for new, old in zip(padded, shape, strict=True)):
        raise RuntimeError(f"size {list(target)} is not expandable to size {list(shape)}.")
    dims = [dim for dim, size in enumerate(padded) if size == 1]
    return input if shape and target == shape else sum(input, dims, keepdim=True).reshape(target)
