"""The log-normal law."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim.distributions.normal import Normal
from atenshim.distributions.transformed_distribution import TransformedDistribution
from atenshim.distributions.transforms import ExpTransform
from atenshim.distributions.utils import (
    Real,
)


class LogNormal(TransformedDistribution):
    """The law of exp(x), where x is normal with mean `loc` and standard deviation `scale`."""

    arg_constraints = Normal.arg_constraints
    base_dist: Normal

    def __init__(self, loc: Real, scale: Real, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    @property
    def loc(self) -> Tensor:
        """The mean of a sample's logarithm."""
        return self.base_dist.loc

    @property
    def scale(self) -> Tensor:
        """The standard deviation of a sample's logarithm."""
        return self.base_dist.scale

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale.square()).exp()

    @property
    def variance(self) -> Tensor:
        return self.scale.square().expm1() * self.mean.square()

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + self.loc
