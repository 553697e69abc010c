"""Adam and its variants."""

from __future__ import annotations

from typing import Any

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim.optim._averages import blend, blend_square, descend
from atenshim.optim._driver import ElementwiseOptimizer, State
from atenshim.optim.optimizer import Group, ParamsT

Betas = tuple[float, float]


def _advance_moments(group: Group, grad: Array, mean: Array, mean_square: Array) -> tuple[float, float]:
    """Returns what each average must be divided by, to undo its start at zero."""
    beta1, beta2 = map(float, group["betas"])
    blend(mean, grad, beta1)
    blend_square(mean_square, grad, beta2)
    return 1 - beta1 ** group["step"], 1 - beta2 ** group["step"]


class _TwoMoments(ElementwiseOptimizer):
    def _buffers(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_avg_sq": 0} | ({"max_exp_avg_sq": 0} if group.get("amsgrad") else {})


class Adam(_TwoMoments):
    """Steps along a running mean of the gradients, divided by the root of a running mean of their squares."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=decoupled_weight_decay,
        )

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        mean, mean_square, *peak = buffers
        first, second = _advance_moments(group, grad, mean, mean_square)
        if peak:
            mean_square = np.maximum(peak[0], mean_square, out=peak[0])
        descend(param, group["lr"] * second**0.5 / first, mean, mean_square, group["eps"] * second**0.5)


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameter directly."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True, **options)


class SparseAdam(_TwoMoments):
    """Adam on just the rows that a sparse gradient has. The averages of other rows do not decay."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        if not lr or not eps:
            raise ValueError(f"Invalid learning rate or eps: {lr}, {eps}; both must be positive")
        super().__init__(params, lr=lr, betas=betas, eps=eps, maximize=maximize)

    def _check_gradient(self, grad: Tensor, group: Group) -> None:  # noqa: ARG002
        if grad._sparse is None:
            raise RuntimeError("SparseAdam takes sparse gradients only; for dense gradients use Adam")

    def _begin_step(self, state: State, group: Group) -> Group:
        state["step"] = int(state.get("step", 0)) + 1  # not a Tensor, in torch's checkpoints
        return group | {"step": state["step"]}

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        mean, mean_square = buffers
        first, second = _advance_moments(group, grad, mean, mean_square)
        descend(param, group["lr"] * second**0.5 / first, mean, mean_square, group["eps"])


class Adamax(ElementwiseOptimizer):
    """Adam with a decaying maximum in place of the mean square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            capturable=capturable,
        )

    def _buffers(self, group: Group) -> dict[str, float]:  # noqa: ARG002
        return {"exp_avg": 0, "exp_inf": 0}

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        (mean, peak), (beta1, beta2) = buffers, map(float, group["betas"])
        blend(mean, grad, beta1)
        np.maximum(beta2 * peak, np.abs(grad) + group["eps"], out=peak)
        param -= group["lr"] / (1 - beta1 ** group["step"]) * mean / peak


class NAdam(_TwoMoments):
    """Adam with Nesterov's momentum."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            momentum_decay=momentum_decay,
            decoupled_weight_decay=decoupled_weight_decay,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
        )

    def _begin_step(self, state: State, group: Group) -> Group:
        group = super()._begin_step(state, group)
        mu, next_mu = (
            float(group["betas"][0]) * (1 - 0.96 ** (step * group["momentum_decay"]) / 2)
            for step in (group["step"], group["step"] + 1)
        )
        state["mu_product"] = state.get("mu_product", wrap(np.ones((), np.float32))) * mu
        product = float(state["mu_product"])
        return group | {"weights": ((1 - mu) / (1 - product), next_mu / (1 - product * next_mu))}

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        (mean, mean_square), (of_grad, of_mean) = buffers, group["weights"]
        root = _advance_moments(group, grad, mean, mean_square)[1] ** 0.5
        descend(param, group["lr"] * root, of_grad * grad + of_mean * mean, mean_square, group["eps"] * root)


class RAdam(_TwoMoments):
    """Adam that adapts its step only once the mean square has enough samples behind it."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            decoupled_weight_decay=decoupled_weight_decay,
            differentiable=differentiable,
        )

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        mean, mean_square = buffers
        first, second = _advance_moments(group, grad, mean, mean_square)
        limit = 2 / (1 - float(group["betas"][1])) - 1
        samples = limit - 2 * group["step"] * (1 - second) / second
        if samples <= 5:
            param -= group["lr"] / first * mean
            return
        trust = (samples - 4) * (samples - 2) * limit / ((limit - 4) * (limit - 2) * samples)
        descend(param, group["lr"] * (trust * second) ** 0.5 / first, mean, mean_square, group["eps"])
