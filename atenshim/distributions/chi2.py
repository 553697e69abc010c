"""The chi-squared law."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim.distributions.gamma import Gamma
from atenshim.distributions.utils import (
    Real,
)


class Chi2(Gamma):
    """The law of a sum of `df` squared standard normals."""

    def __init__(self, df: Real, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        """The degrees of freedom."""
        return self.concentration * 2
