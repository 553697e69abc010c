"""The Dirichlet law."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._ops.creation.random_gamma import _sample_dirichlet
from atenshim.distributions import constraints
from atenshim.distributions.distribution import Distribution


def log_beta(concentration: Tensor) -> Tensor:
    """The logarithm of the multivariate beta function, which normalises the density."""
    return concentration.lgamma().sum(-1) - concentration.sum(-1).lgamma()


def mean_logs(concentration: Tensor) -> Tensor:
    """The mean of the logarithm of each share."""
    return concentration.digamma() - concentration.sum(-1, True).digamma()


class Dirichlet(Distribution):
    """A law of shares that add up to 1, with a `concentration` for each along the last dim."""

    arg_constraints: Mapping[str, Any] = {"concentration": constraints.independent(constraints.positive, 1)}
    support, has_rsample = constraints.simplex, True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if not concentration.ndim:
            raise ValueError("concentration needs a dim of categories, but is 0-dim")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def mode(self) -> Tensor:
        excess = (self.concentration - 1).clamp_min(0)
        is_at_corners = (self.concentration < 1).all(-1, True)
        corner = atenshim.arange(excess.size(-1)) == 0
        return corner.to(excess.dtype).where(is_at_corners, excess / excess.sum(-1, True).masked_fill(is_at_corners, 1))

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self.concentration.sum(-1, True) + 1)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return _sample_dirichlet(self.concentration.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return (self.concentration - 1).xlogy(self._checked(value)).sum(-1) - log_beta(self.concentration)

    def entropy(self) -> Tensor:
        return log_beta(self.concentration) - ((self.concentration - 1) * mean_logs(self.concentration)).sum(-1)
