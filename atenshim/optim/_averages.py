"""Steps that the adaptive optimizers share. On arrays the formulas work in place, which spares temporaries."""

from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.formulas import evaluate, formula


@formula()
def _blended(average: Array, sample: Array, keep: float, share: float) -> Any:
    average *= keep
    average += share * sample
    return average


@formula()
def _square_blended(average: Array, sample: Array, keep: float, share: float) -> Any:
    square = share * sample
    square *= sample
    average *= keep
    average += square
    return average


@formula()
def _descended(param: Array, rate: float, direction: Array, mean_square: Array, eps: float) -> Any:
    change = np.sqrt(mean_square)
    change += eps
    change = direction / change
    change *= rate
    param -= change
    return param


def blend(average: Array, sample: Array, keep: float) -> None:
    evaluate(_blended, average, sample, float(keep), float(1 - keep), out=average)


def blend_square(average: Array, sample: Array, keep: float) -> None:
    evaluate(_square_blended, average, sample, float(keep), float(1 - keep), out=average)


def descend(param: Array, rate: float, direction: Array, mean_square: Array, eps: float) -> None:
    evaluate(_descended, param, float(rate), direction, mean_square, float(eps), out=param)
