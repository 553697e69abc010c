"""The negative binomial law."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import atenshim
from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions._chances import Binary
from atenshim.distributions.gamma import Gamma
from atenshim.distributions.utils import (
    Real,
    broadcast_all,
)
from atenshim.nn import functional as F


class NegativeBinomial(Binary):
    """The number of successes, each of chance `probs`, before `total_count` failures."""

    arg_constraints: Mapping[str, Any] = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer

    def __init__(
        self,
        total_count: Real,
        probs: Real | None = None,
        logits: Real | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, chances = self._chosen(probs, logits)
        chances, total_count = broadcast_all(chances, total_count)
        self.total_count = total_count.to(chances.dtype)
        super().__init__(**{name: chances}, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp_min(0)

    @property
    def variance(self) -> Tensor:
        return self.mean / (-self.logits).sigmoid()

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return atenshim.poisson(Gamma(self.total_count, (-self.logits).exp(), validate_args=False).sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        value, count = self._checked(value), self.total_count
        orders = ((count + value).lgamma() - count.lgamma() - (value + 1).lgamma()).masked_fill(count + value == 0, 0)
        return orders + count * F.logsigmoid(-self.logits) + value * F.logsigmoid(self.logits)
