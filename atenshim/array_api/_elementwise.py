"""Elementwise functions: our ops, with the standard's promotion."""

from __future__ import annotations

from collections.abc import Callable
from math import nan

import atenshim
from atenshim import Tensor
from atenshim.array_api._dtypes import promoted

_UNARY = """abs acos acosh asin asinh atan atanh ceil conj cos cosh exp expm1 floor imag isfinite isinf isnan log
log10 log1p log2 logical_not negative positive real reciprocal signbit sin sinh sqrt square tan tanh trunc"""
_BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide
floor_divide greater greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor maximum minimum
multiply nextafter not_equal pow remainder subtract"""


def _promoting(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def binary(x1: Tensor | complex, x2: Tensor | complex, /) -> Tensor:
        return op(*promoted(x1, x2))

    return binary


def _sign(x: Tensor, /) -> Tensor:
    return x.sgn().where(~x.isnan(), nan) if x.is_floating_point() else x.sgn()


def _round(x: Tensor, /) -> Tensor:
    return atenshim.complex(x.real.round(), x.imag.round()) if x.is_complex() else x.round()


def _clip(x: Tensor, /, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    result = x.clone() if min is None else x.clamp(min=min)
    return (result if max is None else result.clamp(max=max)).to(x.dtype)


def _where(condition: Tensor, x1: Tensor | complex, x2: Tensor | complex, /) -> Tensor:
    chosen, otherwise = promoted(x1, x2)
    return chosen.where(condition, otherwise)


ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(atenshim, name) for name in _UNARY.split()},
    **{name: _promoting(getattr(atenshim, name)) for name in _BINARY.split()},
    "bitwise_invert": atenshim.bitwise_not,
    "clip": _clip,
    "equal": _promoting(atenshim.eq),
    "round": _round,
    "sign": _sign,
    "where": _where,
}
