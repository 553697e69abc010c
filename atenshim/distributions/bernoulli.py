"""The Bernoulli law."""

from __future__ import annotations

import math

import atenshim
from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions._chances import Binary
from atenshim.distributions.utils import (
    broadcast_all,
)
from atenshim.nn import functional as F


class Bernoulli(Binary):
    """1 with the chance `probs`, whose log-odds are `logits`, and otherwise 0."""

    support, has_enumerate_support = constraints.boolean, True

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).to(self.probs.dtype).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.probs.expand(self._extended_shape(sample_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        logits, value = broadcast_all(self.logits, self._checked(value))
        return -F.binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return F.binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(atenshim.arange(2, dtype=self._param.dtype), expand)
