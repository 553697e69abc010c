"""The larger and the smaller of two operands, and clamping."""

from __future__ import annotations

import numpy as np

from atenshim._core.registry import PICKS, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Operand
from atenshim._ops.creation.factories import checked_number
from atenshim._ops.pointwise.where import where_or_zero
from atenshim._primitives.elementwise import Elementwise, binary, result_dtype


def _share(g: Tensor, loses: Tensor, ties: Tensor) -> Tensor:
    return where_or_zero((g / 2).where(ties, g), ~loses)


maximum = binary(
    "maximum",
    np.maximum,
    doc="The larger of each pair. NaN wins.",
    accepts="bif",
    inplace=False,
    keeps_zero=PICKS,
    input=lambda g, input, other: _share(g, input < other, input == other),
    other=lambda g, input, other: _share(g, other < input, other == input),
)
minimum = binary(
    "minimum",
    np.minimum,
    doc="The smaller of each pair. NaN wins.",
    accepts="bif",
    inplace=False,
    keeps_zero=PICKS,
    input=lambda g, input, other: _share(g, input > other, input == other),
    other=lambda g, input, other: _share(g, other > input, other == input),
)
fmax = binary(
    "fmax",
    np.fmax,
    doc="The larger of each pair. NaN loses.",
    accepts="bif",
    inplace=False,
    keeps_zero=PICKS,
    input=lambda g, input, other: where_or_zero(g, (input >= other) | other.isnan()),
    other=lambda g, input, other: where_or_zero(g, ~((input >= other) | other.isnan())),
)
fmin = binary(
    "fmin",
    np.fmin,
    doc="The smaller of each pair. NaN loses.",
    accepts="bif",
    inplace=False,
    keeps_zero=PICKS,
    input=lambda g, input, other: where_or_zero(g, (input <= other) | other.isnan()),
    other=lambda g, input, other: where_or_zero(g, ~((input <= other) | other.isnan())),
)

_clamp_min = Elementwise(
    "clamp_min",
    np.maximum,
    accepts="bif",
    input=lambda g, input, other: where_or_zero(g, input >= other),
    other=lambda g, input, other: where_or_zero(g, input < other),
)
_clamp_max = Elementwise(
    "clamp_max",
    np.minimum,
    accepts="bif",
    input=lambda g, input, other: where_or_zero(g, input <= other),
    other=lambda g, input, other: where_or_zero(g, input > other),
)
_clamp = Elementwise(
    "clamp",
    lambda input, min, max: np.minimum(np.maximum(input, min), max),
    accepts="bif",
    input=lambda g, input, min, max: where_or_zero(g, (input >= min) & (input <= max)),
    min=lambda g, input, min, max: where_or_zero(g, (input < min) & (min < max)),
    max=lambda g, input, min, max: where_or_zero(g, (input > max) | (max < min)),
)
_OVERLOADS = "default Tensor out Tensor_out"


@op(inplace=True, elementwise=True, keeps_zero=PICKS, aliases="clip", overloads=_OVERLOADS)
def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Raise the elements below `min` to it, and lower those above `max` to it. Either bound may be left out."""
    bounds = [bound for bound in (min, max) if bound is not None]
    if not bounds:
        raise RuntimeError("clamp() needs a min, a max or both")
    if input.dtype.is_integer and (dtype := result_dtype(input, *bounds)).is_integer:
        for bound in bounds:
            if not isinstance(bound, Tensor):
                checked_number(bound, dtype)  # a bound that wrapped around would clamp to the wrong value
    return (_clamp_max if min is None else _clamp_min if max is None else _clamp)(input, *bounds)


@op(inplace=True, elementwise=True, keeps_zero=PICKS, overloads=_OVERLOADS)
def clamp_min(input: Tensor, min: Operand) -> Tensor:
    """Raise the elements below `min` to it."""
    return clamp(input, min)


@op(inplace=True, elementwise=True, keeps_zero=PICKS, overloads=_OVERLOADS)
def clamp_max(input: Tensor, max: Operand) -> Tensor:
    """Lower the elements above `max` to it."""
    return clamp(input, None, max)
