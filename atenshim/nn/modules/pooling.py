"""Pooling layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from atenshim._ops.nn.windows import Sizes
from atenshim.nn import functional as F
from atenshim.nn.modules._functional import calls, settings_text
from atenshim.nn.modules.module import Module
from atenshim.nn.modules.utils import _single


@dataclass(eq=False, repr=False)
class _Pool(Module):
    kernel_size: Sizes
    stride: Sizes | None = None
    padding: Sizes = 0

    def __post_init__(self) -> None:
        self.stride = self.kernel_size if self.stride is None else self.stride


@dataclass(eq=False, repr=False)
class _MaxPoolNd(_Pool):
    dilation: Sizes = 1
    return_indices: bool = False
    ceil_mode: bool = False

    def extra_repr(self) -> str:
        return settings_text(self, "kernel_size", "stride", "padding", "dilation", "ceil_mode")


@dataclass(eq=False, repr=False)
class _AvgPoolNd(_Pool):
    ceil_mode: bool = False
    count_include_pad: bool = True

    def extra_repr(self) -> str:
        return settings_text(self, "kernel_size", "stride", "padding")


@dataclass(eq=False, repr=False)
class _AdaptiveAvgPoolNd(Module):
    output_size: int | Sequence[int | None]


@dataclass(eq=False, repr=False)
class _AdaptiveMaxPoolNd(Module):
    output_size: int | Sequence[int | None]
    return_indices: bool = False

    def extra_repr(self) -> str:
        return settings_text(self, "output_size")


@calls(F.max_pool1d)
class MaxPool1d(_MaxPoolNd):
    """The maximum of each window over the last dim."""


@calls(F.max_pool2d)
class MaxPool2d(_MaxPoolNd):
    """The maximum of each window over the last two dims."""


@calls(F.max_pool3d)
class MaxPool3d(_MaxPoolNd):
    """The maximum of each window over the last three dims."""


@calls(F.avg_pool1d)
class AvgPool1d(_AvgPoolNd):
    """The average of each window over the last dim."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.kernel_size, self.stride, self.padding = map(_single, (self.kernel_size, self.stride, self.padding))


@calls(F.avg_pool2d)
class AvgPool2d(_AvgPoolNd):
    """The average of each window over the last two dims."""

    divisor_override: int | None = None


@calls(F.avg_pool3d)
class AvgPool3d(_AvgPoolNd):
    """The average of each window over the last three dims."""

    divisor_override: int | None = None


@calls(F.adaptive_max_pool1d)
class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """The maxima of `output_size` windows spread evenly over the last dim."""


@calls(F.adaptive_max_pool2d)
class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """The maxima of `output_size` windows spread evenly over the last two dims."""


@calls(F.adaptive_max_pool3d)
class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """The maxima of `output_size` windows spread evenly over the last three dims."""


@calls(F.adaptive_avg_pool1d)
class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """The averages of `output_size` windows spread evenly over the last dim."""


@calls(F.adaptive_avg_pool2d)
class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """The averages of `output_size` windows spread evenly over the last two dims."""


@calls(F.adaptive_avg_pool3d)
class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """The averages of `output_size` windows spread evenly over the last three dims."""
