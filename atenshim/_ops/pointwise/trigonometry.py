"""Circular and hyperbolic functions, and their inverses."""

from __future__ import annotations

from math import pi

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._ops.pointwise.where import where_or_zero
from atenshim._primitives.elementwise import INT_TO_FLOAT, Elementwise, binary, lifted, unary

sin = unary(
    "sin",
    np.sin,
    INT_TO_FLOAT,
    doc="The sine of angles in radians.",
    keeps_zero=True,
    input=lambda g, input: g * cos(input),
)
cos = unary("cos", np.cos, INT_TO_FLOAT, doc="The cosine of angles in radians.", input=lambda g, input: g * -sin(input))
tan = unary(
    "tan",
    np.tan,
    INT_TO_FLOAT,
    doc="The tangent of angles in radians.",
    keeps_zero=True,
    input=lambda g, out: g * (1 + out * out),
)
asin = unary(
    "asin",
    np.arcsin,
    INT_TO_FLOAT,
    doc="The angle with this sine, in radians.",
    aliases="arcsin",
    keeps_zero=True,
    input=lambda g, input: g / (1 - input * input).sqrt(),
)
acos = unary(
    "acos",
    np.arccos,
    INT_TO_FLOAT,
    doc="The angle with this cosine, in radians.",
    aliases="arccos",
    input=lambda g, input: -g / (1 - input * input).sqrt(),
)
atan = unary(
    "atan",
    np.arctan,
    INT_TO_FLOAT,
    doc="The angle with this tangent, in radians.",
    aliases="arctan",
    keeps_zero=True,
    input=lambda g, input: g / (1 + input * input),
)

_tanh_backward = Elementwise(
    "tanh_backward",
    lambda grad, output: grad * (1 - output * output),
    grad=lambda g, output: _tanh_backward(g, output),
    output=lambda g, grad, output: -2 * g * grad * output,
)

sinh = unary(
    "sinh",
    np.sinh,
    INT_TO_FLOAT,
    doc="`(exp(input) - exp(-input)) / 2`.",
    keeps_zero=True,
    input=lambda g, input: g * cosh(input),
)
cosh = unary(
    "cosh", np.cosh, INT_TO_FLOAT, doc="`(exp(input) + exp(-input)) / 2`.", input=lambda g, input: g * sinh(input)
)
tanh = unary(
    "tanh",
    np.tanh,
    INT_TO_FLOAT,
    doc="`sinh(input) / cosh(input)`.",
    keeps_zero=True,
    input=lambda g, out: _tanh_backward(g, out),
)
asinh = unary(
    "asinh",
    np.arcsinh,
    INT_TO_FLOAT,
    doc="The x for which `sinh(x)` is `input`.",
    aliases="arcsinh",
    keeps_zero=True,
    input=lambda g, input: g / (input * input + 1).sqrt(),
)
acosh = unary(
    "acosh",
    np.arccosh,
    INT_TO_FLOAT,
    doc="The x >= 0 for which `cosh(x)` is `input`.",
    aliases="arccosh",
    input=lambda g, input: g / ((input + 1).sqrt() * (input - 1).sqrt()),  # two roots keep the complex branch
)
atanh = unary(
    "atanh",
    np.arctanh,
    INT_TO_FLOAT,
    doc="The x for which `tanh(x)` is `input`.",
    aliases="arctanh",
    keeps_zero=True,
    input=lambda g, input: g / (1 - input * input),
)

deg2rad = unary(
    "deg2rad",
    lambda input: input * (pi / 180),
    INT_TO_FLOAT,
    doc="Degrees as radians.",
    accepts="f",
    keeps_zero=True,
    input=lambda g: deg2rad(g),
)
rad2deg = unary(
    "rad2deg",
    lambda input: input * (180 / pi),
    INT_TO_FLOAT,
    doc="Radians as degrees.",
    accepts="f",
    keeps_zero=True,
    input=lambda g: rad2deg(g),
)
sinc = unary(
    "sinc",
    lambda input: np.sinc(input),
    INT_TO_FLOAT,
    doc="`sin(pi * input) / (pi * input)`, and 1 at 0.",
    input=lambda g, input: where_or_zero(g * (cos(pi * input) - sinc(input)) / input, input != 0),
)


def _over_squared_radius(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    squared = lifted(x, g).square() + lifted(y, g).square()
    return where_or_zero(g / squared, squared != 0)


atan2 = binary(
    "atan2",
    np.arctan2,
    INT_TO_FLOAT,
    doc="The angle of the point (x=other, y=input), from -pi to pi.",
    accepts="f",
    aliases="arctan2",
    keeps_zero="input",
    input=lambda g, input, other: _over_squared_radius(g, input, other) * other,
    other=lambda g, input, other: -_over_squared_radius(g, input, other) * input,
)
hypot = binary(
    "hypot",
    np.hypot,
    doc="`sqrt(input ** 2 + other ** 2)`, without overflow.",
    accepts="f",
    input=lambda g, input, out: g * (input / out),
    other=lambda g, other, out: g * (other / out),
)
