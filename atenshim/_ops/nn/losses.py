"""The classification losses, which are hot or need care at their edges. nn.functional composes the others."""

from __future__ import annotations

from enum import IntEnum
from math import prod

import numpy as np

from atenshim._core.derivative import is_recorded, primitive
from atenshim._core.registry import aten, function
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._ops.nn.activations import log_sigmoid
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.elementwise import Elementwise
from atenshim._primitives.rows import place_rows
from atenshim.c10 import ScalarType


class Reduction(IntEnum):
    """ATen's codes."""

    NONE = 0
    MEAN = 1
    SUM = 2

    @classmethod
    def _missing_(cls, value: object) -> Reduction:
        raise ValueError(f"reduction must be 0 (none), 1 (mean) or 2 (sum), not {value!r}")


def reduced(losses: Tensor, reduction: int) -> Tensor:
    if Reduction(reduction) is Reduction.NONE:
        return losses
    return losses.mean() if reduction == Reduction.MEAN else losses.sum()


def _class_dim(input: Tensor, weight: Tensor | None) -> int:
    if not input.ndim:
        raise ValueError("Expected an input of 1 or more dimensions (got 0)")
    if not input.is_floating_point():
        raise NotImplementedError(f"class scores must be floating point, not {input.dtype}")
    dim = min(input.ndim - 1, 1)
    if weight is not None and weight._shape != (input._shape[dim],):
        raise RuntimeError(f"weight should have one cell for each of {input._shape[dim]} classes: {list(weight.shape)}")
    return dim


def checked_classes(input: Tensor, target: Tensor, ignore_index: int | None = None) -> tuple[Array, Array]:
    """The flat positions in `target` that are not ignored, and the classes there."""
    shape = input._shape if input.ndim > 1 else (1, *input._shape)
    if input.ndim > 1 and target._shape[:1] != shape[:1]:
        raise ValueError(f"Expected input batch_size ({shape[0]}) to match the target's size, {list(target.shape)}.")
    if target._shape != (shape[0], *shape[2:]) and (input.ndim > 1 or target.ndim):
        raise RuntimeError(f"Expected target size {[shape[0], *shape[2:]]}, got {list(target.shape)}")
    if target.dtype not in (ScalarType.Long, ScalarType.Byte):
        raise RuntimeError(f"class numbers must be int64 or uint8, and the target is {target.dtype}")
    labels = target._array.reshape(-1)
    counted = np.flatnonzero(labels != ignore_index)
    labels = labels[counted].astype(np.int64, copy=False)
    if np.count_nonzero(wrong := labels.view(np.uint64) >= shape[1]):  # negative ones wrap to huge
        raise IndexError(f"Target {labels[wrong][0]} is out of bounds for {shape[1]} classes.")
    return counted, labels


@primitive(
    input=lambda g, input_shape, cells, weights, divisor: place_rows(
        g / -(1 if divisor is None else divisor) * wrap(weights), cells, prod(input_shape)
    ).reshape(input_shape)
)
def _nll_loss(input: Tensor, cells: Array, weights: Array, divisor: float | None) -> Array:
    """The weighted cells, negated; with a divisor, their sum over it."""
    losses = -(upcast_halves(input._array.reshape(-1)[cells]) * weights)
    return np.asarray(losses if divisor is None else losses.sum() / divisor, input._array.dtype)


