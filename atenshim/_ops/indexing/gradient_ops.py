"""Derivatives that ATen offers as ops, which an extension's own backward calls."""

from __future__ import annotations

from atenshim._core.registry import aten
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape


@aten
def index_select_backward(grad: Tensor, self_sizes: Shape, dim: int, index: Tensor) -> Tensor:
    """The gradient of `index_select`: zeros of `self_sizes`, with `grad` added at `index`."""
    return grad.new_zeros(self_sizes).index_add_(dim, index, grad)
