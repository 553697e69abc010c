"""Losses of predictions against numbers."""

from __future__ import annotations

import warnings
from math import log, pi

from atenshim._core.tensor import Tensor
from atenshim._ops.nn.distances import raised_to
from atenshim._ops.nn.losses import Reduction, reduced
from atenshim.nn.functional._reduction import reduction_code, require_size


def _errors(input: Tensor, target: Tensor) -> Tensor:
    if input._shape != target._shape:
        warnings.warn(
            f"A target of size {list(target.shape)} is broadcast with an input of size {list(input.shape)}, "
            "which is seldom meant.",
            stacklevel=3,
        )
    return input - target


def _weighted_reduction(losses: Tensor, weight: Tensor | None, reduction: Reduction) -> Tensor:
    if weight is None:
        return reduced(losses, reduction)
    return (
        (losses * weight).sum() / weight.sum() if reduction is Reduction.MEAN else reduced(losses * weight, reduction)
    )


def _huber(errors: Tensor, delta: float) -> Tensor:
    within = errors.clamp(-delta, delta)
    return within * (errors - 0.5 * within)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute differences, averaged unless `reduction` says otherwise."""
    require_size("Weight", weight, input)
    return _weighted_reduction(_errors(input, target).abs(), weight, reduction_code(reduction, size_average, reduce))


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared differences, averaged unless `reduction` says otherwise."""
    require_size("Weight", weight, input)
    return _weighted_reduction(_errors(input, target) ** 2, weight, reduction_code(reduction, size_average, reduce))


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """d**2 / (2 * beta) for differences d within `beta`, and |d| - beta / 2 beyond it."""
    if beta < 0:
        raise RuntimeError(f"smooth_l1_loss(): beta is {beta}, and cannot be negative")
    errors = _errors(input, target)
    losses = _huber(errors, beta) / beta if beta else errors.abs()
    return reduced(losses, reduction_code(reduction, size_average, reduce))


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """d**2 / 2 for differences d within `delta`, and delta * (|d| - delta / 2) beyond it."""
    if delta <= 0:
        raise RuntimeError(f"huber_loss(): delta is {delta}, and has to be positive")
    require_size("Weight", weight, input)
    losses = _huber(_errors(input, target), delta)
    return reduced(losses if weight is None else losses * weight, reduction_code(reduction))


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-likelihood of counts under Poisson rates, which by default are given as logarithms."""
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        stirling = target * target.log() - target + 0.5 * (2 * pi * target).log()
        losses = losses + stirling.where(target > 1, 0)
    return reduced(losses, reduction_code(reduction, size_average, reduce))


def gaussian_nll_loss(
    input: Tensor, target: Tensor, var: Tensor | float, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Tensor:
    """`var` has the input's size, but for dims of size 1 or a missing last dim."""
    variance = var if isinstance(var, Tensor) else input.new_full(input.shape, var)
    if (variance < 0).any():
        raise ValueError("var has negative entry/entries")
    if input.ndim and variance._shape == input._shape[:-1]:
        variance = variance.unsqueeze(-1)
    if variance.ndim != input.ndim or any(v not in (1, i) for v, i in zip(variance.shape, input.shape, strict=True)):
        raise ValueError(f"var of size {list(variance.shape)} does not fit an input of size {list(input.shape)}")
    losses = 0.5 * ((floored := raised_to(variance, eps)).log() + (input - target) ** 2 / floored)
    return reduced(losses + 0.5 * log(2 * pi) if full else losses, reduction_code(reduction))
