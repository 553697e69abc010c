"""A continuous stand-in for the Bernoulli law: the binary concrete law of Maddison and others (2017)."""

from __future__ import annotations

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions._chances import Binary
from atenshim.distributions.transformed_distribution import TransformedDistribution
from atenshim.distributions.transforms import SigmoidTransform
from atenshim.distributions.utils import (
    Real,
    probs_to_logits,
)
from atenshim.nn import functional as F


class LogitRelaxedBernoulli(Binary):
    """The log-odds of a RelaxedBernoulli sample: `logits` plus logistic noise, over the temperature."""

    support, has_rsample = constraints.real, True

    def __init__(
        self,
        temperature: Real,
        probs: Real | None = None,
        logits: Real | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = probs_to_logits(
            atenshim.rand(self._extended_shape(sample_shape), dtype=self.probs.dtype), is_binary=True
        )
        return (probs_to_logits(self.probs, is_binary=True) + noise) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        noise = self._checked(value) * self.temperature - self.logits
        return F.logsigmoid(noise) + F.logsigmoid(-noise) + atenshim.as_tensor(self.temperature).log()


class RelaxedBernoulli(TransformedDistribution):
    """Samples between 0 and 1 that can be differentiated, and approach a Bernoulli's as `temperature` falls."""

    arg_constraints = Binary.arg_constraints
    base_dist: LogitRelaxedBernoulli

    def __init__(
        self,
        temperature: Real,
        probs: Real | None = None,
        logits: Real | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args=False)
        self._validate_args = base._validate_args

    temperature = property(lambda self: self.base_dist.temperature, doc="How soft the samples are.")

    @property
    def probs(self) -> Tensor:
        """The probability of a sample above one half."""
        return self.base_dist.probs

    @property
    def logits(self) -> Tensor:
        """The log-odds of a sample above one half."""
        return self.base_dist.logits
