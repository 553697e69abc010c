"""A step length that meets the strong Wolfe conditions (Nocedal and Wright, Numerical Optimization, section 3.5)."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import ignoring_float_errors

_DECREASE, _CURVATURE, _RESOLUTION = 1e-4, 0.9, 1e-9


class Probe(NamedTuple):
    """The objective at one distance along the line."""

    length: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(a: Probe, b: Probe, lowest: float, highest: float) -> float:
    """Of the cubic through two probes, within bounds; their middle if it has none."""
    a, b = (a, b) if a.length <= b.length else (b, a)
    width = np.float64(b.length - a.length)
    bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
    root = np.sqrt(bend**2 - a.slope * b.slope)
    minimum = b.length - width * ((b.slope + root - bend) / (b.slope - a.slope + 2 * root))
    return (lowest + highest) / 2 if np.isnan(minimum) else float(min(max(minimum, lowest), highest))


def strong_wolfe(probe: Callable[[float], Probe], start: Probe, length: float, reach: float, budget: int) -> Probe:
    """Probe at `length`, then at most `budget` more times. `reach` is the direction's largest component."""

    def is_too_high(point: Probe) -> bool:
        return point.loss > start.loss + _DECREASE * point.length * start.slope

    def is_flat(point: Probe) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    # Stride on until a minimum lies between two probes.
    behind, ahead, spent = start, probe(length), 0
    while spent < budget and not (is_too_high(ahead) or (spent > 1 and ahead.loss >= behind.loss)):
        if is_flat(ahead):
            return ahead
        if ahead.slope >= 0:
            break
        nearest = ahead.length + 0.01 * (ahead.length - behind.length)
        behind, ahead = (
            ahead,
            probe(ignoring_float_errors().run(_cubic_minimum, behind, ahead, nearest, 10 * ahead.length)),
        )
        spent += 1

    # Close in on it.
    best, other = sorted((start if spent >= budget else behind, ahead), key=lambda point: point.loss)
    was_at_edge = False
    for _ in range(spent, budget):
        left, right = sorted((best.length, other.length))
        if (right - left) * reach < _RESOLUTION:
            break
        length, margin = ignoring_float_errors().run(_cubic_minimum, best, other, left, right), 0.1 * (right - left)
        is_at_edge = min(right - length, length - left) < margin
        if is_at_edge and (was_at_edge or not left < length < right):  # the bracket would hardly shrink
            length, is_at_edge = min(max(length, left + margin), right - margin), False
        point, was_at_edge = probe(length), is_at_edge
        if is_too_high(point) or point.loss >= best.loss:
            best, other = sorted((best, point), key=lambda point: point.loss)
        elif is_flat(point):
            return point
        else:
            best, other = point, best if point.slope * (other.length - best.length) >= 0 else other
    return best
