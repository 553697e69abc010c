"""The three-operand updates of optimizers, each in one pass."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from atenshim._core.registry import op, writes_through
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number, Operand
from atenshim._kernels.arrays import Array
from atenshim._ops.creation.factories import checked_number
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import Elementwise, result_dtype


def _interpolated(input: Array, end: Array, weight: Array) -> Any:
    """Measured from the nearer end, so that weights of 0 and 1 are exact."""
    span, is_near = end - input, abs(weight) < 0.5
    if weight.ndim:
        return np.where(is_near, input + weight * span, end - span * (1 - weight))
    return input + weight * span if is_near else end - span * (1 - weight)


_lerp = Elementwise(
    "lerp",
    _interpolated,
    accepts="fc",
    input=lambda g, weight: g * (1 - weight),
    end=lambda g, weight: g * weight,
    weight=lambda g, input, end: g * (end - input),
)
_addcmul = Elementwise(
    "addcmul",
    lambda input, tensor1, tensor2, value: input + value * tensor1 * tensor2,
    accepts="ifc",
    input=lambda g: g,
    tensor1=lambda g, tensor2, value: g * tensor2 * value,
    tensor2=lambda g, tensor1, value: g * tensor1 * value,
)
_addcdiv = Elementwise(
    "addcdiv",
    lambda input, tensor1, tensor2, value: input + value * tensor1 / tensor2,
    accepts="fc",
    input=lambda g: g,
    tensor1=lambda g, tensor2, value: g * value / tensor2,
    tensor2=lambda g, tensor1, tensor2, value: -g * value * tensor1 / tensor2 / tensor2,
)


def _lerp_operands(input: Tensor, end: Tensor, weight: Operand) -> tuple[Tensor, Tensor, Operand]:
    for name, operand in (("end", end), ("weight", weight if isinstance(weight, Tensor) and weight.ndim else end)):
        if operand.dtype is not input.dtype:
            raise RuntimeError(f"expected dtype {input.dtype} for `{name}` but got dtype {operand.dtype}")
    check_category("lerp", input.dtype, "fc")
    return input, end, weight


def _scaled_operands(
    name: str, input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand
) -> tuple[Tensor, Tensor, Tensor, Number]:
    """`value` takes no part in promotion: it is converted to the tensors' dtype."""
    if name == "addcdiv" and not (tensor1.dtype.is_inexact or tensor2.dtype.is_inexact):
        raise RuntimeError(f"addcdiv does not divide integers, but got {tensor1.dtype} and {tensor2.dtype}")
    if type(value) in (int, float) and input.dtype.is_inexact:
        return input, tensor1, tensor2, cast(Number, value)
    return input, tensor1, tensor2, checked_number(value, result_dtype(input, tensor1, tensor2).opmath).item()


@op(inplace=True, elementwise=True, keeps_zero="input+end", overloads="Scalar Tensor Scalar_out Tensor_out")
def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """`input + weight * (end - input)`."""
    return _lerp(*_lerp_operands(input, end, weight))


@op(inplace=True, elementwise=True, keeps_zero="input+tensor1 input+tensor2")
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
    """`input + value * tensor1 * tensor2`."""
    return _addcmul(*_scaled_operands("addcmul", input, tensor1, tensor2, value))


@op(inplace=True, elementwise=True, keeps_zero="input+tensor1")
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Tensor:
    """`input + value * tensor1 / tensor2`."""
    return _addcdiv(*_scaled_operands("addcdiv", input, tensor1, tensor2, value))


@writes_through(lerp)
def _lerp_in_place(input: Tensor, end: Tensor, weight: Operand) -> Any:
    return _lerp.write_through(*_lerp_operands(input, end, weight))


@writes_through(addcmul)
def _addcmul_in_place(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Any:
    return _addcmul.write_through(*_scaled_operands("addcmul", input, tensor1, tensor2, value))


@writes_through(addcdiv)
def _addcdiv_in_place(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Operand = 1) -> Any:
    return _addcdiv.write_through(*_scaled_operands("addcdiv", input, tensor1, tensor2, value))
