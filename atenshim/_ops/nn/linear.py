"""Affine maps. They are made of public ops, so any operand may be sparse."""

from __future__ import annotations

from atenshim._core.registry import aten, function
from atenshim._core.tensor import Tensor
from atenshim._ops.linalg.matmul import add_product, matmul
from atenshim._primitives.checks import require_dims


@aten
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = matmul(input, weight.t())
    return product if bias is None else add_product(bias, product, 1, 1)


@function(overloads="default")
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    require_dims("bilinear", weight=(weight, 3))
    batch, (outputs, left, right) = input1.shape[:-1], weight._shape
    if (input1._shape, input2._shape) != ((*batch, left), (*batch, right)):
        raise RuntimeError(
            f"bilinear(): inputs of sizes {list(input1.shape)} and {list(input2.shape)} "
            f"do not fit a weight of size {list(weight.shape)}"
        )
    count = batch.numel()
    halfway = matmul(input1.reshape(count, left), weight.transpose(0, 1).reshape(left, outputs * right))
    product = matmul(halfway.reshape(count, outputs, right), input2.reshape(count, right, 1)).reshape(*batch, outputs)
    return product if bias is None else add_product(bias, product, 1, 1)
