"""RMSprop."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.optim._averages import blend, blend_square, descend
from atenshim.optim._driver import ElementwiseOptimizer
from atenshim.optim.optimizer import Group, ParamsT


class RMSprop(ElementwiseOptimizer):
    """Divides each gradient by the root of its running mean square, or of its variance if `centered`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            alpha=alpha,
            eps=eps,
            centered=centered,
            weight_decay=weight_decay,
            capturable=capturable,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
        )

    def _buffers(self, group: Group) -> dict[str, float]:
        needed = {"square_avg": True, "momentum_buffer": group["momentum"], "grad_avg": group["centered"]}
        return {name: 0 for name, is_needed in needed.items() if is_needed}

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        spread = buffers[0]
        blend_square(spread, grad, group["alpha"])
        if group["centered"]:
            blend(mean := buffers[-1], grad, group["alpha"])
            spread = spread - mean * mean
        if not group["momentum"]:
            descend(param, group["lr"], grad, spread, group["eps"])
            return
        velocity = buffers[1]
        velocity *= group["momentum"]
        descend(velocity, -1, grad, spread, group["eps"])
        param -= group["lr"] * velocity
