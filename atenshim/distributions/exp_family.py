"""Laws whose density is exp(natural parameters . statistics - log normaliser + carrier measure)."""

from __future__ import annotations

from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.utils import (
    _sum_rightmost,
)


class ExponentialFamily(Distribution):
    """A subclass that defines `_natural_params`, `_log_normalizer` and `_mean_carrier_measure` has its entropy."""

    _natural_params: Any = property(Distribution._undefined)
    _mean_carrier_measure: Any = property(Distribution._undefined)
    _log_normalizer: Any = Distribution._undefined

    def entropy(self) -> Tensor:
        natural = self._natural_params
        normalizer, pull = atenshim.func.vjp(self._log_normalizer, *natural)
        entropy: Tensor = normalizer - self._mean_carrier_measure
        for parameter, statistic in zip(natural, pull(atenshim.ones_like(normalizer)), strict=True):
            entropy = entropy - _sum_rightmost(parameter * statistic, parameter.ndim - len(self._batch_shape))
        return entropy
