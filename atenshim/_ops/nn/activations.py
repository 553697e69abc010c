"""The ops behind nn.functional's activations."""

from __future__ import annotations

from math import pi, sqrt
from typing import Any, cast

import numpy as np

from atenshim._core.registry import aten, function, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number
from atenshim._kernels.arrays import Array
from atenshim._kernels.formulas import ZERO, evaluate, formula
from atenshim._kernels.maps import at_least_zero, select, zeroed_unless
from atenshim._ops.creation.factories import checked_number
from atenshim._ops.pointwise.exponentials import logistic
from atenshim._ops.pointwise.special_functions import normal_density, scipy_special, special_ndtr
from atenshim._ops.pointwise.where import where_or_zero
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import Elementwise, unary, zero_gradient


@formula(lambda grad, input, threshold: ZERO if input <= threshold else grad)
def _above_threshold(grad: Array, input: Array, threshold: Array) -> Array:
    return zeroed_unless(~(input <= threshold), grad)


_threshold_backward = Elementwise(
    "threshold_backward",
    _above_threshold,
    accepts="if",
    grad=lambda g, input, threshold: _threshold_backward(g, input, threshold),
    input=zero_gradient,
)
_threshold = Elementwise(
    "threshold",
    lambda input, threshold, value: np.where(input <= threshold, value, input),
    accepts="if",
    input=lambda g, input, threshold: _threshold_backward(g, input, threshold),
)
relu = unary(
    "relu",
    at_least_zero,
    doc="Each element, or 0 if it is negative.",
    accepts="if",
    keeps_zero=True,
    input=lambda g, out: _threshold_backward(g, out, 0),
)


def _settings(name: str, input: Tensor, accepts: str, *numbers: Number) -> list[Any]:
    """An activation's numbers as the input's kind of number, since they take no part in promotion."""
    check_category(name, input.dtype, accepts)
    if input.dtype.is_floating_point and complex not in map(type, numbers):
        return [float(cast(float, number)) for number in numbers]
    return [checked_number(number, input.dtype).item() for number in numbers]


@function(inplace=True, elementwise=True)
def threshold(input: Tensor, threshold: Number, value: Number) -> Tensor:
    """Keep the elements above `threshold`, and put `value` in place of the rest."""
    return _threshold(input, *_settings("threshold", input, "if", threshold, value))


@aten(elementwise=True, keeps_zero="grad_output", overloads="default grad_input")
def threshold_backward(grad_output: Tensor, input: Tensor, threshold: Number) -> Tensor:
    """The gradient of `threshold`: `grad_output`, zeroed where the input is not above it."""
    return _threshold_backward(grad_output, input, *_settings("threshold_backward", input, "if", threshold))


@formula(lambda values, input, slope: values if input > ZERO else values * slope)
def _leaking(values: Array, input: Array, slope: Array) -> Any:
    """`values`, scaled by `slope` where the input is not positive."""
    return select(np.asarray(input > 0), values, np.asarray(values * slope))


@formula(lambda input, slope: input if input > ZERO else input * slope)
def _leaky(input: Array, slope: Array) -> Any:
    return np.maximum(input, input * slope) if not slope.ndim and 0 < slope <= 1 else _leaking(input, input, slope)


_leaky_relu_backward = Elementwise(
    "leaky_relu_backward",
    _leaking,
    values=lambda g, input, slope: _leaky_relu_backward(g, input, slope),
    input=zero_gradient,
    slope=lambda g, values, input: where_or_zero(g * values, ~(input > 0)),
)
_leaky_relu = Elementwise(
    "leaky_relu",
    _leaky,
    input=lambda g, input, slope: _leaky_relu_backward(g, input, slope),
    slope=lambda g, input: g * input.clamp(max=0),
)


@aten(inplace=True, elementwise=True, keeps_zero=True)
def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """Multiply the negative elements by `negative_slope`, and keep the rest."""
    return _leaky_relu(input, *_settings("leaky_relu", input, "f", negative_slope))


