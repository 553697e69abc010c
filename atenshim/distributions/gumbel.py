"""The Gumbel law."""

from __future__ import annotations

import math

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.distributions._location_scale import LocationScale
from atenshim.distributions.utils import (
    euler_constant,
)


class Gumbel(LocationScale):
    """The law of the greatest of many draws, with mode `loc`."""

    _standard_mean, _standard_variance, _standard_entropy = euler_constant, math.pi**2 / 6, 1 + euler_constant

    def _standard_sample(self, blank: Tensor) -> Tensor:
        limits = atenshim.finfo(blank.dtype)
        return self._standard_icdf(limits.tiny + blank.uniform_() * (1 - limits.eps))

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z - (-z).exp()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (-(-z).exp()).exp()

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return -(-p.log()).log()
