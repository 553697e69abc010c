"""The four operations, negation and remainders."""

from __future__ import annotations

from typing import Any

import numpy as np

from atenshim._core.registry import function, op, writes_through
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number, Operand
from atenshim._primitives import messages
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import (
    INT_TO_FLOAT,
    Elementwise,
    binary,
    declare,
    result_dtype,
    unary,
    zero_gradient,
)
from atenshim.c10.promotion import number_type

neg = unary(
    "neg",
    np.negative,
    doc="Each element with its sign flipped.",
    accepts="ifc",
    aliases="negative",
    takes_sparse=True,
    keeps_zero=True,
    input=lambda g: -g,
)
mul = binary(
    "mul",
    np.multiply,
    doc="`input * other`, element by element.",
    aliases="multiply",
    overloads="Tensor Scalar out",
    takes_sparse=True,
    on_deferred=messages.product,
    input=lambda g, other: g * other,
    other=lambda g, input: g * input,
)

_add = Elementwise("add", np.add, takes_sparse=True, input=lambda g: g, other=lambda g: g)
_sub = Elementwise("sub", np.subtract, accepts="ifc", takes_sparse=True, input=lambda g: g, other=lambda g: -g)
_add_scaled = Elementwise(
    "add",
    lambda input, other, alpha: input + alpha * other,
    takes_sparse=True,
    input=lambda g: g,
    other=lambda g, alpha: g * alpha,
)


def check_alpha(input: Operand, other: Operand, alpha: Number) -> None:
    dtype = result_dtype(input, other)
    if isinstance(alpha, bool) and dtype.category:
        raise RuntimeError("alpha may be a bool only where the result is")
    if result_dtype(alpha).category > (3 if dtype.is_complex else 2 if dtype.is_floating_point else 1):
        raise RuntimeError(f"argument alpha must not be {alpha!r} for a result of dtype {dtype}")


def _add_body(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`input + alpha * other`. Two sparse operands give a sparse result, and a strided one gives a strided result."""
    if type(alpha) is int and alpha == 1:
        return _add(input, other)
    check_alpha(input, other, alpha)
    return _add_scaled(input, other, alpha if result_dtype(input, other).category else bool(alpha))


def _is_boolean(operand: Operand) -> bool:
    return not (operand.dtype if isinstance(operand, Tensor) else number_type(operand)).category


def _sub_body(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`input - alpha * other`. Two sparse operands give a sparse result, and a strided one gives a strided result."""
    if _is_boolean(input) or _is_boolean(other):
        raise NotImplementedError("bools cannot be subtracted; for masks, use `^` or `~`")
    if type(alpha) is int and alpha == 1:
        return _sub(input, other)
    check_alpha(input, other, alpha)
    return _add_scaled(input, other, -alpha)


add = declare(_add, _add_body, 2, overloads="Tensor Scalar out")
sub = declare(_sub, _sub_body, 2, aliases="subtract", overloads="Tensor Scalar out")


@function(elementwise=True, overloads="Tensor Scalar")
def rsub(input: Tensor, other: Operand, alpha: Number = 1) -> Tensor:
    """`other - alpha * input`."""
    return sub(other, input, alpha=alpha)


@op(overloads="default")
def positive(input: Tensor) -> Tensor:
    """`+input`, which is the tensor itself."""
    check_category("positive", input.dtype, "ifc")
    return input


@writes_through(add)
def _add_in_place(input: Tensor, other: Operand, *, alpha: Number = 1) -> Any:
    if type(alpha) is int and alpha == 1:
        return _add.write_through(input, other)
    check_alpha(input, other, alpha)
    return _add_scaled.write_through(input, other, alpha)


@writes_through(sub)
def _sub_in_place(input: Tensor, other: Operand, *, alpha: Number = 1) -> Any:
    if _is_boolean(input) or _is_boolean(other):
        return NotImplemented
    if type(alpha) is int and alpha == 1:
        return _sub.write_through(input, other)
    check_alpha(input, other, alpha)
    return _add_scaled.write_through(input, other, -alpha)


_true_divide = Elementwise(
    "div",
    np.true_divide,
    INT_TO_FLOAT,
    on_deferred=messages.quotient,
    input=lambda g, other: g / other,
    other=lambda g, input, other: -g * (input / other / other),
)


class IntegerDivisionError(RuntimeError):
    """torch's type for a division of integers by zero is RuntimeError."""


def _divisor(input: Any, other: Any) -> Any:
    if other.dtype.kind != "f" and input.size and not other.all():
        raise IntegerDivisionError("ZeroDivisionError: an integer was divided by zero")
    return other


def _truncated(input: Any, other: Any) -> Any:
    if input.dtype.kind == "f":
        return np.trunc(input / other)
    return (input - np.fmod(input, _divisor(input, other))) // other


def _floored(input: Any, other: Any) -> Any:
    return input // _divisor(input, other)


_ROUNDED = {
    "trunc": Elementwise("div", _truncated, accepts="if", input=zero_gradient, other=zero_gradient),
    "floor": Elementwise("div", _floored, accepts="if", input=zero_gradient, other=zero_gradient),
}


def _div_body(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """`input / other`, rounded to whole numbers if `rounding_mode` is "trunc" or "floor"."""
    if rounding_mode is None:
        return _true_divide(input, other)
    if rounding_mode not in _ROUNDED:
        raise RuntimeError(
            f"div() rounds by 'trunc', 'floor' or not at all, and has no rounding_mode {rounding_mode!r}"
        )
    return _ROUNDED[rounding_mode](input, other)


div = declare(
    _true_divide,
    _div_body,
    2,
    aliases="divide true_divide",
    overloads="Tensor Scalar Tensor_mode Scalar_mode out out_mode",
)


@op(inplace=True, elementwise=True, overloads="default Tensor Scalar out")
def floor_divide(input: Operand, other: Operand) -> Tensor:
    """`input / other`, rounded down."""
    return _ROUNDED["floor"](input, other)


remainder = binary(
    "remainder",
    lambda input, other: np.remainder(input, _divisor(input, other)),
    doc="What floor division leaves over. It has the sign of `other`.",
    accepts="if",
    overloads="Tensor Scalar Scalar_Tensor Tensor_out Scalar_out",
    keeps_zero="input",
    input=lambda g: g,
    other=lambda g, input, other: -g * div(input, other, rounding_mode="floor"),
)
fmod = binary(
    "fmod",
    lambda input, other: np.fmod(input, _divisor(input, other)),
    doc="What truncating division leaves over. It has the sign of `input`.",
    accepts="if",
    overloads="Tensor Scalar Tensor_out Scalar_out",
    keeps_zero="input",
    input=lambda g: g,
    other=lambda g, input, other: -g * div(input, other, rounding_mode="trunc"),
)
gcd = binary("gcd", np.gcd, doc="The largest integer that divides both.", accepts="i")
lcm = binary("lcm", np.lcm, doc="The smallest positive integer that both divide, or 0 if either is 0.", accepts="i")
