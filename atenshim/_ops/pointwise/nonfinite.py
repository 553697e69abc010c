"""Finding and replacing NaN and the infinities."""

from __future__ import annotations

import numpy as np

from atenshim._core.derivative import primitive
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array, float_limits
from atenshim._kernels.rows import upcast_halves
from atenshim._primitives.elementwise import TO_BOOL, unary

isnan = unary("isnan", np.isnan, TO_BOOL, doc="True where the element is NaN.", inplace=False, keeps_zero=True)
isinf = unary("isinf", np.isinf, TO_BOOL, doc="True at either infinity.", inplace=False, keeps_zero=True)
isfinite = unary(
    "isfinite",
    np.isfinite,
    TO_BOOL,
    doc="True where the element is neither infinite nor NaN.",
    inplace=False,
    overloads="default",
)
isposinf = unary(
    "isposinf",
    lambda input: input == np.inf,
    TO_BOOL,
    doc="True at +inf.",
    accepts="bif",
    inplace=False,
    keeps_zero=True,
)
isneginf = unary(
    "isneginf",
    lambda input: input == -np.inf,
    TO_BOOL,
    doc="True at -inf.",
    accepts="bif",
    inplace=False,
    keeps_zero=True,
)


@primitive(input=lambda g, input: g * isfinite(input))
def _nan_to_num(input: Tensor, nan: float, posinf: float, neginf: float) -> Array:
    replaced = np.nan_to_num(upcast_halves(input._array), nan=nan, posinf=posinf, neginf=neginf)
    return np.asarray(replaced, input._array.dtype)


@op(inplace=True, elementwise=True, keeps_zero=True)
def nan_to_num(
    input: Tensor, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN and the infinities, by default with 0 and the dtype's finite extremes."""
    if not input.dtype.is_inexact:
        return input.clone()
    largest = float(float_limits(input.dtype.numpy).max)
    return _nan_to_num(
        input,
        0.0 if nan is None else float(nan),
        largest if posinf is None else float(posinf),
        -largest if neginf is None else float(neginf),
    )
