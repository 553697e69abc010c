"""Vector norms, and the ops that measure or rescale by them."""

from __future__ import annotations

from math import inf

import numpy as np

from atenshim._core.arguments import wrap_dim, wrap_dims
from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims
from atenshim._kernels.arrays import Array
from atenshim._kernels.maps import map_arrays
from atenshim._kernels.reductions import reduce
from atenshim._kernels.rows import upcast_halves
from atenshim._ops.pointwise.where import where_or_zero
from atenshim._ops.reduction.sums import kept_shape, reduced_count
from atenshim._primitives.checks import check_category
from atenshim._primitives.options import as_dtype
from atenshim.c10 import ScalarType, promote_types


def _p_norm_gradient(g: Tensor, input: Tensor, p: float, dims: tuple[int, ...], out: Tensor) -> Tensor | None:
    """Zero where the norm has a kink."""
    if p == 0:
        return None
    shape = kept_shape(input._shape, dims)
    g, out = g.reshape(shape), out.reshape(shape)
    if p == 1:
        return g * input.sgn()
    divisor = out.masked_fill(out == 0, 1)
    if p == 2:
        return input * where_or_zero(g / divisor, out != 0)
    ratios = (input.abs() / divisor).masked_fill(input == 0, 1)
    return input.sgn() * ratios ** (p - 1) * where_or_zero(g, out != 0)


@primitive(input=_p_norm_gradient)
def _p_norm(input: Tensor, p: float, dims: tuple[int, ...], keepdim: bool) -> Array:
    dtype = input.dtype.to_real()
    wide, array = dtype.opmath.numpy, upcast_halves(input._array)
    if p == 2 and not input.is_complex():
        terms = map_arrays(np.square, [array], wide)
    else:
        terms = map_arrays(lambda block: np.abs(block) ** p if p else block != 0, [array], wide)
    total = reduce(np.add, terms, dims, wide, keepdim)
    return np.asarray(total ** (1 / p) if p else total, dtype.numpy)


def norm_operand(input: Tensor, dtype: ScalarType | None) -> Tensor:
    """The input in the dtype that a norm was asked to compute in, which may only widen it."""
    check_category("norm", input.dtype, "fc")
    if dtype is None:
        return input
    dtype = as_dtype(dtype)
    if dtype.category != input.dtype.category or promote_types(dtype, input.dtype) is not dtype:
        raise RuntimeError(
            f"the dtype of a norm must be of the input's kind and no narrower, but {input.dtype} got {dtype}"
        )
    return input.to(dtype)


@aten
def linalg_vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: ScalarType | None = None
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)` over `dim`, or over all. Order 0 counts nonzeros, and inf takes the peak."""
    if isinstance(ord, complex):
        raise RuntimeError(f"linalg.vector_norm: the order must be real, but is {ord}")
    if isinstance(ord, str):
        raise TypeError(f"linalg.vector_norm: the order must be a number, not {ord!r}")
    x, p = norm_operand(x, dtype), float(ord)
    if (p < 0 or p == inf) and not reduced_count(x, dim):
        raise RuntimeError(f"linalg.vector_norm cannot compute the {ord} norm on an empty dimension")
    if abs(p) == inf:
        return x.abs().amax(dim, keepdim) if p > 0 else x.abs().amin(dim, keepdim)
    return _p_norm(x, p, wrap_dims(dim, x.ndim), keepdim)


@op
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The p-norm of `input - other`."""
    return linalg_vector_norm(input - other, p)


@op(inplace=True)
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """Scale down each slice along `dim` whose norm is over `maxnorm`."""
    if input.ndim < 2:
        raise RuntimeError(f"renorm() rescales slices, which takes two or more dims, and the input has {input.ndim}")
    if isinstance(p, complex) or isinstance(maxnorm, complex) or not (p > 0 and maxnorm >= 0):
        raise RuntimeError(f"renorm: p must be positive and maxnorm not negative, but they are {p} and {maxnorm}")
    dim = wrap_dim(dim, input.ndim)
    others = [axis for axis in range(input.ndim) if axis != dim]
    norms = linalg_vector_norm(input, p, others, True, dtype=input.dtype.opmath)
    is_over = norms > maxnorm
    return (input * (maxnorm / (norms.where(is_over, 1) + 1e-7)).where(is_over, 1)).to(input.dtype)
