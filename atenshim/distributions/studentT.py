"""Student's t law."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim.distributions import constraints
from atenshim.distributions._location_scale import LocationScale
from atenshim.distributions.chi2 import Chi2
from atenshim.distributions.utils import (
    Real,
    broadcast_all,
)


class StudentT(LocationScale):
    """Student's t with `df` degrees of freedom, shifted by `loc` and stretched by `scale`."""

    arg_constraints: Mapping[str, Any] = {"df": constraints.positive, **LocationScale.arg_constraints}

    def __init__(self, df: Real, loc: Real = 0.0, scale: Real = 1.0, validate_args: bool | None = None) -> None:
        self.df, loc, scale = broadcast_all(df, loc, scale)
        super().__init__(loc, scale, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc.masked_fill(self.df <= 1, math.nan)

    @property
    def _standard_variance(self) -> Tensor:
        return (self.df / (self.df - 2)).masked_fill(self.df <= 2, math.inf).masked_fill(self.df <= 1, math.nan)

    @property
    def _log_peak(self) -> Tensor:
        return ((self.df + 1) / 2).lgamma() - (self.df / 2).lgamma() - (self.df * math.pi).log() / 2

    @property
    def _standard_entropy(self) -> Tensor:
        return (self.df + 1) / 2 * (((self.df + 1) / 2).digamma() - (self.df / 2).digamma()) - self._log_peak

    def _standard_sample(self, blank: Tensor) -> Tensor:
        return blank.normal_() * (Chi2(self.df.expand(blank.shape), validate_args=False).rsample() / self.df).rsqrt()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return self._log_peak - (self.df + 1) / 2 * (z.square() / self.df).log1p()