@op(overloads="default")
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`leaky_relu` with learnt slopes. `weight` holds one, or one for each channel along dim 1."""
    check_category("prelu", input.dtype, "f")
    if weight.dtype is not input.dtype:
        raise RuntimeError(f"prelu: the input is {input.dtype}, but the weight is {weight.dtype}")
    channels = input._shape[1] if input.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise RuntimeError(f"prelu: a weight of size {list(weight.shape)} does not suit {channels} channel(s)")
    return _leaky_relu(input, weight.reshape((channels, *[1] * (input.ndim - 2)) if weight.numel() != 1 else ()))


_hardtanh = Elementwise(
    "hardtanh",
    lambda input, low, high: np.clip(input, low, high),
    input=lambda g, input, low, high: where_or_zero(g, ~((input <= low) | (input >= high))),
)


@aten(inplace=True, elementwise=True, keeps_zero=True)
def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """Clamp to [min_val, max_val]."""
    if not input.dtype.is_signed and min(min_val, max_val) < 0:
        raise RuntimeError(f"hardtanh: {input.dtype} cannot have the negative limit {min(min_val, max_val)}")
    return _hardtanh(input, *_settings("hardtanh", input, "if", min_val, max_val))


@aten(inplace=True, elementwise=True, keeps_zero=True, overloads="default")
def relu6(input: Tensor) -> Tensor:
    """Clamp to [0, 6]."""
    return hardtanh(input, 0, 6)


@formula(lambda input, scale: (ZERO if input >= ZERO else input) * scale)
def _scaled_negatives(input: Array, scale: Array) -> Any:
    return zeroed_unless(~(input >= 0), input) * scale


@formula(lambda decay, input, below, above: decay * below if input <= ZERO else input * above)
def _joined_at_zero(decay: Array, input: Array, below: Array, above: Array) -> Array:
    return select(np.asarray(input <= 0), np.asarray(decay * below), np.asarray(input * above))


@formula(lambda decay, grad, input, below, above: grad * (decay * below if input <= ZERO else above))
def _sloped_at_zero(decay: Array, grad: Array, input: Array, below: Array, above: Array) -> Any:
    return grad * select(np.asarray(input <= 0), np.asarray(decay * below), above)


def _elu_values(input: Array, alpha: Array, scale: Array, input_scale: Array) -> Array:
    decay = evaluate(_scaled_negatives, input, input_scale)
    return evaluate(_joined_at_zero, np.expm1(decay, out=decay), input, alpha * scale, scale, out=decay)


def _elu_slopes(grad: Array, input: Array, alpha: Array, scale: Array, input_scale: Array) -> Array:
    decay = evaluate(_scaled_negatives, input, input_scale)
    return evaluate(_sloped_at_zero, np.exp(decay, out=decay), grad, input, alpha * scale * input_scale, scale)


_elu_backward = Elementwise(
    "elu_backward",
    _elu_slopes,
    grad=lambda g, input, alpha, scale, input_scale: _elu_backward(g, input, alpha, scale, input_scale),
    input=lambda g, out, input, input_scale: where_or_zero(g * out * input_scale, input <= 0),
)
_elu = Elementwise(
    "elu",
    _elu_values,
    input=lambda g, input, alpha, scale, input_scale: _elu_backward(g, input, alpha, scale, input_scale),
)


@aten(inplace=True, elementwise=True, keeps_zero=True)
def elu(input: Tensor, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Tensor:
    """`scale * input` where it is positive, and `scale * alpha * expm1(input_scale * input)` elsewhere."""
    return _elu(input, *_settings("elu", input, "f", alpha, scale, input_scale))


@function(inplace=True, elementwise=True, keeps_zero=True, overloads="default")
def selu(input: Tensor) -> Tensor:
    """`elu` with the constants that keep activations near mean 0 and variance 1."""
    return elu(input, 1.6732632423543772, 1.0507009873554805)


@function(inplace=True, elementwise=True, keeps_zero=True)
def celu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`input` where it is positive, and `alpha * expm1(input / alpha)` elsewhere."""
    if alpha == 0:
        raise RuntimeError("celu() divides by alpha, so that must not be 0")
    return elu(input, alpha, 1.0, 1 / alpha)


