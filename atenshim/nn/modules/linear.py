"""Affine layers."""

from __future__ import annotations

import math
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn import init
from atenshim.nn.modules._functional import settings_text
from atenshim.nn.modules.lazy import LazyLayer
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import Parameter, empty_parameter


class Identity(Module):
    """A layer that returns its input. It accepts any settings, so it can replace any layer."""

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        """Takes any arguments, so that it can stand in for any layer."""
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return input


class _Affine(Module):
    bias: Parameter | Any  # or None, which callers that asked for a bias should not have to rule out

    def __init__(
        self, shape: tuple[int, ...], biases: int | None, device: DeviceLike | None, dtype: ScalarType | None
    ) -> None:
        super().__init__()
        self.weight = empty_parameter(shape, device, dtype)
        self.register_parameter("bias", None if biases is None else empty_parameter((biases,), device, dtype))
        self.reset_parameters()

    def _fan_in(self) -> int:
        return self.weight.size(1)

    def reset_parameters(self) -> None:
        """Draw the weight and the bias afresh."""
        fan_in = self._fan_in()
        bound = 1 / math.sqrt(fan_in) if fan_in else 0
        for parameter in (self.weight, self.bias):
            if parameter is not None:
                init.uniform_(parameter, -bound, bound)

    def _describe(self, *sizes: str) -> str:
        return f"{settings_text(self, *sizes)}, bias={self.bias is not None}"


class Linear(_Affine):
    """`input @ weight.T + bias`. The input may be sparse."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        super().__init__((out_features, in_features), out_features if bias else None, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return self._describe("in_features", "out_features")


class NonDynamicallyQuantizableLinear(Linear):
    """A Linear, under the name that attention's output projection has in reprs and pickles."""


class LazyLinear(LazyLayer, Linear):
    """A Linear that takes `in_features` from its first input."""

    cls_to_become = Linear

    def __init__(
        self, out_features: int, bias: bool = True, device: DeviceLike | None = None, dtype: ScalarType | None = None
    ) -> None:
        super().__init__(0, out_features, bias, device, dtype)
        self._forget_shapes("weight", "bias")

    def _fit(self, input: Tensor) -> dict[str, tuple[int, ...]]:
        self.in_features = input.size(-1)
        return {"weight": (self.out_features, self.in_features), "bias": (self.out_features,)}


class Bilinear(_Affine):
    """A layer of two inputs, whose output k is x1 @ weight[k] @ x2 + bias[k]."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        super().__init__((out_features, in1_features, in2_features), out_features if bias else None, device, dtype)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return self._describe("in1_features", "in2_features", "out_features")
