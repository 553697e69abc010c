"""Gamma and Dirichlet draws that can be differentiated for their concentrations.

A draw x of a law with distribution function F keeps its quantile as a parameter moves, so its slope is -dF / density.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import NoReturn

import numpy as np

from atenshim._core.derivative import primitive
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._primitives.checks import check_category
from atenshim._primitives.generator import Generator, stream_of


def _draws(concentration: Tensor, generator: Generator | None) -> Array:
    check_category("gamma", concentration.dtype, "f")
    shapes, stream = concentration._array.astype(np.float64), stream_of(generator)
    if (shapes < 0).any():
        raise RuntimeError(f"a concentration must not be negative, but one is {shapes.min()}")
    with stream.lock:
        return np.array([stream.gamma(shape) for shape in shapes.ravel().tolist()], np.float64).reshape(shapes.shape)


def _limits(tensor: Tensor) -> np.finfo[np.floating]:
    return import_module("ml_dtypes").finfo(tensor.dtype.numpy)  # type: ignore[no-any-return]


def _fall(below: Callable[[Array], Array], above: Callable[[Array], Array], parameter: Array) -> Array:
    """-dF / d parameter, by a central difference of whichever tail is smaller, and so is known more exactly."""
    step = 1e-4 * np.minimum(parameter, np.sqrt(parameter))
    less, more = parameter - step, parameter + step
    return np.where(below(parameter) < 0.5, below(less) - below(more), above(more) - above(less)) / (2 * step)


def _no_second_derivative(_g: Tensor) -> NoReturn:
    raise NotImplementedError("a gamma or Dirichlet sample has no second derivative for its concentration")


@primitive(concentration=_no_second_derivative)
def _gamma_slope(concentration: Tensor, sample: Tensor) -> Array:
    special, a, x = import_module("scipy.special"), concentration._array.astype(float), sample._array.astype(float)
    fall = _fall(lambda a: special.gammainc(a, x), lambda a: special.gammaincc(a, x), a)
    return np.asarray(fall * np.exp(x + special.gammaln(a) - (a - 1) * np.log(x)), sample.dtype.numpy)


@primitive(concentration=_no_second_derivative)
def _share_slope(concentration: Tensor, sample: Tensor) -> Array:
    """The slope of each share, which has a beta law, over what it leaves for the others."""
    special, a, x = import_module("scipy.special"), concentration._array.astype(float), sample._array.astype(float)
    b = a.sum(-1, keepdims=True) - a
    fall = _fall(lambda a: special.betainc(a, b, x), lambda a: special.betaincc(a, b, x), a)
    return np.asarray(fall * np.exp(special.betaln(a, b) - (a - 1) * np.log(x) - b * np.log1p(-x)), sample.dtype.numpy)


@primitive(concentration=lambda g, concentration, out: g * _gamma_slope(concentration, out))
def _gamma(concentration: Tensor, generator: Generator | None) -> Array:
    return np.asarray(
        np.maximum(_draws(concentration, generator), _limits(concentration).tiny), concentration.dtype.numpy
    )


@primitive(concentration=lambda g, concentration, out: (g - (g * out).sum(-1, True)) * _share_slope(concentration, out))
def _dirichlet(concentration: Tensor, generator: Generator | None) -> Array:
    draws, limits = np.maximum(_draws(concentration, generator), np.finfo(float).tiny), _limits(concentration)
    shares = draws / draws.sum(-1, keepdims=True)
    return np.asarray(shares.clip(float(limits.tiny), 1 - float(limits.epsneg)), concentration.dtype.numpy)


@function
def _standard_gamma(input: Tensor, generator: Generator | None = None) -> Tensor:
    """A gamma draw of rate 1 for each concentration."""
    return _gamma(input, generator)


@function
def _sample_dirichlet(input: Tensor, generator: Generator | None = None) -> Tensor:
    """Shares that add up to 1 along the last dim, drawn with these concentrations."""
    return _dirichlet(input, generator)
