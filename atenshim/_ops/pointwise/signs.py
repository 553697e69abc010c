"""Magnitudes, signs and phases."""

from __future__ import annotations

import numpy as np

from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._ops.pointwise.where import where_or_zero
from atenshim._primitives.elementwise import (
    COMPLEX_TO_REAL,
    INT_TO_FLOAT,
    TO_BOOL,
    Elementwise,
    binary,
    lifted,
    unary,
    zero_gradient,
)
from atenshim.c10 import get_default_dtype


def _sign(input: Array) -> Array:
    """Zero for a real NaN."""
    if input.dtype.kind == "c":
        return np.where(input == 0, 0, input / np.abs(input))
    return np.subtract(input > 0, input < 0, dtype=np.int8)


def _sgn_gradient(g: Tensor, input: Tensor, out: Tensor) -> Tensor:
    if not input.is_complex():
        return zero_gradient(g)
    return where_or_zero(1j * out * (g * out.conj()).imag / input.abs(), input != 0)


abs = unary(
    "abs",
    np.abs,
    COMPLEX_TO_REAL,
    doc="The magnitude, which is real for a complex input too.",
    accepts="ifc",
    holomorphic=False,
    aliases="absolute",
    keeps_zero=True,
    input=lambda g, input: g * sgn(input),
)
sign = unary(
    "sign",
    _sign,
    doc="-1, 0 or 1, as the element is negative, zero or positive.",
    accepts="bif",
    keeps_zero=True,
    input=zero_gradient,
)
sgn = unary(
    "sgn",
    _sign,
    doc="`input / abs(input)`, and 0 at 0: a `sign` that takes complex numbers.",
    holomorphic=False,
    keeps_zero=True,
    input=_sgn_gradient,
)
signbit = unary(
    "signbit",
    lambda input: np.signbit(input) if input.dtype.kind == "f" else input < 0,
    TO_BOOL,
    doc="True where the sign is minus, as it is for -0.0.",
    accepts="bif",
    inplace=False,
    keeps_zero=True,
)
copysign = binary(
    "copysign",
    np.copysign,
    INT_TO_FLOAT,
    doc="The magnitudes of `input` under the signs of `other`.",
    accepts="f",
    overloads="Tensor Scalar out Scalar_out",
    keeps_zero="input",
    input=lambda g, input, out: where_or_zero(g * (out / input), lifted(input, g) != 0),
    other=zero_gradient,
)


def _phase(input: Array) -> Array:
    return np.angle(input) if input.dtype.kind == "c" else np.where(np.isnan(input), input, (input < 0) * np.pi)


_angle = Elementwise(
    "angle",
    _phase,
    COMPLEX_TO_REAL,
    holomorphic=False,
    input=lambda g, input: where_or_zero(g * 1j / input.conj(), input != 0) if input.is_complex() else zero_gradient(g),
)


@op(elementwise=True, keeps_zero=True)
def angle(input: Tensor) -> Tensor:
    """The phase of each complex number, in radians. That of a negative real is pi."""
    return _angle(input if input.dtype.is_inexact else input.to(get_default_dtype()))


_heaviside = Elementwise("heaviside", lambda input, values: np.where(input == 0, values, input > 0), accepts="bif")


@op(inplace=True, elementwise=True)
def heaviside(input: Tensor, values: Tensor) -> Tensor:
    """0 where `input` is negative, 1 where it is positive, and `values` where it is zero."""
    if input.dtype is not values.dtype:
        raise RuntimeError(f"heaviside needs tensors of one dtype, but got {input.dtype} and {values.dtype}")
    return _heaviside(input, values)
