"""The half-normal law."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.distributions import constraints
from atenshim.distributions.normal import Normal
from atenshim.distributions.transformed_distribution import TransformedDistribution
from atenshim.distributions.transforms import AbsTransform
from atenshim.distributions.utils import (
    Real,
)


class HalfNormal(TransformedDistribution):
    """The law of |x|, where x is normal with mean 0 and standard deviation `scale`."""

    arg_constraints: Mapping[str, Any] = {"scale": constraints.positive}
    support = constraints.nonnegative
    base_dist: Normal

    def __init__(self, scale: Real, validate_args: bool | None = None) -> None:
        super().__init__(Normal(0, scale, validate_args=False), AbsTransform(), validate_args)

    @property
    def scale(self) -> Tensor:
        """The `scale` of the Normal that is folded at zero."""
        return self.base_dist.scale

    @property
    def mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def mode(self) -> Tensor:
        return atenshim.zeros_like(self.scale)

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (1 - 2 / math.pi)

    def log_prob(self, value: Tensor) -> Tensor:
        return (self.base_dist.log_prob(self._checked(value)) + math.log(2)).masked_fill(value < 0, -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return 2 * self.base_dist.cdf(self._checked(value)) - 1

    def icdf(self, value: Tensor) -> Tensor:
        return self.base_dist.icdf((value + 1) / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)
