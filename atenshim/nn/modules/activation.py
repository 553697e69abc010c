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
    """A layer that gives max(x, 0)."""

    inplace: bool = False


@calls(F.relu6)
class ReLU6(Module):
    """A layer that holds each element between 0 and 6."""

    inplace: bool = False


@calls(F.leaky_relu)
class LeakyReLU(Module):
    """A layer that gives x where it is positive, and negative_slope * x elsewhere."""

    negative_slope: float = 0.01
    inplace: bool = False


@calls(F.elu)
class ELU(Module):
    """A layer that gives x where it is positive, and alpha * (exp(x) - 1) elsewhere."""

    alpha: float = 1.0
    inplace: bool = False


@calls(F.celu)
class CELU(Module):
    """A layer that gives x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""

    alpha: float = 1.0
    inplace: bool = False


@calls(F.selu)
class SELU(Module):
    """An ELU with the fixed slope and scale that keep activations near mean 0 and variance 1."""

    inplace: bool = False


@calls(F.gelu)
class GELU(Module):
    """A layer that gives x times the probability that a standard normal draw is below x."""

    approximate: str = "none"


@calls(F.silu)
class SiLU(Module):
    """A layer that gives x * sigmoid(x)."""

    inplace: bool = False


@calls(F.mish)
class Mish(Module):
    """A layer that gives x * tanh(softplus(x))."""

    inplace: bool = False


@calls(F.glu)
class GLU(Module):
    """A layer that multiplies the first half of `dim` by the sigmoid of its second half."""

    dim: int = -1


@calls(F.sigmoid)
class Sigmoid(Module):
    """A layer that gives 1 / (1 + exp(-x))."""


@calls(F.logsigmoid)
class LogSigmoid(Module):
    """A layer that gives log(sigmoid(x)), without overflow."""


@calls(F.tanh)
class Tanh(Module):
    """A layer that gives the hyperbolic tangent of each element."""


@calls(F.softsign)
class Softsign(Module):
    """A layer that gives x / (1 + |x|)."""


@calls(F.softplus)
class Softplus(Module):
    """A layer that gives log(1 + exp(beta * x)) / beta, a smooth ReLU."""

    beta: float = 1.0
    threshold: float = 20.0


@calls(F.threshold)
class Threshold(Module):
    """A layer that gives x where it is above `threshold`, and `value` elsewhere."""

    threshold: float
    value: float
    inplace: bool = False


@calls(F.hardtanh)
class Hardtanh(Module):
    """A layer that holds each element between `min_val` and `max_val`."""

    min_val: float = -1.0
    max_val: float = 1.0
    inplace: bool = False


@calls(F.hardsigmoid)
class Hardsigmoid(Unlabelled):
    """A layer that gives x / 6 + 1 / 2, held between 0 and 1."""

    inplace: bool = False


@calls(F.hardswish)
class Hardswish(Unlabelled):
    """A layer that gives x * hardsigmoid(x)."""

    inplace: bool = False


@calls(F.tanhshrink)
class Tanhshrink(Module):
    """A layer that gives x - tanh(x)."""


@calls(F.softmax)
class Softmax(Module):
    """A layer that gives exp(x), scaled to sum to 1 along `dim`."""

    dim: int | None = None


@calls(F.softmin)
class Softmin(Module):
    """A layer that gives the softmax of -x along `dim`."""

    dim: int | None = None


@calls(F.log_softmax)
class LogSoftmax(Module):
    """A layer that turns scores into log-probabilities along `dim`."""

    dim: int | None = None


class _Shrink(Module):
    def extra_repr(self) -> str:
        return str(self.lambd)


@calls(F.hardshrink)
class Hardshrink(_Shrink):
    """A layer that zeroes the elements within `lambd` of zero."""

    lambd: float = 0.5


@calls(F.softshrink)
class Softshrink(_Shrink):
    """A layer that moves each element `lambd` towards zero, stopping there."""

    lambd: float = 0.5


class PReLU(Module):
    """A LeakyReLU that learns its slope, for all channels together or for each."""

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
        """Set the slopes back to `init`."""
        init.constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Tensor:
        return F.prelu(input, self.weight)

    def extra_repr(self) -> str:
        return settings_text(self, "num_parameters")
