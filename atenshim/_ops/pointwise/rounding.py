"""Rounding to whole numbers and to decimals."""

from __future__ import annotations

import operator

import numpy as np

from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import Elementwise, unary, zero_gradient

ceil = unary("ceil", np.ceil, doc="Round up to a whole number.", accepts="if", keeps_zero=True, input=zero_gradient)
floor = unary(
    "floor", np.floor, doc="Round down to a whole number.", accepts="if", keeps_zero=True, input=zero_gradient
)
trunc = unary(
    "trunc", np.trunc, doc="Round toward zero.", accepts="if", aliases="fix", keeps_zero=True, input=zero_gradient
)
frac = unary(
    "frac",
    lambda input: input - np.trunc(input),
    doc="`input - trunc(input)`.",
    accepts="f",
    keeps_zero=True,
    input=lambda g: g,
)

_round = Elementwise(
    "round",
    lambda input: np.rint(input) if input.dtype.kind == "f" else input.copy(),
    accepts="if",
    input=zero_gradient,
)
_round_fraction = Elementwise(
    "round", lambda input, scale: np.rint(input * scale) / scale, accepts="f", input=zero_gradient
)
_round_whole = Elementwise(
    "round", lambda input, scale: np.rint(input / scale) * scale, accepts="f", input=zero_gradient
)


@op(inplace=True, elementwise=True, keeps_zero=True, overloads="default decimals out decimals_out")
def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Round to the nearest whole number, or to `decimals` places. Halves go to the even neighbour."""
    if not operator.index(decimals):
        return _round(input)
    check_category("round", input.dtype, "f")
    return (_round_fraction if decimals > 0 else _round_whole)(input, np.float64(10) ** abs(decimals))
