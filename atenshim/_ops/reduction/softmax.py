"""softmax, log_softmax and logsumexp."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.derivative import primitive
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims
from atenshim._kernels.arrays import Array
from atenshim._kernels.formulas import evaluate, formula
from atenshim._kernels.reductions import map_lanes, reduce_lanes
from atenshim._kernels.rows import upcast_halves
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import result_dtype
from atenshim._primitives.options import as_dtype
from atenshim.c10 import ScalarType


@formula()
def _less_shares(shares: Array, grad: Array, total: Array) -> Any:
    return grad - shares * total


@formula()
def _weighted_excess(weights: Array, grad: Array, mean: Array) -> Any:
    return weights * (grad - mean)


def _softmax_lanes(axis: int, block: Array, out: Array) -> None:
    np.exp(evaluate(np.subtract, block, reduce_lanes(np.maximum, block, axis), out=out), out=out)
    evaluate(np.divide, out, reduce_lanes(np.add, out, axis), out=out)


def _log_softmax_lanes(axis: int, block: Array, out: Array) -> None:
    evaluate(np.subtract, block, reduce_lanes(np.maximum, block, axis), out=out)
    evaluate(np.subtract, out, np.log(reduce_lanes(np.add, np.exp(out), axis)), out=out)


def _softmax_gradient_lanes(axis: int, grad: Array, output: Array, out: Array) -> None:
    mean = reduce_lanes(np.add, np.multiply(grad, output, out=out), axis)
    evaluate(_weighted_excess, output, grad, mean, out=out)


def _log_softmax_gradient_lanes(axis: int, grad: Array, output: Array, out: Array) -> None:
    evaluate(_less_shares, np.exp(output, out=out), grad, reduce_lanes(np.add, grad, axis), out=out)


def _over_lanes(kernel: Callable[..., None], dim: int, *operands: Tensor) -> Array:
    first = operands[0]._array
    if not first.size:
        return first.copy()
    result = map_lanes(kernel, [np.atleast_1d(upcast_halves(operand._array)) for operand in operands], dim)
    return result.astype(first.dtype, copy=False).reshape(first.shape)


@primitive(
    grad=lambda g, output, dim: _softmax_backward(g, output, dim),
    output=lambda g, grad, output, dim: (
        g * (grad - (grad * output).sum(dim, True)) - grad * (g * output).sum(dim, True)
    ),
)
def _softmax_backward(grad: Tensor, output: Tensor, dim: int) -> Array:
    return _over_lanes(_softmax_gradient_lanes, dim, grad, output)


@primitive(
    grad=lambda g, output, dim: g - (g * output.exp()).sum(dim, True),
    output=lambda g, grad, output, dim: -g * output.exp() * grad.sum(dim, True),
)
def _log_softmax_backward(grad: Tensor, output: Tensor, dim: int) -> Array:
    return _over_lanes(_log_softmax_gradient_lanes, dim, grad, output)


@primitive(input=lambda g, out, dim: _softmax_backward(g, out, dim))
def _softmax(input: Tensor, dim: int) -> Array:
    return _over_lanes(_softmax_lanes, dim, input)


@primitive(input=lambda g, out, dim: _log_softmax_backward(g, out, dim))
def _log_softmax(input: Tensor, dim: int) -> Array:
    return _over_lanes(_log_softmax_lanes, dim, input)


def logits_as(name: str, input: Tensor, dtype: ScalarType | None) -> Tensor:
    logits = input if dtype is None else input.to(as_dtype(dtype))
    check_category(name, logits.dtype, "f")
    return logits


@op(overloads="int int_out")
def softmax(input: Tensor, dim: int, dtype: ScalarType | None = None) -> Tensor:
    """`exp(input)`, scaled to add up to 1 along `dim`. Absent cells count as zeros; `sparse.softmax` skips them."""
    return _softmax(logits_as("softmax", input, dtype), wrap_dim(dim, input.ndim))


@op(overloads="int int_out")
def log_softmax(input: Tensor, dim: int, dtype: ScalarType | None = None) -> Tensor:
    """`log(softmax(input, dim))`, without overflow."""
    return _log_softmax(logits_as("log_softmax", input, dtype), wrap_dim(dim, input.ndim))


@op
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """`log(sum(exp(input), dim))`, without overflow."""
    dtype = result_dtype(input, 1.0)
    wide = input.to(dtype.opmath)
    if not input.numel():
        return wide.exp().sum(dim, keepdim).log().to(dtype)
    peak = wide.detach().real.amax(dim, True)
    peak = peak.masked_fill(peak.isinf(), 0)
    total = (wide - peak).exp().sum(dim, keepdim)
    return (total.log() + peak.reshape(total._shape)).to(dtype)
