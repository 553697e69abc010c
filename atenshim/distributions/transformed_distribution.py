"""The law of a function of a random variable."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import atenshim
from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.independent import Independent
from atenshim.distributions.transforms import ComposeTransform, Transform
from atenshim.distributions.utils import (
    _sum_rightmost,
)


class TransformedDistribution(Distribution):
    """The law of `base_distribution`'s samples after they pass through `transforms`, which keep an event's shape."""

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | Sequence[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else list(transforms)
        if not all(isinstance(part, Transform) for part in self.transforms):
            raise ValueError(f"transforms takes one Transform or several in a list, not {transforms!r}")
        whole, event_dim = ComposeTransform(self.transforms), len(base_distribution.event_shape)
        shape = whole.forward_shape(base_distribution._extended_shape())
        if tuple(shape) != base_distribution._extended_shape():
            base_distribution = base_distribution.expand(shape[: len(shape) - event_dim])
        if whole.event_dim > event_dim:
            base_distribution = Independent(base_distribution, whole.event_dim - event_dim)
        self.base_dist, self.has_rsample = base_distribution, base_distribution.has_rsample
        super().__init__(base_distribution.batch_shape, base_distribution.event_shape, validate_args)

    @constraints.dependent_property
    def support(self) -> Any:
        """The set of values that a sample can take."""
        support = self.transforms[-1].codomain if self.transforms else self.base_dist.support
        extra = len(self._event_shape) - support.event_dim
        return constraints.independent(support, extra) if extra > 0 else support

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        value, volumes = self._checked(value), []
        for part in reversed(self.transforms):
            value, image = part.inv(value), value
            volumes.append(
                _sum_rightmost(part.log_abs_det_jacobian(value, image), len(self._event_shape) - part.event_dim)
            )
        return self.base_dist.log_prob(value) - sum(volumes)

    def _oriented(self, below: Tensor) -> Tensor:
        """A falling map swaps the share below a point with the share above it."""
        return below.where(atenshim.as_tensor(ComposeTransform(self.transforms).sign) > 0, 1 - below)

    def cdf(self, value: Tensor) -> Tensor:
        return self._oriented(self.base_dist.cdf(ComposeTransform(self.transforms).inv(value)))

    def icdf(self, value: Tensor) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.icdf(self._oriented(value)))
