"""The Cauchy law."""

from __future__ import annotations

import math

from atenshim._core.tensor import Tensor
from atenshim.distributions._location_scale import LocationScale


class Cauchy(LocationScale):
    """The law of a ratio of normals, with median `loc` and half width `scale`."""

    _standard_mean, _standard_variance, _standard_entropy = math.nan, math.inf, math.log(4 * math.pi)

    def _standard_sample(self, blank: Tensor) -> Tensor:
        return blank.cauchy_()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z.square().log1p() - math.log(math.pi)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return 0.5 + z.atan() / math.pi

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return (math.pi * (p - 0.5)).tan()
