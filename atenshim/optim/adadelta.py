"""Adadelta."""

from __future__ import annotations

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.optim._averages import blend_square
from atenshim.optim._driver import ElementwiseOptimizer
from atenshim.optim.optimizer import Group, ParamsT


class Adadelta(ElementwiseOptimizer):
    """Scales each gradient by the ratio of its recent steps to its recent gradients."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            rho=rho,
            eps=eps,
            weight_decay=weight_decay,
            maximize=maximize,
            capturable=capturable,
            foreach=foreach,
            differentiable=differentiable,
        )

    def _buffers(self, group: Group) -> dict[str, float]:  # noqa: ARG002
        return {"square_avg": 0, "acc_delta": 0}

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        grad_square, change_square = buffers
        blend_square(grad_square, grad, group["rho"])
        change = np.sqrt((change_square + group["eps"]) / (grad_square + group["eps"])) * grad
        blend_square(change_square, change, group["rho"])
        param -= group["lr"] * change
