"""Automatic differentiation: `torch.autograd`."""

from typing import TYPE_CHECKING

from atenshim._core.registry import publish as _publish
from atenshim._missing import stand_in
from atenshim.autograd import anomaly_mode, function, functional, grad_mode, graph
from atenshim.autograd._passes import backward, grad
from atenshim.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from atenshim.autograd.function import Function
from atenshim.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from atenshim.autograd.gradcheck import gradcheck, gradgradcheck
from atenshim.autograd.variable import Variable

__all__ = [
    "Function",
    "Variable",
    "anomaly_mode",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "function",
    "functional",
    "grad",
    "grad_mode",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]


_publish(globals())

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        return stand_in("torch.autograd", name)
