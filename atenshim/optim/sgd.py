"""Stochastic gradient descent."""

from __future__ import annotations

from math import prod
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import add_rows_into
from atenshim._primitives.entries import entries
from atenshim.optim._driver import ElementwiseOptimizer, State, at_rows, buffer
from atenshim.optim._stored import aligned, trained_values
from atenshim.optim.optimizer import Group, ParamsT, is_keyed


class SGD(ElementwiseOptimizer):
    """A sparse gradient costs its own rows. With momentum, it costs every row that has had a gradient so far.

    A sparse parameter gains the entries of a sparse gradient. A strided gradient is masked to its pattern.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("nesterov=True needs a positive momentum, and dampening=0")
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
            maximize=maximize,
            foreach=foreach,
            differentiable=differentiable,
            fused=fused,
        )

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"momentum_buffer": 0} if group["momentum"] else {}

    def _begin_step(self, state: State, group: Group) -> Group:
        is_first = state.get("momentum_buffer") is None  # the buffer starts as the whole gradient
        return group | {"dampening": 0} if is_first and group["dampening"] else group

    def _check_gradient(self, grad: Tensor, group: Group) -> None:
        """Every layout will do."""

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        for velocity in buffers:
            velocity *= group["momentum"]
            velocity += (1 - group["dampening"]) * grad if group["dampening"] else grad
            grad = grad + group["momentum"] * velocity if group["nesterov"] else velocity
        param -= group["lr"] * grad

    def _step_parameter(self, param: Any, grad: Tensor, state: State, group: Group) -> None:
        if is_keyed(param) or grad._sparse is None:
            return super()._step_parameter(param, grad, state, group)
        if param._sparse is not None:
            return _step_sparse_parameter(param, grad, state, group)
        velocity = state.get("momentum_buffer") if group["momentum"] else None
        if group["weight_decay"] or not grad.sparse_dim() or (velocity is not None and velocity._sparse is None):
            return super()._step_parameter(param, grad.to_dense(), state, group)  # every row moves
        if group["momentum"]:
            return self._step_with_sparse_velocity(param, grad, state, group)
        if not (grad.is_sparse and param.is_contiguous() and param.itemsize > 2):
            return super()._step_parameter(param, grad, state, group)
        pattern, rows = entries(grad)  # the step is linear, so duplicates need no merging
        cells = trained_values(param).reshape(prod(pattern.shape), *rows._shape[1:])
        return add_rows_into(cells, pattern.keys, (group["lr"] if group["maximize"] else -group["lr"]) * rows._array)

    def _step_with_sparse_velocity(self, param: Tensor, grad: Tensor, state: State, group: Group) -> None:
        velocity = state.get("momentum_buffer")
        moving = entries(grad if velocity is None else velocity + grad).coalesced().tensor()._sparse
        assert moving is not None
        velocities = buffer(state, "momentum_buffer", 0, moving.values, moving)
        at_rows(self._updater(group), moving.pattern.coords, aligned(grad, moving), [trained_values(param)], velocities)


def _step_sparse_parameter(param: Tensor, grad: Tensor, state: State, group: Group) -> None:
    """`SGD._update` in sparse ops, whose patterns can grow."""
    step = -grad if group["maximize"] else grad
    if group["weight_decay"]:
        step = step.add(param, alpha=group["weight_decay"])
    if momentum := group["momentum"]:
        earlier = state.get("momentum_buffer")
        velocity = step * (1 - group["dampening"])
        state["momentum_buffer"] = velocity = velocity if earlier is None else velocity.add(earlier, alpha=momentum)
        step = step.add(velocity, alpha=momentum) if group["nesterov"] else velocity
    param.add_(step, alpha=-group["lr"])
