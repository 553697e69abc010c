"""Elementwise functions: our ops, with the standard's promotion."""

from __future__ import annotations

from collections.abc import Callable
from math import nan

import atenshim
from atenshim import Tensor
from atenshim.array_api._dtypes import promoted
from atenshim.array_api._naming import standing_for

_UNARY = """abs acos acosh asin asinh atan atanh ceil conj cos cosh exp floor imag isfinite isinf isnan log
log10 log1p log2 logical_not negative positive real reciprocal signbit sin sinh sqrt square tan trunc"""
_BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide
greater greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor maximum minimum
multiply nextafter not_equal pow remainder subtract"""


def _promoting(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def binary(x1: Tensor | complex, x2: Tensor | complex, /) -> Tensor:
        return op(*promoted(x1, x2))

    return standing_for(op, binary)


def _sign(x: Tensor, /) -> Tensor:
    """-1, 0 or 1 for real numbers, and x / |x| for complex ones. NaN stays NaN."""
    return x.sgn().where(~x.isnan(), nan) if x.is_floating_point() else x.sgn()


def _round(x: Tensor, /) -> Tensor:
    """The nearest whole numbers, with halves going to the even one. Complex parts are rounded separately."""
    return atenshim.complex(x.real.round(), x.imag.round()) if x.is_complex() else x.round()


def _expm1(x: Tensor, /) -> Tensor:
    """exp(x) - 1, precisely near zero. Infinite and NaN parts of a complex x follow `exp`."""
    if not x.is_complex():
        return x.expm1()
    near, whole = x.expm1(), x.exp()
    real = (near.real + 0.0).where(x.isfinite(), whole.real - 1)  # the sum makes -0 into the standard's +0
    return atenshim.complex(real, near.imag.where(x.isfinite(), whole.imag))


def _tanh(x: Tensor, /) -> Tensor:
    """The hyperbolic tangent. At an infinite real part, the result's imaginary zero has the sign of x's."""
    result = x.tanh()
    if not x.is_complex():
        return result
    return atenshim.complex(result.real, result.imag.copysign(x.imag).where(x.real.isinf(), result.imag))


def _floor_divide(x1: Tensor | complex, x2: Tensor | complex, /) -> Tensor:
    """floor(x1 / x2). With an infinity it is just that, where `//` follows Python."""
    a, b = promoted(x1, x2)
    return (a // b).where(a.isfinite() & b.isfinite(), (a / b).floor()) if a.is_floating_point() else a // b


def _clip(x: Tensor, /, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    """`x` held between `min` and `max`, in its own dtype."""
    result = x.clone() if min is None else x.clamp(min=min)
    return (result if max is None else result.clamp(max=max)).to(x.dtype)


def _where(condition: Tensor, x1: Tensor | complex, x2: Tensor | complex, /) -> Tensor:
    """`x1` where the condition holds, and `x2` elsewhere."""
    chosen, otherwise = promoted(x1, x2)
    return chosen.where(condition, otherwise)


ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(atenshim, name) for name in _UNARY.split()},
    **{name: _promoting(getattr(atenshim, name)) for name in _BINARY.split()},
    "bitwise_invert": atenshim.bitwise_not,
    "clip": _clip,
    "equal": _promoting(atenshim.eq),
    "expm1": _expm1,
    "floor_divide": _floor_divide,
    "round": _round,
    "sign": _sign,
    "tanh": _tanh,
    "where": _where,
}
