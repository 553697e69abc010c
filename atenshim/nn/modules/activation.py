"""Activation layers."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn import init
from atenshim.nn.modules._functional import Unlabelled, calls, settings_text
from atenshim.nn.modules.attention import MultiheadAttention as MultiheadAttention  # torch's path for it
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import empty_parameter


@calls(F.relu)
class ReLU(Module):
    inplace: bool = False


@calls(F.relu6)
class ReLU6(Module):
    inplace: bool = False


@calls(F.leaky_relu)
class LeakyReLU(Module):
    negative_slope: float = 0.01
    inplace: bool = False


@calls(F.elu)
class ELU(Module):
    alpha: float = 1.0
    inplace: bool = False


@calls(F.celu)
class CELU(Module):
    alpha: float = 1.0
    inplace: bool = False


@calls(F.selu)
class SELU(Module):
    inplace: bool = False


@calls(F.gelu)
class GELU(Module):
    approximate: str = "none"


@calls(F.silu)
class SiLU(Module):
    inplace: bool = False


@calls(F.mish)
class Mish(Module):
    inplace: bool = False


@calls(F.glu)
class GLU(Module):
    dim: int = -1


@calls(F.sigmoid)
class Sigmoid(Module):
    pass


@calls(F.logsigmoid)
class LogSigmoid(Module):
    pass


@calls(F.tanh)
class Tanh(Module):
    pass


@calls(F.softsign)
class Softsign(Module):
    pass


@calls(F.softplus)
class Softplus(Module):
    beta: float = 1.0
    threshold: float = 20.0


@calls(F.threshold)
class Threshold(Module):
    threshold: float
    value: float
    inplace: bool = False


@calls(F.hardtanh)
class Hardtanh(Module):
    min_val: float = -1.0
    max_val: float = 1.0
    inplace: bool = False


@calls(F.hardsigmoid)
class Hardsigmoid(Unlabelled):
    inplace: bool = False


@calls(F.hardswish)
class Hardswish(Unlabelled):
    inplace: bool = False


@calls(F.tanhshrink)
class Tanhshrink(Module):
    pass


@calls(F.softmax)
class Softmax(Module):
    dim: int | None = None


@calls(F.softmin)
class Softmin(Module):
    dim: int | None = None


@calls(F.log_softmax)
class LogSoftmax(Module):
    dim: int | None = None


class _Shrink(Module):
    def extra_repr(self) -> str:
        return str(self.lambd)


@calls(F.hardshrink)
class Hardshrink(_Shrink):
    lambd: float = 0.5


@calls(F.softshrink)
class Softshrink(_Shrink):
    lambd: float = 0.5


class PReLU(Module):
    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        super().__init__()
        self.num_parameters, self.init = num_parameters, init
        self.weight = empty_parameter((num_parameters,), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init.constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Tensor:
        return F.prelu(input, self.weight)

    def extra_repr(self) -> str:
        return settings_text(self, "num_parameters")
