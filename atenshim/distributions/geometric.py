"""The geometric law."""

from __future__ import annotations

import atenshim
from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions._chances import Binary
from atenshim.distributions.utils import (
    Real,
    broadcast_all,
)
from atenshim.nn import functional as F


class Geometric(Binary):
    """The number of failures before the first success, whose chance is `probs`."""

    support = constraints.nonnegative_integer

    def __init__(
        self, probs: Real | None = None, logits: Real | None = None, validate_args: bool | None = None
    ) -> None:
        super().__init__(probs, logits, validate_args)
        if self._validate_args and probs is not None:
            self._require("the parameter probs", self.probs, constraints.positive)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return atenshim.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        uniform = self.probs.new_empty(self._extended_shape(sample_shape)).uniform_(
            atenshim.finfo(self.probs.dtype).tiny, 1
        )
        return (uniform.log() / (-self.probs).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        value, probs = broadcast_all(self._checked(value), self.probs)
        return value * (-probs.masked_fill(value == 0, 0)).log1p() + probs.log()

    def entropy(self) -> Tensor:
        return F.binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none") / self.probs
