"""Laws whose density is exp(natural parameters . statistics - log normaliser + carrier measure)."""

from __future__ import annotations

from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.utils import (
    _sum_rightmost,
    _undefined,
)


class ExponentialFamily(Distribution):
    """A subclass that defines `_natural_params`, `_log_normalizer` and `_mean_carrier_measure` has its entropy."""

    _natural_params: Any = property(_undefined("The parameters that multiply the sufficient statistics."))
    _mean_carrier_measure: Any = property(_undefined("The expected logarithm of the carrier measure."))
    _log_normalizer: Any = _undefined("The logarithm of the integral that scales the density to 1.")

    def entropy(self) -> Tensor:
        natural = self._natural_params
        normalizer, pull = atenshim.func.vjp(self._log_normalizer, *natural)
        entropy: Tensor = normalizer - self._mean_carrier_measure
        for parameter, statistic in zip(natural, pull(atenshim.ones_like(normalizer)), strict=True):
            entropy = entropy - _sum_rightmost(parameter * statistic, parameter.ndim - len(self._batch_shape))
        return entropy
