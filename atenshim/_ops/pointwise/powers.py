"""Powers and roots."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from atenshim._core.derivative import primitive
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Operand
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._ops.creation.factories import checked_number
from atenshim._ops.pointwise.where import where_or_zero
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import (
    INT_TO_FLOAT,
    Elementwise,
    lifted,
    result_dtype,
    unary,
    zero_gradient,
)
from atenshim.c10 import ScalarType, get_default_dtype

sqrt = unary(
    "sqrt",
    np.sqrt,
    INT_TO_FLOAT,
    doc="The square root. That of a negative real is NaN.",
    keeps_zero=True,
    input=lambda g, out: g / (2 * out),
)
rsqrt = unary(
    "rsqrt",
    lambda input: 1 / np.sqrt(input),
    INT_TO_FLOAT,
    doc="`1 / sqrt(input)`.",
    input=lambda g, out: -0.5 * g * out**3,
)
reciprocal = unary(
    "reciprocal", lambda input: 1 / input, INT_TO_FLOAT, doc="`1 / input`.", input=lambda g, out: -g * (out * out)
)

# Exponents that have a quicker or a more exact way than the C library's pow.
_SPECIAL_POWERS: dict[complex, Callable[[Array], Array]] = {
    2: np.square,
    3: lambda base: base * base * base,
    0.5: np.sqrt,
    -0.5: lambda base: 1 / np.sqrt(base),
    -1: lambda base: 1 / base,
    -2: lambda base: 1 / (base * base),
}


def _power(input: Array, exponent: Array) -> Any:
    if input.dtype.kind in "fc":
        special = None if exponent.ndim else _SPECIAL_POWERS.get(exponent.item())
        return np.power(input, exponent) if special is None else special(input)
    if not (is_negative := exponent < 0).any():
        return np.power(input, exponent)
    # An integer's inverse truncates to zero, except for 1 and -1, where the exponent's parity decides.
    return np.power(input, np.where(is_negative, exponent & 1, exponent)) * (~is_negative | (np.abs(input) == 1))


def _base_gradient(g: Tensor, input: Tensor, exponent: Operand) -> Tensor:
    if isinstance(exponent, Tensor):
        exponent = lifted(exponent, g)
        return where_or_zero(g * (exponent * pow(input, exponent - 1)), exponent != 0)
    if exponent == 0:
        return zero_gradient(g)
    return g * (exponent * (input if exponent == 2 else pow(input, exponent - 1)))


def _exponent_gradient(g: Tensor, input: Operand, exponent: Tensor, out: Tensor) -> Tensor:
    base = lifted(input, g)
    return g * where_or_zero(out * base.log(), ~((base == 0) & (exponent.real >= 0) & exponent.isreal()))


_pow = Elementwise("pow", _power, input=_base_gradient, exponent=_exponent_gradient)
_OVERLOADS = "Tensor_Tensor Tensor_Scalar Scalar Tensor_Tensor_out Tensor_Scalar_out Scalar_out"


@op(inplace=True, elementwise=True, keeps_zero="input", overloads=_OVERLOADS)
def pow(input: Operand, exponent: Operand) -> Tensor:
    """`input ** exponent`, element by element. Either may be a number."""
    if isinstance(exponent, int | np.integer) and not result_dtype(input).is_inexact:
        if exponent < 0:
            raise RuntimeError(
                f"an integer tensor cannot be raised to the negative power {exponent}; make it floating first"
            )
        checked_number(exponent, result_dtype(input, exponent))
    return _pow(input, exponent)


@op(inplace=True, elementwise=True, keeps_zero=True)
def square(input: Tensor) -> Tensor:
    """`input * input`."""
    return _pow(input, 2)


@op(inplace=True, elementwise=True, keeps_zero="input", overloads=_OVERLOADS)
def float_power(input: Operand, exponent: Operand) -> Tensor:
    """`pow`, computed and returned in double precision."""
    dtype = ScalarType.ComplexDouble if result_dtype(input, exponent).is_complex else ScalarType.Double
    return _pow(*(operand.to(dtype) if isinstance(operand, Tensor) else operand for operand in (input, exponent)))


@op(inplace=True, elementwise=True, keeps_zero="input", overloads="Tensor out")
def ldexp(input: Tensor, other: Tensor) -> Tensor:
    """`input * 2 ** other`."""
    dtype = result_dtype(input, other)
    dtype = dtype if dtype.is_inexact else get_default_dtype()
    wide = ScalarType.ComplexDouble if dtype.is_complex else ScalarType.Double  # 2 ** other alone may overflow
    return (input.to(wide) * other.to(wide).exp2()).to(dtype)


class Frexp(NamedTuple):
    mantissa: Tensor
    exponent: Tensor


@primitive(input=lambda g, input: ldexp(g, -_frexp(input.detach())[1]))
def _frexp(input: Tensor) -> tuple[Array, Array]:
    mantissa, exponent = np.frexp(upcast_halves(input._array))
    return mantissa.astype(input._array.dtype), exponent


@op(overloads="Tensor Tensor_out")
def frexp(input: Tensor) -> Frexp:
    """Split each element into `mantissa * 2 ** exponent`. A nonzero mantissa's magnitude is in [0.5, 1)."""
    check_category("frexp", input.dtype, "f")
    return Frexp(*_frexp(input))
