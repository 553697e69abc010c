"""Comparing tensors, by element and as wholes."""

from __future__ import annotations

import numpy as np

from atenshim._core.registry import function, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Operand
from atenshim._kernels.rows import upcast_halves
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import TO_BOOL, binary, number_as, result_dtype
from atenshim.c10 import get_default_dtype

_OVERLOADS = "Tensor Scalar Tensor_out Scalar_out"

eq = binary("eq", np.equal, TO_BOOL, doc="True where `input == other`.", overloads=_OVERLOADS)
ne = binary("ne", np.not_equal, TO_BOOL, doc="True where `input != other`.", aliases="not_equal", overloads=_OVERLOADS)
lt = binary(
    "lt", np.less, TO_BOOL, doc="True where `input < other`.", accepts="bif", aliases="less", overloads=_OVERLOADS
)
le = binary(
    "le",
    np.less_equal,
    TO_BOOL,
    doc="True where `input <= other`.",
    accepts="bif",
    aliases="less_equal",
    overloads=_OVERLOADS,
)
gt = binary(
    "gt", np.greater, TO_BOOL, doc="True where `input > other`.", accepts="bif", aliases="greater", overloads=_OVERLOADS
)
ge = binary(
    "ge",
    np.greater_equal,
    TO_BOOL,
    doc="True where `input >= other`.",
    accepts="bif",
    aliases="greater_equal",
    overloads=_OVERLOADS,
)


@op(elementwise=True, overloads="default")
def isclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """True where `abs(input - other) <= atol + rtol * abs(other)`."""
    if input.dtype is not other.dtype:
        raise RuntimeError(f"{input.dtype.name} did not match {other.dtype.name}")
    if not (rtol >= 0 and atol >= 0):
        raise RuntimeError(f"tolerances cannot be negative, and rtol is {rtol} and atol {atol}")
    close = input == other
    if equal_nan:
        close = close | (input.isnan() & other.isnan())
    if not rtol and not atol:
        return close
    dtype = input.dtype if input.dtype.is_inexact else get_default_dtype()
    expected = other.detach().to(dtype)
    error = (input.detach().to(dtype) - expected).abs()
    return close | (error.isfinite() & (error <= (expected * rtol).abs() + atol))


@op(overloads="default")
def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds in every cell, as a Python bool."""
    return bool(isclose(input, other, rtol, atol, equal_nan)._array.all())


@op(overloads="default")
def equal(input: Tensor, other: Tensor) -> bool:
    """Whether the shapes and all the cells agree, as a Python bool."""
    return input._shape == other._shape and bool(eq(input, other)._array.all())


@function(overloads="Tensor_Tensor Tensor_Scalar Scalar_Tensor Tensor_Tensor_out Tensor_Scalar_out Scalar_Tensor_out")
def isin(
    elements: Operand,
    test_elements: Operand,
    *,
    assume_unique: bool = False,  # noqa: ARG001 - a promise that allows a shortcut, and changes no result
    invert: bool = False,
) -> Tensor:
    """True for each of `elements` that occurs among `test_elements`."""
    dtype = result_dtype(elements, test_elements)
    for operand in (elements, test_elements):
        check_category("isin", result_dtype(operand), "if")
    wanted, known = (
        upcast_halves(operand.detach().to(dtype)._array if isinstance(operand, Tensor) else number_as(operand, dtype))
        for operand in (elements, test_elements)
    )
    return wrap(np.asarray(np.isin(wanted, known, invert=invert)))
