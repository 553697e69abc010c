"""Cutting an image into windows, and putting it together again."""

from __future__ import annotations

from atenshim._ops.nn.windows import Sizes
from atenshim.nn import functional as F
from atenshim.nn.modules._functional import calls
from atenshim.nn.modules.module import Module


@calls(F.unfold)
class Unfold(Module):
    """The windows of an image as columns: ([batch], channels * taps, windows)."""

    kernel_size: Sizes
    dilation: Sizes = 1
    padding: Sizes = 0
    stride: Sizes = 1


@calls(F.fold)
class Fold(Module):
    """Lays columns like those of Unfold back on an image, adding where they overlap."""

    output_size: Sizes
    kernel_size: Sizes
    dilation: Sizes = 1
    padding: Sizes = 0
    stride: Sizes = 1
