"""The beta law."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions.dirichlet import Dirichlet
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.utils import (
    Real,
    broadcast_all,
)


class Beta(Distribution):
    """The law of the first share of a Dirichlet with concentrations `concentration1` and `concentration0`."""

    arg_constraints: Mapping[str, Any] = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support, has_rsample = constraints.unit_interval, True

    def __init__(self, concentration1: Real, concentration0: Real, validate_args: bool | None = None) -> None:
        self._dirichlet = Dirichlet(atenshim.stack(broadcast_all(concentration1, concentration0), -1), False)
        super().__init__(self._dirichlet.batch_shape, (), validate_args)

    @property
    def concentration1(self) -> Tensor:
        """The parameter alpha, which pulls samples towards 1."""
        return self._dirichlet.concentration[..., 0]

    @property
    def concentration0(self) -> Tensor:
        """The parameter beta, which pulls samples towards 0."""
        return self._dirichlet.concentration[..., 1]

    @property
    def mean(self) -> Tensor:
        return self._dirichlet.mean[..., 0]

    @property
    def mode(self) -> Tensor:
        return self._dirichlet.mode[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._dirichlet.variance[..., 0]

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(value)
        return self._dirichlet.log_prob(atenshim.stack([value, 1 - value], -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()
