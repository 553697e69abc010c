"""The gamma law."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._ops.creation.random_gamma import _standard_gamma
from atenshim.distributions import constraints
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.utils import (
    Real,
    broadcast_all,
)


class Gamma(Distribution):
    """The gamma law with shape `concentration` and inverse scale `rate`."""

    arg_constraints: Mapping[str, Any] = {"concentration": constraints.positive, "rate": constraints.positive}
    support, has_rsample = constraints.nonnegative, True

    def __init__(self, concentration: Real, rate: Real, validate_args: bool | None = None) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return ((self.concentration - 1) / self.rate).clamp_min(0)

    @property
    def variance(self) -> Tensor:
        return self.concentration / self.rate.square()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        sample = _standard_gamma(self.concentration.expand(self._extended_shape(sample_shape))) / self.rate
        return sample.clamp_min(atenshim.finfo(sample.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        value, shape = self._checked(atenshim.as_tensor(value, dtype=self.rate.dtype)), self.concentration
        return shape.xlogy(self.rate) + (shape - 1).xlogy(value) - self.rate * value - shape.lgamma()

    def cdf(self, value: Tensor) -> Tensor:
        return self.concentration.igamma(self.rate * self._checked(value))

    def entropy(self) -> Tensor:
        shape = self.concentration
        return shape + shape.lgamma() - (shape - 1) * shape.digamma() - self.rate.log()
