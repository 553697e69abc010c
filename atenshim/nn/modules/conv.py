"""Convolution layers. Each rank's class only names its function."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

from atenshim._core.tensor import Tensor
from atenshim._ops.nn.convolution import same_padding
from atenshim._ops.nn.windows import Sizes, slides, spatial_shape
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn.modules.lazy import LazyLayer
from atenshim.nn.modules.linear import _Affine
from atenshim.nn.modules.utils import _ntuple

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(_Affine):
    _rank: ClassVar[int]
    _function: ClassVar[Callable[..., Tensor]]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: tuple[int, ...] | str,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        modes = _PADDING_MODES[:1] if transposed else _PADDING_MODES
        if padding_mode not in modes:
            raise ValueError(f"padding_mode must be one of {modes}, not {padding_mode!r}")
        if isinstance(padding, str) and padding != "valid" and (padding != "same" or max(stride) > 1):
            raise ValueError(f"padding is 'valid', or 'same' with a stride of 1, not {padding!r} with {stride}")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.padding, self.dilation = kernel_size, stride, padding, dilation
        self.transposed, self.output_padding, self.padding_mode = transposed, output_padding, padding_mode
        super().__init__(self._weight_shape(), out_channels if bias else None, device, dtype)

    def _weight_shape(self) -> tuple[int, ...]:
        if self.groups < 1 or self.in_channels % self.groups or self.out_channels % self.groups:
            raise ValueError(
                f"groups must be a positive divisor of the {self.in_channels} input and {self.out_channels} "
                f"output channels, but is {self.groups}"
            )
        rows, columns = (self.out_channels, self.in_channels)[:: -1 if self.transposed else 1]
        return rows, columns // self.groups, *self.kernel_size

    def _fan_in(self) -> int:
        return math.prod(self.weight.shape[1:])

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.kernel_size), (1,) * len(self.kernel_size)
        usual = {"padding": zeros, "dilation": ones, "output_padding": zeros, "groups": 1}
        shown = ["kernel_size", "stride", *(name for name, value in usual.items() if getattr(self, name) != value)]
        parts = [str(self.in_channels), str(self.out_channels), *(f"{name}={getattr(self, name)}" for name in shown)]
        parts += ["bias=False"] * (self.bias is None)
        parts += [f"padding_mode={self.padding_mode}"] * (self.padding_mode != "zeros")
        return ", ".join(parts)


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        each = _ntuple(self._rank)
        window = each(kernel_size), each(stride), padding if isinstance(padding, str) else each(padding), each(dilation)
        super().__init__(in_channels, out_channels, *window, False, each(0), groups, bias, padding_mode, device, dtype)
        moves = slides(self._rank, kernel_size, stride, 0 if isinstance(padding, str) else padding, dilation)
        moves = list(map(same_padding, moves)) if padding == "same" else moves
        # The padding as `F.pad` takes it, under the name that torch's pickles and subclasses use.
        self._reversed_padding_repeated_twice = [side for move in moves[::-1] for side in (move.before, move.after)]

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding: Sizes | str = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode), 0
        return type(self)._function(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class _ConvTransposeNd(_ConvNd):
    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        each = _ntuple(self._rank)
        window = each(kernel_size), each(stride), each(padding), each(dilation), True, each(output_padding)
        super().__init__(in_channels, out_channels, *window, groups, bias, padding_mode, device, dtype)

    def _padding_to_reach(self, input: Tensor, output_size: Sequence[int]) -> list[int]:
        if len(output_size) not in (self._rank, input.ndim):
            raise ValueError(f"output_size must have {self._rank} or {input.ndim} sizes, but is {list(output_size)}")
        moves, extras = slides(self._rank, self.kernel_size, self.stride, self.padding, self.dilation), []
        for move, steps, size in zip(moves, spatial_shape(input, self._rank), output_size[-self._rank :], strict=True):
            least = move.covered(steps)
            if not least <= size < least + move.stride:
                raise ValueError(f"a dim of size {steps} gives one of {least} to {least + move.stride - 1}, not {size}")
            extras.append(size - least)
        return extras

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else self._padding_to_reach(input, output_size)
        settings = self.stride, self.padding, extra, self.groups, self.dilation
        return type(self)._function(input, self.weight, self.bias, *settings)


class _LazyConvNd(LazyLayer, _ConvNd):
    def _fit(self, input: Tensor) -> dict[str, tuple[int, ...]]:
        spatial_shape(input, self._rank)
        self.in_channels = input.size(-self._rank - 1)
        return {"weight": self._weight_shape(), "bias": (self.out_channels,)}


class _LazyConv(_LazyConvNd, _Conv):
    def __init__(
        self,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        settings = kernel_size, stride, padding, dilation, groups, bias, padding_mode
        super().__init__(0, out_channels, *settings, device, dtype)
        self._forget_shapes("weight", "bias")


class _LazyConvTranspose(_LazyConvNd, _ConvTransposeNd):
    def __init__(
        self,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        settings = kernel_size, stride, padding, output_padding, groups, bias, dilation, padding_mode
        super().__init__(0, out_channels, *settings, device, dtype)
        self._forget_shapes("weight", "bias")


class Conv1d(_Conv):
    """A convolution of inputs of size ([batch], channels, length)."""

    _rank, _function = 1, F.conv1d


class Conv2d(_Conv):
    """A convolution of inputs of size ([batch], channels, height, width)."""

    _rank, _function = 2, F.conv2d


class Conv3d(_Conv):
    """A convolution of inputs of size ([batch], channels, depth, height, width)."""

    _rank, _function = 3, F.conv3d


class ConvTranspose1d(_ConvTransposeNd):
    """The transpose of a Conv1d, which spreads each input cell over a window of the output."""

    _rank, _function = 1, F.conv_transpose1d


class ConvTranspose2d(_ConvTransposeNd):
    """The transpose of a Conv2d, which spreads each input cell over a window of the output."""

    _rank, _function = 2, F.conv_transpose2d


class ConvTranspose3d(_ConvTransposeNd):
    """The transpose of a Conv3d, which spreads each input cell over a window of the output."""

    _rank, _function = 3, F.conv_transpose3d


class LazyConv1d(_LazyConv, Conv1d):
    """A Conv1d that takes `in_channels` from its first input."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """A Conv2d that takes `in_channels` from its first input."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConv, Conv3d):
    """A Conv3d that takes `in_channels` from its first input."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvTranspose, ConvTranspose1d):
    """A ConvTranspose1d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvTranspose, ConvTranspose2d):
    """A ConvTranspose2d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvTranspose, ConvTranspose3d):
    """A ConvTranspose3d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose3d
