"""The Laplace law."""

from __future__ import annotations

import math

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.distributions._location_scale import LocationScale


class Laplace(LocationScale):
    """An exponential law of mean `scale` on each side of `loc`."""

    _standard_variance, _standard_entropy = 2.0, 1 + math.log(2)

    def _standard_sample(self, blank: Tensor) -> Tensor:
        signed = blank.uniform_(atenshim.finfo(blank.dtype).eps - 1, 1)
        return -signed.sign() * (-signed.abs()).log1p()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z.abs() - math.log(2)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (1 - z.sign() * (-z.abs()).expm1()) / 2

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return (0.5 - p).sign() * (-(2 * p - 1).abs()).log1p()
