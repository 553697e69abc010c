"""Error, gamma and Bessel functions, on scipy.special."""

from __future__ import annotations

import operator
from importlib import import_module
from math import log, pi, sqrt
from typing import Any

import numpy as np

from atenshim._core.derivative import Rule
from atenshim._core.registry import attach_as, function, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._primitives.checks import check_category
from atenshim._primitives.elementwise import INT_TO_FLOAT, Elementwise, Unary, binary, lifted, unary

_MAX_GAMMA_TERMS = 1 << 16  # each is a pass over the input


def scipy_special() -> Any:
    """Imported on first use, since it would double our import time."""
    return import_module("scipy.special")


def _from_scipy(name: str, scipy_name: str, rule: Rule, *, doc: str, keeps_zero: bool = False) -> Unary:
    """ATen's `special_` ops have no method and no in-place form."""
    public = not name.startswith("special_")

    def kernel(input: Array) -> Any:
        return getattr(scipy_special(), scipy_name)(input)

    return unary(
        name,
        kernel,
        INT_TO_FLOAT,
        doc=doc,
        accepts="f",
        public=public,
        inplace=public,
        keeps_zero=keeps_zero,
        input=rule,
    )


def _gaussian(input: Tensor) -> Tensor:
    """The slope of erf."""
    return (-input * input).exp() * (2 / sqrt(pi))


erf = _from_scipy("erf", "erf", lambda g, input: g * _gaussian(input), doc="Gauss's error function.", keeps_zero=True)
erfc = _from_scipy(
    "erfc", "erfc", lambda g, input: -g * _gaussian(input), doc="`1 - erf(input)`, accurate for large inputs."
)
erfinv = _from_scipy(
    "erfinv",
    "erfinv",
    lambda g, input: g / _gaussian(erfinv(input)),
    doc="The x for which `erf(x)` is `input`.",
    keeps_zero=True,
)
special_erfcx = _from_scipy(
    "special_erfcx",
    "erfcx",
    lambda g, input, out: g * (2 * input * out - 2 / sqrt(pi)),
    doc="`exp(input ** 2) * erfc(input)`, without overflow.",
)
special_ndtr = _from_scipy(
    "special_ndtr",
    "ndtr",
    lambda g, input: g * normal_density(input),
    doc="The chance that a standard normal is below `input`.",
)
special_ndtri = _from_scipy(
    "special_ndtri",
    "ndtri",
    lambda g, out: g / normal_density(out),
    doc="The standard normal's quantile, which undoes `ndtr`.",
)
special_log_ndtr = _from_scipy(
    "special_log_ndtr",
    "log_ndtr",
    lambda g, input, out: g * (-out - input * input / 2).exp() / sqrt(2 * pi),
    doc="`log(ndtr(input))`, accurate far into the left tail.",
)
special_entr = _from_scipy(
    "special_entr",
    "entr",
    lambda g, input: -g * (1 + input.log()),
    doc="`-input * log(input)`: 0 at 0, and -inf below.",
    keeps_zero=True,
)


def normal_density(input: Tensor) -> Tensor:
    return (input * input * -0.5).exp() / sqrt(2 * pi)


def _i1_slope(input: Tensor, order0: Tensor, order1: Tensor) -> Tensor:
    """I0 - I1 / x, whose limit at zero is a half."""
    return order0 - (order1 / input.where(input != 0, 1)).where(input != 0, 0.5)


i0 = _from_scipy("i0", "i0", lambda g, input: g * special_i1(input), doc="The modified Bessel function I0.")
special_i0e = _from_scipy(
    "special_i0e",
    "i0e",
    lambda g, input, out: g * (special_i1e(input) - input.sign() * out),
    doc="`exp(-abs(input)) * i0(input)`.",
)
special_i1 = _from_scipy(
    "special_i1",
    "i1",
    lambda g, input, out: g * _i1_slope(input, i0(input), out),
    doc="The modified Bessel function I1.",
    keeps_zero=True,
)
special_i1e = _from_scipy(
    "special_i1e",
    "i1e",
    lambda g, input, out: g * (_i1_slope(input, special_i0e(input), out) - input.sign() * out),
    doc="`exp(-abs(input)) * i1(input)`.",
    keeps_zero=True,
)

lgamma = unary(
    "lgamma",
    lambda input: np.where(np.isinf(input), np.inf, scipy_special().gammaln(input)),
    INT_TO_FLOAT,
    doc="`log(abs(gamma(input)))`.",
    accepts="f",
    input=lambda g, input: g * digamma(input),
)
digamma = _from_scipy("digamma", "psi", lambda g, input: g * polygamma(1, input), doc="The derivative of `lgamma`.")

_polygamma = Elementwise(
    "polygamma",
    lambda input, n: scipy_special().polygamma(int(n), input.astype(np.float64)),
    INT_TO_FLOAT,
    accepts="f",
    input=lambda g, input, n: g * polygamma(n + 1, input),
)


@function(elementwise=True)
def polygamma(n: int, input: Tensor) -> Tensor:
    """Derivative number `n` of `digamma`."""
    if operator.index(n) < 0:
        raise RuntimeError(f"polygamma() has no derivative of the negative order {n}")
    return _polygamma(input, n) if n else digamma(input)


def _polygamma_method(self: Tensor, n: int) -> Tensor:
    """Derivative number `n` of `digamma`."""
    return polygamma(n, self)


attach_as("polygamma", _polygamma_method)


@op(inplace=True, elementwise=True)
def mvlgamma(input: Tensor, p: int) -> Tensor:
    """The log of the gamma function's generalisation to `p` dimensions."""
    check_category("mvlgamma", input.dtype, "if")
    if p < 1:
        raise RuntimeError(f"mvlgamma(): p counts dims from 1 up, so it cannot be {p}")
    if p > _MAX_GAMMA_TERMS:
        raise RuntimeError(f"mvlgamma(): p is at most {_MAX_GAMMA_TERMS}, but is {p}")
    return sum((lgamma(input - step / 2) for step in range(1, p)), lgamma(input)) + p * (p - 1) / 4 * log(pi)


def _gamma_density(g: Tensor, input: Tensor, other: Tensor) -> Tensor:
    shape = lifted(input, g)
    return g * ((shape - 1) * other.log() - other - lgamma(shape)).exp()


igamma = binary(
    "igamma",
    lambda input, other: scipy_special().gammainc(input, other),
    doc="P(input, other): the share of the gamma integral that lies below `other`.",
    accepts="f",
    keeps_zero="other",
    other=_gamma_density,
)
igammac = binary(
    "igammac",
    lambda input, other: scipy_special().gammaincc(input, other),
    doc="Q(input, other): the share of the gamma integral that lies above `other`.",
    accepts="f",
    other=lambda g, input, other: _gamma_density(-g, input, other),
)
special_zeta = binary(
    "special_zeta",
    lambda input, other: scipy_special().zeta(input, other),
    INT_TO_FLOAT,
    doc="Hurwitz's zeta: the sum of `(k + other) ** -input` over k = 0, 1, 2 and on.",
    accepts="f",
    public=False,
    inplace=False,
    overloads="default self_scalar other_scalar out self_scalar_out other_scalar_out",
    other=lambda g, input, other: -g * input * special_zeta(input + 1, other),
)
