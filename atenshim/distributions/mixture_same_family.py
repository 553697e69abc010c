"""Mixtures."""

from __future__ import annotations

from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions.categorical import Categorical
from atenshim.distributions.distribution import Distribution


class MixtureSameFamily(Distribution):
    """Draws from the component, along the last batch dim of `component_distribution`, that a Categorical picks."""

    def __init__(
        self, mixture_distribution: Categorical, component_distribution: Distribution, validate_args: bool | None = None
    ) -> None:
        batch = component_distribution.batch_shape
        if not isinstance(mixture_distribution, Categorical) or batch[-1:] != mixture_distribution.param_shape[-1:]:
            raise ValueError(f"components in a batch of size {list(batch)} need a Categorical over its last dim")
        self.mixture_distribution = mixture_distribution.expand(batch[:-1])
        self.component_distribution = component_distribution
        super().__init__(batch[:-1], component_distribution.event_shape, validate_args)
        self._component_dim = -1 - len(self._event_shape)

    support = constraints.dependent_property(lambda self: self.component_distribution.support)

    def _averaged(self, per_component: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs[(..., *[None] * len(self._event_shape))]
        return (weights * per_component).sum(self._component_dim)

    @property
    def mean(self) -> Tensor:
        return self._averaged(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        components = self.component_distribution
        return self._averaged(components.variance + (components.mean - self.mean.unsqueeze(self._component_dim)) ** 2)

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        picks = self.mixture_distribution.sample(sample_shape)[(..., *[None] * -self._component_dim)]
        draws = self.component_distribution.sample(sample_shape)
        return draws.take_along_dim(picks, self._component_dim).squeeze(self._component_dim)

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(value.unsqueeze(self._component_dim))
        return (each + self.mixture_distribution.logits).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return self._averaged(self.component_distribution.cdf(value.unsqueeze(self._component_dim)))
