"""Exponentials and logarithms, and the logistic pair."""

from __future__ import annotations

from math import log as _ln

import numpy as np

from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Operand
from atenshim._kernels.arrays import Array
from atenshim._kernels.formulas import ONE, formula
from atenshim._ops.pointwise.where import where_or_zero
from atenshim._primitives.elementwise import INT_TO_FLOAT, Elementwise, binary, lifted, result_dtype, unary

exp = unary("exp", np.exp, INT_TO_FLOAT, doc="e to the power of each element.", input=lambda g, out: g * out)
exp2 = unary(
    "exp2", np.exp2, INT_TO_FLOAT, doc="2 to the power of each element.", input=lambda g, out: g * out * _ln(2)
)
expm1 = unary(
    "expm1",
    np.expm1,
    INT_TO_FLOAT,
    doc="`exp(input) - 1`, accurate near zero.",
    keeps_zero=True,
    input=lambda g, out: g * (out + 1),
)
log = unary("log", np.log, INT_TO_FLOAT, doc="The logarithm to base e.", input=lambda g, input: g / input)
log2 = unary("log2", np.log2, INT_TO_FLOAT, doc="The logarithm to base 2.", input=lambda g, input: g / (input * _ln(2)))
log10 = unary(
    "log10", np.log10, INT_TO_FLOAT, doc="The logarithm to base 10.", input=lambda g, input: g / (input * _ln(10))
)
log1p = unary(
    "log1p",
    np.log1p,
    INT_TO_FLOAT,
    doc="`log(1 + input)`, accurate near zero.",
    keeps_zero=True,
    input=lambda g, input: g / (input + 1),
)


def log_add_exp(input: Array, other: Array) -> Array:
    """np.logaddexp, for complex numbers too."""
    if input.dtype.kind != "c":
        return np.asarray(np.logaddexp(input, other))
    is_larger = input.real >= other.real
    larger, smaller = np.where(is_larger, input, other), np.where(is_larger, other, input)
    return np.where(smaller.real == -np.inf, larger, larger + np.log1p(np.exp(smaller - larger)))


logaddexp = binary(
    "logaddexp",
    log_add_exp,
    doc="`log(exp(input) + exp(other))`, without overflow.",
    accepts="fc",
    inplace=False,
    input=lambda g, input, other: g * sigmoid(input - other),
    other=lambda g, input, other: g * sigmoid(other - input),
)
logaddexp2 = binary(
    "logaddexp2",
    np.logaddexp2,
    doc="`log2(2 ** input + 2 ** other)`, without overflow.",
    accepts="f",
    inplace=False,
    input=lambda g, input, other: g / (1 + exp2(other - input)),
    other=lambda g, input, other: g / (1 + exp2(input - other)),
)


def _times_logarithm(factor: Array, argument: Array, logarithm: Array) -> Array:
    return np.where((factor == 0) & ~np.isnan(argument), 0, factor * logarithm)


def _unless_singular(gradient: Tensor, input: Tensor, other: Operand, pole: int) -> Tensor:
    return where_or_zero(gradient, ~((input == 0) & (lifted(other, gradient) <= pole)))


xlogy = binary(
    "xlogy",
    lambda input, other: _times_logarithm(input, other, np.log(other)),
    INT_TO_FLOAT,
    doc="`input * log(other)`, taking 0 * log(0) as 0.",
    accepts="f",
    overloads="Tensor Scalar_Other Scalar_Self OutTensor OutScalar_Self OutScalar_Other",
    keeps_zero="input",
    input=lambda g, input, other: _unless_singular(xlogy(g, other), input, other, 0),
    other=lambda g, input, other: g * input / other,
)
special_xlog1py = binary(
    "special_xlog1py",
    lambda input, other: _times_logarithm(input, other, np.log1p(other)),
    INT_TO_FLOAT,
    doc="`input * log1p(other)`, taking 0 * log(0) as 0.",
    accepts="f",
    inplace=False,
    public=False,
    overloads="default self_scalar other_scalar out self_scalar_out other_scalar_out",
    keeps_zero="input",
    input=lambda g, input, other: _unless_singular(special_xlog1py(g, other), input, other, -1),
    other=lambda g, input, other: g * input / (other + 1),
)


def logistic(input: Array) -> Array:
    work: Array = np.negative(input, out=...)
    np.exp(work, out=work)
    work += 1
    return np.divide(1, work, out=work)


_sigmoid_backward = Elementwise(
    "sigmoid_backward",
    formula()(lambda grad, output: grad * (ONE - output) * output),
    grad=lambda g, output: _sigmoid_backward(g, output),
    output=lambda g, grad, output: g * grad * (1 - 2 * output),
)
sigmoid = unary(
    "sigmoid", logistic, INT_TO_FLOAT, doc="`1 / (1 + exp(-input))`.", input=lambda g, out: _sigmoid_backward(g, out)
)

_logit = Elementwise(
    "logit",
    lambda input: np.log(input / (1 - input)),
    INT_TO_FLOAT,
    accepts="f",
    input=lambda g, input: (g / (input * (1 - input))).where((input >= 0) & (input <= 1), np.nan),
)


@op(inplace=True, elementwise=True)
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """`log(input / (1 - input))`. With `eps`, the input is first clamped to [eps, 1 - eps]."""
    if eps is None or eps < 0:
        return _logit(input)
    wide = input.to(result_dtype(input, 1.0).opmath)
    return _logit(wide.clamp(eps, 1 - eps)).to(result_dtype(input, 1.0))
