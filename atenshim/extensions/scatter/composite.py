"""Softmax and statistics within the slots of an index."""

from __future__ import annotations

from math import inf

import atenshim
from atenshim import Tensor
from atenshim.extensions.scatter._scatter import counts, scatter_mean, scatter_sum, slots_along
from atenshim.extensions.scatter.utils import broadcast, resized


def _peaks(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    """Each slot's maximum, as a constant to subtract before `exp`."""
    if not src.is_floating_point():
        raise ValueError(f"src must have a floating-point dtype, but has {src.dtype}")
    peaks = src.new_full(resized(src, dim, size), -inf)
    return peaks.scatter_reduce_(dim, broadcast(index, src, dim), src.detach(), "amax")


def _spread(per_slot: Tensor, src: Tensor, index: Tensor, dim: int) -> Tensor:
    return per_slot.gather(dim, broadcast(index, src, dim))


def scatter_softmax(src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None) -> Tensor:
    """The softmax among the values of each slot."""
    dim, size = slots_along(src, index, dim, None, dim_size)
    powers = (src - _spread(_peaks(src, index, dim, size), src, index, dim)).exp()
    return powers / _spread(scatter_sum(powers, index, dim, None, size), src, index, dim)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The log of `scatter_softmax`, with `eps` added to each slot's sum."""
    dim, size = slots_along(src, index, dim, None, dim_size)
    peaks = _peaks(src, index, dim, size)
    shifted = src - _spread(peaks.masked_fill_(peaks == -inf, 0), src, index, dim)
    return shifted - _spread((scatter_sum(shifted.exp(), index, dim, None, size) + eps).log(), src, index, dim)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The log of the sum of `exp` over each slot's values, and over `out`. With no term above -inf it is 0."""
    dim, size = slots_along(src, index, dim, out, dim_size)
    peaks = _peaks(src, index, dim, size)
    if out is not None:
        peaks = peaks.maximum(out.detach())
    empty, shifts = peaks == -inf, peaks.masked_fill(peaks.isinf(), 0)
    sums = scatter_sum((src - _spread(shifts, src, index, dim)).exp(), index, dim, None, size)
    if out is not None:
        sums = sums + (out - shifts).exp()
    result = (sums.masked_fill(empty, 1) + eps).log() + shifts
    return result.masked_fill(empty, 0) if out is None else out.copy_(out.where(empty, result))


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each slot's values, which is 0 for fewer than two. `out` joins the sum of squares."""
    dim, size = slots_along(src, index, dim, out, dim_size)
    src = src if src.dtype.is_inexact else src.to(atenshim.get_default_dtype())
    deviations = src - _spread(scatter_mean(src, index, dim, None, size), src, index, dim)
    squares = scatter_sum(deviations * deviations, index, dim, out, size)
    variance = squares / (counts(src, index, dim, size) - int(unbiased)).clamp(min=1)
    flat = variance == 0  # where the root has no derivative
    result = variance.masked_fill(flat, 1).sqrt().masked_fill(flat, 0)
    return result if out is None else out.copy_(result)
