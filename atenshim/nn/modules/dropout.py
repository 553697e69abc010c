"""Dropout layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from atenshim._core.tensor import Tensor
from atenshim._ops.nn.dropout import check_probability
from atenshim.nn import functional as F
from atenshim.nn.modules._functional import settings_text
from atenshim.nn.modules.module import Module


class _DropoutNd(Module):
    _function: ClassVar[Callable[[Tensor, float, bool, bool], Tensor]]

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        check_probability(p, ValueError)
        self.p, self.inplace = p, inplace

    def forward(self, input: Tensor) -> Tensor:
        return type(self)._function(input, self.p, self.training, self.inplace)

    def extra_repr(self) -> str:
        return settings_text(self, "p", "inplace")


class Dropout(_DropoutNd):
    """In training, zeroes each element with probability `p`, and scales the others by 1 / (1 - p)."""

    _function = F.dropout


class Dropout1d(_DropoutNd):
    """Dropout of whole channels of a sequence."""

    _function = F.dropout1d


class Dropout2d(_DropoutNd):
    """Dropout of whole channels of an image."""

    _function = F.dropout2d


class Dropout3d(_DropoutNd):
    """Dropout of whole channels of a volume."""

    _function = F.dropout3d


class AlphaDropout(_DropoutNd):
    """Dropout for SELU networks, which keeps a mean of 0 and a variance of 1."""

    _function = F.alpha_dropout


class FeatureAlphaDropout(_DropoutNd):
    """An AlphaDropout that drops whole channels."""

    _function = F.feature_alpha_dropout