_gelu = Elementwise(
    "gelu",
    lambda input: input * scipy_special().ndtr(input),
    input=lambda g, input: g * (special_ndtr(input) + input * normal_density(input)),
)


@aten(inplace=True, elementwise=True, keeps_zero=True)
def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    """`input * ndtr(input)`, or an estimate of it with `approximate="tanh"`."""
    check_category("gelu", input.dtype, "f")
    if approximate == "none":
        return _gelu(input)
    if approximate != "tanh":
        raise RuntimeError(f"approximate must be either 'none' or 'tanh', not {approximate!r}")
    wide = input.to(input.dtype.opmath)
    return (0.5 * wide * (1 + (sqrt(2 / pi) * (wide + 0.044715 * wide**3)).tanh())).to(input.dtype)


def _soft_ramp(input: Array) -> Any:
    """log(1 + exp(input)), without overflow."""
    return np.maximum(input, 0) + np.log1p(np.exp(-np.abs(input)))


_softplus = Elementwise(
    "softplus",
    lambda input, beta, threshold: np.where(input * beta > threshold, input, _soft_ramp(input * beta) / beta),
    input=lambda g, input, beta, threshold: g.where(input * beta > threshold, g * (input * beta).sigmoid()),
)


@aten(elementwise=True)
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log1p(exp(beta * input)) / beta`, or `input` itself once `beta * input` passes `threshold`."""
    return _softplus(input, *_settings("softplus", input, "f", beta, threshold))


def _silu_gradient(g: Tensor, input: Tensor) -> Tensor:
    gate = input.sigmoid()
    return g * gate * (1 + input * (1 - gate))


def _mish_gradient(g: Tensor, input: Tensor) -> Tensor:
    gate = softplus(input).tanh()
    return g * (gate + input * input.sigmoid() * (1 - gate * gate))


def _hard_gate(input: Array) -> Any:
    return np.clip(input + 3, 0, 6) / 6


silu = unary(
    "silu",
    lambda input: input * logistic(input),
    doc="`input * sigmoid(input)`.",
    accepts="fc",
    public=False,
    keeps_zero=True,
    input=_silu_gradient,
)
mish = unary(
    "mish",
    lambda input: input * np.tanh(_soft_ramp(input)),
    doc="`input * tanh(softplus(input))`.",
    accepts="f",
    public=False,
    keeps_zero=True,
    input=_mish_gradient,
)
log_sigmoid = unary(
    "log_sigmoid",
    lambda input: -_soft_ramp(-input),
    doc="`log(sigmoid(input))`, without overflow.",
    accepts="f",
    public=False,
    inplace=False,
    input=lambda g, input: g * (-input).sigmoid(),
)
hardsigmoid = unary(
    "hardsigmoid",
    _hard_gate,
    doc="`clamp(input / 6 + 0.5, 0, 1)`.",
    accepts="f",
    public=False,
    input=lambda g, input: where_or_zero(g / 6, input.abs() < 3),
)
hardswish = unary(
    "hardswish",
    lambda input: input * _hard_gate(input),
    doc="`input * hardsigmoid(input)`.",
    accepts="f",
    public=False,
    keeps_zero=True,
    input=lambda g, input: where_or_zero((g * (input / 3 + 0.5)).where(input < 3, g), ~(input <= -3)),
)


@op(elementwise=True, keeps_zero=True)
def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Zero the elements within `lambd` of zero, and keep the rest."""
    check_category("hardshrink", input.dtype, "f")
    return where_or_zero(input, ~(input.detach().abs() <= lambd))


@aten(elementwise=True, keeps_zero=True)
def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Move each element `lambd` toward zero, stopping there."""
    if lambd < 0:
        raise RuntimeError(f"softshrink() cannot shrink by the negative lambd {lambd}")
    return hardshrink(input, lambd) - where_or_zero(input.detach().sign() * lambd, input.detach().abs() > lambd)


@aten(elementwise=True, keeps_zero=True, overloads="default")
def softsign(input: Tensor) -> Tensor:
    """`input / (1 + abs(input))`."""
    return input / (input.abs() + 1)


@aten(elementwise=True, keeps_zero=True, overloads="default")
def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`."""
    return input - input.tanh()
