"""Norms that keep no running statistics."""

from __future__ import annotations

from typing import Any

from atenshim._core.arguments import int_tuple
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn import init
from atenshim.nn.modules._functional import settings_text
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import Parameter, empty_parameter


class _Norm(Module):
    """An optional weight and bias, which start as the identity."""

    weight: Parameter | Any  # or None, which callers that asked for these should not have to rule out
    bias: Parameter | Any

    def __init__(
        self, shape: Shape, affine: bool, bias: bool, device: DeviceLike | None, dtype: ScalarType | None
    ) -> None:
        super().__init__()
        self.register_parameter("weight", empty_parameter(shape, device, dtype) if affine else None)
        self.register_parameter("bias", empty_parameter(shape, device, dtype) if affine and bias else None)

    def reset_parameters(self) -> None:
        """Set the scale back to 1, and any shift to 0."""
        if self.weight is not None:
            init.ones_(self.weight)
        if self.bias is not None:
            init.zeros_(self.bias)

    def _describe(self, *names: str) -> str:
        return f"{settings_text(self, *names)}, bias={self.bias is not None}"


class LayerNorm(_Norm):
    """Standardises each sample over its last dims, then scales and shifts each element."""

    def __init__(
        self,
        normalized_shape: int | Shape,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        self.normalized_shape, self.eps, self.elementwise_affine = (
            int_tuple([normalized_shape]),
            eps,
            elementwise_affine,
        )
        super().__init__(self.normalized_shape, elementwise_affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {self._describe('eps', 'elementwise_affine')}"


class RMSNorm(_Norm):
    """Divides each sample by its root mean square over the last dims, then scales each element."""

    def __init__(
        self,
        normalized_shape: int | Shape,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        self.normalized_shape, self.eps, self.elementwise_affine = (
            int_tuple([normalized_shape]),
            eps,
            elementwise_affine,
        )
        super().__init__(self.normalized_shape, elementwise_affine, False, device, dtype)
        self.reset_parameters()

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {settings_text(self, 'eps', 'elementwise_affine')}"


class GroupNorm(_Norm):
    """Standardises each sample over groups of its channels, then scales and shifts each channel."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        if num_channels % num_groups:
            raise ValueError(
                f"{num_groups} groups cannot share {num_channels} channels, which is not divisible by that"
            )
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine
        super().__init__((num_channels,), affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, {self._describe('eps', 'affine')}"
