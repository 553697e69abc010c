"""Adagrad."""

from __future__ import annotations

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim.optim._averages import descend
from atenshim.optim._driver import ElementwiseOptimizer, buffer
from atenshim.optim.optimizer import Group, ParamsT, is_keyed


class Adagrad(ElementwiseOptimizer):
    """Each number's rate shrinks with the sum of its squared gradients. A sparse gradient costs its own rows."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            lr_decay=lr_decay,
            eps=eps,
            weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            fused=fused,
        )
        for group in self.param_groups:  # as in torch, a dense parameter has its state before the first step
            for param in group["params"]:
                if not is_keyed(param) and param._sparse is None:
                    self.state[param]["step"] = wrap(np.zeros((), np.float32))
                    buffer(self.state[param], "sum", group["initial_accumulator_value"], param._array, None)

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"sum": group["initial_accumulator_value"]}

    def _check_gradient(self, grad: Tensor, group: Group) -> None:
        if grad._sparse is not None and group["weight_decay"]:
            raise RuntimeError("weight_decay would touch every row, so it cannot be used with sparse gradients")

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        (total,) = buffers
        total += grad * grad
        descend(param, group["lr"] / (1 + (group["step"] - 1) * group["lr_decay"]), grad, total, group["eps"])
