"""Steps that the adaptive optimizers share, in place and with one temporary each."""

import numpy as np

from atenshim._kernels.arrays import Array


def blend(average: Array, sample: Array, keep: float) -> None:
    average *= keep
    average += (1 - keep) * sample


def blend_square(average: Array, sample: Array, keep: float) -> None:
    square = (1 - keep) * sample
    square *= sample
    average *= keep
    average += square


def descend(param: Array, rate: float, direction: Array, mean_square: Array, eps: float) -> None:
    """param -= rate * direction / (sqrt(mean_square) + eps)."""
    change = np.sqrt(mean_square)
    change += eps
    np.divide(direction, change, out=change)
    change *= rate
    param -= change
