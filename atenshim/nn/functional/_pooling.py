"""The maximum pools, which return positions only when asked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim._ops.nn import pooling as ops
from atenshim._ops.nn.windows import Sizes

_WithIndices = Callable[..., tuple[Tensor, Tensor]]


def _named_after(op: _WithIndices, function: Callable[..., Any]) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = op.__name__.removesuffix("_with_indices")
    return function


def _max_pool(op: _WithIndices) -> Callable[..., Any]:
    def max_pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """The maximum of each window, and with `return_indices` its flat position among the pooled dims."""
        pooled = op(input, kernel_size, stride, padding, dilation, ceil_mode)
        return pooled if return_indices else pooled[0]

    return _named_after(op, max_pool)


def _adaptive_max_pool(op: _WithIndices) -> Callable[..., Any]:
    def adaptive_max_pool(
        input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        """The maxima of `output_size` evenly spread windows, and with `return_indices` their flat positions."""
        pooled = op(input, output_size)
        return pooled if return_indices else pooled[0]

    return _named_after(op, adaptive_max_pool)


max_pool1d = _max_pool(ops.max_pool1d_with_indices)
max_pool2d = _max_pool(ops.max_pool2d_with_indices)
max_pool3d = _max_pool(ops.max_pool3d_with_indices)
adaptive_max_pool1d = _adaptive_max_pool(ops.adaptive_max_pool1d)
adaptive_max_pool2d = _adaptive_max_pool(ops.adaptive_max_pool2d)
adaptive_max_pool3d = _adaptive_max_pool(ops.adaptive_max_pool3d)