@aten(aliases="nll_loss_nd")
def nll_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: int = 1, ignore_index: int = -100
) -> Tensor:
    """Minus the log-probability that `input` gives to each target class, weighted and reduced."""
    dim = _class_dim(input, weight)
    counted, labels = checked_classes(input, target, ignore_index)
    if weight is not None and (weight.dtype is not input.dtype or is_recorded((weight,))):
        raise RuntimeError(f"nll_loss(): weight must be a constant {input.dtype} tensor, without requires_grad")
    weights = np.ones(len(labels), input.dtype.opmath.numpy) if weight is None else upcast_halves(weight._array[labels])
    classes, inner = input._shape[dim], prod(input._shape[2:])
    if inner == 1:
        cells = counted * classes + labels
    else:
        cells = (counted // inner * classes + labels) * inner + counted % inner
    dense = dense_result(input, "the input of nll_loss()")
    if Reduction(reduction) is not Reduction.NONE:
        return _nll_loss(dense, cells, weights, float(weights.sum()) if reduction == Reduction.MEAN else 1)
    losses = place_rows(_nll_loss(dense, cells, weights, None), counted, target.numel())
    return losses.reshape(target._shape if dim else ())


@aten(overloads="default")
def cross_entropy_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: int = 1,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> Tensor:
    """Minus the log of the softmax probability of each target, weighted and reduced.

    `target` holds classes or, if it has the input's shape, their probabilities.
    """
    if not 0 <= label_smoothing <= 1:
        raise RuntimeError(f"label_smoothing is a share from 0 to 1, so it cannot be {label_smoothing}")
    dim = _class_dim(input, weight)
    log_probabilities, spread = input.log_softmax(dim), label_smoothing / max(input._shape[dim], 1)

    def weighted() -> Tensor:
        return log_probabilities if weight is None else log_probabilities * weight.reshape(-1, *[1] * (input.ndim - 2))

    if target._shape == input._shape:
        if not target.is_floating_point() or ignore_index >= 0:
            raise RuntimeError(
                "a target of the input's size holds class probabilities, so it must be floating point "
                f"(got {target.dtype}) and cannot have an ignore_index (got {ignore_index})"
            )
        smoothed = target * (1 - label_smoothing) + spread if label_smoothing else target
        return reduced(-(weighted() * smoothed).sum(dim), reduction)
    loss = nll_loss(log_probabilities, target, weight, reduction, ignore_index)
    if not label_smoothing:
        return loss
    counted = target != ignore_index
    uniform = weighted().sum(dim).where(counted.reshape(target._shape if dim else ()), 0)
    if reduction != Reduction.NONE:
        uniform = uniform.sum()
    if reduction == Reduction.MEAN:
        uniform = uniform / (counted if weight is None else weight[target[counted].long()]).sum()
    return loss * (1 - label_smoothing) - uniform * spread


def _floored_log_loss(input: Array, target: Array) -> Array:
    losses: Array = (target - 1) * np.maximum(np.log1p(-input), -100) - target * np.maximum(np.log(input), -100)
    return losses


_binary_cross_entropy = Elementwise(
    "binary_cross_entropy",
    _floored_log_loss,
    accepts="f",
    input=lambda g, input, target: g * (input - target) / (input * (1 - input)).clamp_min(float(np.float32(1e-12))),
    target=lambda g, input: -g * input.logit(),
)


def _weighted(losses: Tensor, weight: Tensor | None) -> Tensor:
    return losses if weight is None else (losses * weight.expand(losses._shape)).to(losses.dtype)


@aten
def binary_cross_entropy(input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: int = 1) -> Tensor:
    """`-(target * log(input) + (1 - target) * log(1 - input))` for probabilities, weighted and reduced."""
    if target.dtype is not input.dtype:
        raise RuntimeError(f"Found target dtype {target.dtype.name} but expected {input.dtype.name}")
    input, target = (dense_result(tensor, "an operand of binary_cross_entropy()") for tensor in (input, target))
    for name, array in (("input", input._array), ("target", target._array)):
        if not (valid := (array >= 0) & (array <= 1)).all():
            raise RuntimeError(f"all elements of {name} should be between 0 and 1, but one is {array[~valid][0]}")
    return reduced(_weighted(_binary_cross_entropy(input, target), weight), reduction)


@function
def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None = None, pos_weight: Tensor | None = None, reduction: int = 1
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`, without overflow. `pos_weight` scales the positive term."""
    if not target.is_floating_point():
        raise RuntimeError(f"binary_cross_entropy_with_logits(): target must be floating point, not {target.dtype}")
    wide_input, wide_target = (
        dense_result(tensor, "an operand of this loss").to(tensor.dtype.opmath) for tensor in (input, target)
    )
    log_likelihood = log_sigmoid(wide_input)
    if pos_weight is not None:
        log_likelihood = _weighted(log_likelihood, (pos_weight - 1) * wide_target + 1)
    return reduced(_weighted((1 - wide_target) * wide_input - log_likelihood, weight), reduction).to(target.dtype)
