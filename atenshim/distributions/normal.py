"""The normal law."""

from __future__ import annotations

import math

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.distributions._location_scale import LocationScale


class Normal(LocationScale):
    """The normal law with mean `loc` and standard deviation `scale`."""

    _standard_variance, _standard_entropy = 1.0, math.log(2 * math.pi * math.e) / 2
    _standard_cdf, _standard_icdf = staticmethod(atenshim.special.ndtr), staticmethod(atenshim.special.ndtri)

    @property
    def stddev(self) -> Tensor:
        return self.scale

    def _standard_sample(self, blank: Tensor) -> Tensor:
        return blank.normal_()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -(z.square() + math.log(2 * math.pi)) / 2
