"""The uniform law."""

from __future__ import annotations

import math

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.utils import (
    Real,
    broadcast_all,
)


class Uniform(Distribution):
    """The uniform law from `low` up to, but not including, `high`."""

    has_rsample = True

    def __init__(self, low: Real, high: Real, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast_all(low, high)
        self.arg_constraints = {"low": constraints.less_than(self.high), "high": constraints.greater_than(self.low)}
        super().__init__(self.low.shape, (), validate_args)

    support = constraints.dependent_property(lambda self: constraints.interval(self.low, self.high))

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def mode(self) -> Tensor:
        return self.high * math.nan

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(atenshim.rand(self._extended_shape(sample_shape), dtype=self.low.dtype))

    def log_prob(self, value: Tensor) -> Tensor:
        is_inside = constraints.half_open_interval(self.low, self.high).check(self._checked(value))
        return is_inside.to(self.low.dtype).log() - self.entropy()

    def cdf(self, value: Tensor) -> Tensor:
        return ((self._checked(value) - self.low) / (self.high - self.low)).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + value * (self.high - self.low)

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()
