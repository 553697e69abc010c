"""Losses of scores against classes, labels or distributions."""

from __future__ import annotations

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._ops.nn import losses as ops
from atenshim._ops.nn.activations import log_sigmoid
from atenshim.nn.functional._reduction import reduction_code, reduction_name, require_size


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-probability that `input` gives to each target class."""
    return ops.nll_loss(input, target, weight, reduction_code(reduction, size_average, reduce), ignore_index)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Minus the log-softmax of raw scores at the target, which is classes or their probabilities."""
    code = reduction_code(reduction, size_average, reduce)
    return ops.cross_entropy_loss(input, target, weight, code, ignore_index, label_smoothing)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """-(y * log(p) + (1 - y) * log(1 - p)), for probabilities p and targets y."""
    require_size("Target", target, input)
    return ops.binary_cross_entropy(input, target, weight, reduction_code(reduction, size_average, reduce))


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of sigmoid(input), computed without overflow."""
    require_size("Target", target, input)
    code = reduction_code(reduction, size_average, reduce)
    return ops.binary_cross_entropy_with_logits(input, target, weight, pos_weight, code)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """`input` holds log-probabilities. The reduction "batchmean" gives the divergence per sample."""
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(f"kl_div: the inputs must be floating point, not {input.dtype} and {target.dtype}")
    losses = target.exp() * (target - input) if log_target else target.xlogy(target) - target * input
    if (name := reduction_name(reduction, size_average, reduce)) == "batchmean":
        return losses.sum() / (len(input) if input.ndim else 1)
    return ops.reduced(losses, reduction_code(name))


def soft_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """log(1 + exp(-y * x)), for scores x and targets y of 1 or -1."""
    losses = -log_sigmoid(input * target.to(input.dtype))
    return ops.reduced(losses, reduction_code(reduction, size_average, reduce))


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The binary cross-entropy of raw scores, averaged over each sample's labels."""
    losses = (target - 1) * log_sigmoid(-input) - target * log_sigmoid(input)
    per_sample = (losses if weight is None else losses * weight).mean(-1)
    return ops.reduced(per_sample, reduction_code(reduction, size_average, reduce))


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """A hinge on each class that scores within `margin` of the target class, or above it."""
    if p not in (1, 2):
        raise ValueError(f"only p == 1 and p == 2 are supported, not {p}")
    scores, classes = atenshim.atleast_2d(input), target.reshape(-1, 1)
    if scores.ndim > 2 or target.ndim > 1 or len(classes) != len(scores):
        raise RuntimeError(f"a target of size {list(target.shape)} does not fit scores of size {list(input.shape)}")
    if weight is not None and weight.numel() != scores.size(1):
        raise RuntimeError(f"weight should have one cell for each of {scores.size(1)} classes: {list(weight.shape)}")
    shortfalls = (margin - scores.gather(1, classes) + scores).relu().scatter(1, classes, 0) ** p
    losses = (shortfalls if weight is None else shortfalls * weight.reshape(-1)[classes]).mean(1)
    return ops.reduced(losses.reshape(target.shape), reduction_code(reduction, size_average, reduce))
