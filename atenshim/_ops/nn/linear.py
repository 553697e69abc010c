"""Affine maps. Any operand may be sparse."""

from __future__ import annotations

from math import prod

import numpy as np

from atenshim._core.derivative import primitive, recorded_as
from atenshim._core.registry import aten, function
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.maps import map_arrays
from atenshim._kernels.tuning import FLOATS
from atenshim._ops.linalg.matmul import add_product, matmul
from atenshim._primitives.checks import require_dims


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim == 2 else tensor.reshape(prod(tensor._shape[:-1]), tensor._shape[-1])


@primitive(
    holomorphic=True,
    input=lambda g, weight: matmul(g, weight),
    weight=lambda g, input: matmul(_as_matrix(g).t(), _as_matrix(input)),
    bias=lambda g: g,
)
def _addmm(input: Tensor, weight: Tensor, bias: Tensor | None) -> Array:
    x, w = input._array, weight._array
    product: Array = x @ w.T if x.ndim == 2 else (x.reshape(-1, w.shape[1]) @ w.T).reshape(*x.shape[:-1], len(w))
    return product if bias is None else map_arrays(np.add, (product, bias._array), product.dtype, product)


def _is_usual_layer(input: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    if input._sparse or weight._sparse or (bias is not None and bias._sparse):
        return False
    x, w = input._array, weight._array
    fits = w.ndim == 2 and x.shape[-1:] == w.shape[1:] and w.size > 0 and x.dtype is w.dtype and w.dtype in FLOATS
    return fits and (bias is None or (bias._array.shape == w.shape[:1] and bias._array.dtype is w.dtype))


@aten
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`."""
    if _is_usual_layer(input, weight, bias):  # one node in place of three, and no second array for the sum
        result = _addmm(input, weight, bias)
        return recorded_as("mm", result) if bias is None else result
    if bias is not None and input.dtype is weight.dtype is bias.dtype is not (wide := input.dtype.opmath):
        return linear(input.to(wide), weight.to(wide), bias.to(wide)).to(input.dtype)  # halves are rounded once
    product = matmul(input, weight.t())
    return product if bias is None else add_product(bias, product, 1, 1)


@function(overloads="default")
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input1 @ weight[k] @ input2 + bias[k]` for each output feature k."""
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
