"""The base of the laws that shift and stretch a standard one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.utils import (
    Real,
    _undefined,
    broadcast_all,
)


class LocationScale(Distribution):
    """A subclass describes its law at `loc=0` and `scale=1`."""

    arg_constraints: Mapping[str, Any] = {"loc": constraints.real, "scale": constraints.positive}
    support, has_rsample = constraints.real, True
    _standard_mean: Any = 0.0
    _standard_variance: Any
    _standard_entropy: Any
    _standard_log_prob: Any
    _standard_cdf: Any = _undefined("`cdf` at location 0 and scale 1.")
    _standard_icdf: Any = _undefined("`icdf` at location 0 and scale 1.")

    def __init__(self, loc: Real, scale: Real, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * self._standard_mean if self._standard_mean else self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square().mul(self._standard_variance)

    def _standard_sample(self, blank: Tensor) -> Tensor:
        raise NotImplementedError

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.loc + self.scale * self._standard_sample(self.loc.new_empty(self._extended_shape(sample_shape)))

    def _standardised(self, value: Tensor) -> Tensor:
        return (self._checked(value) - self.loc) / self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        return self.scale.log().neg().add(self._standard_log_prob(self._standardised(value)))

    def cdf(self, value: Tensor) -> Tensor:
        below: Tensor = self._standard_cdf(self._standardised(value))
        return below

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale.mul(self._standard_icdf(value))

    def entropy(self) -> Tensor:
        return self.scale.log().add(self._standard_entropy)
