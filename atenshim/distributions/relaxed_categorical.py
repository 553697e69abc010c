"""A continuous stand-in for the one-hot categorical law: the concrete law of Maddison and others (2017)."""

from __future__ import annotations

import math

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions._chances import Choice
from atenshim.distributions.transformed_distribution import TransformedDistribution
from atenshim.distributions.transforms import ExpTransform
from atenshim.distributions.utils import (
    Real,
    clamp_probs,
)


class ExpRelaxedCategorical(Choice):
    """The logarithm of a RelaxedOneHotCategorical sample: the log-softmax of `logits` plus Gumbel noise, cooled."""

    support, has_rsample = constraints.real_vector, True

    def __init__(
        self,
        temperature: Real,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        uniform = clamp_probs(atenshim.rand(self._extended_shape(sample_shape), dtype=self.logits.dtype))
        return ((self.logits - (-uniform.log()).log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        count, temperature = self._num_events, atenshim.as_tensor(self.temperature)
        scores = (self.logits - self._checked(value) * temperature).log_softmax(-1)
        return scores.sum(-1) + temperature.log().mul(count - 1) + math.lgamma(count)


class RelaxedOneHotCategorical(TransformedDistribution):
    """Shares that can be differentiated, and approach a OneHotCategorical's samples as `temperature` falls."""

    arg_constraints = Choice.arg_constraints
    support = constraints.simplex
    base_dist: ExpRelaxedCategorical

    def __init__(
        self,
        temperature: Real,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args)
        super().__init__(base, ExpTransform(), validate_args=False)
        self._validate_args = base._validate_args

    temperature = property(lambda self: self.base_dist.temperature, doc="How soft the samples are.")

    @property
    def probs(self) -> Tensor:
        """The probability that each class has a sample's largest share."""
        return self.base_dist.probs

    @property
    def logits(self) -> Tensor:
        """The logarithms of `probs`."""
        return self.base_dist.logits
