"""Limited-memory BFGS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from atenshim._core.grad_mode import enable_grad, no_grad
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim.optim._line_search import Probe, strong_wolfe
from atenshim.optim._stored import aligned, as_reals, trained_values
from atenshim.optim.optimizer import Optimizer, ParamsT


def _joined(arrays: list[Array]) -> Tensor:
    return wrap(np.concatenate([as_reals(array).reshape(-1) for array in arrays]))


def _largest(vector: Tensor) -> float:
    return float(np.abs(vector._array).max(initial=0))


class _Objective:
    """The closure as a function of one real vector, which holds every parameter."""

    def __init__(self, closure: Callable[[], Any], params: list[Tensor]) -> None:
        self.closure, self.params, self.calls = closure, params, 0
        self.position = _joined([trained_values(param) for param in params])

    def move_to(self, position: Tensor) -> None:
        self.position, start = position, 0
        for param in self.params:
            values = as_reals(trained_values(param))
            values[...] = position._array[start : start + values.size].reshape(values.shape)
            start += values.size

    def evaluate(self) -> tuple[Any, Tensor]:
        with enable_grad():
            loss = self.closure()
        self.calls += 1
        arrays = [trained_values(param) for param in self.params]
        self.position = _joined(arrays)  # a closure may move the parameters, as by clamping them
        return loss, _joined(
            [
                np.zeros_like(array) if param.grad is None else aligned(param.grad, param._sparse)
                for param, array in zip(self.params, arrays, strict=True)
            ]
        )

    def search(self, start: Probe, direction: Tensor, length: float, budget: int) -> Probe:
        origin = self.position

        def probe(length: float) -> Probe:
            self.move_to(origin + length * direction)
            loss, grad = self.evaluate()
            return Probe(length, float(loss), float(grad.dot(direction)), grad)

        found = strong_wolfe(probe, start, length, _largest(direction), budget)
        self.move_to(origin + found.length * direction)
        return found


class LBFGS(Optimizer):
    """A quasi-Newton method over all the parameters at once. `step` needs a closure, and calls it several times."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        if not lr >= 0:
            raise ValueError(f"Invalid learning rate: {lr}")
        limits = {"max_iter": max_iter, "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval}
        tolerances = {"tolerance_grad": tolerance_grad, "tolerance_change": tolerance_change}
        super().__init__(
            params, {"lr": lr, **limits, **tolerances, "history_size": history_size, "line_search_fn": line_search_fn}
        )
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS takes one parameter group, not several")

    @no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        (group,) = self.param_groups
        if closure is None:
            raise TypeError("LBFGS.step() needs a closure that computes the loss and its gradients")
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn must be None or 'strong_wolfe', not {group['line_search_fn']!r}")
        state, objective = self.state[group["params"][0]], _Objective(closure, group["params"])
        first_loss, grad = objective.evaluate()
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        self._iterate(objective, float(first_loss), grad, state, group)
        state["func_evals"] += objective.calls
        return first_loss

    @staticmethod
    def _iterate(
        objective: _Objective, loss: float, grad: Tensor, state: dict[str, Any], group: dict[str, Any]
    ) -> None:
        resolution = group["tolerance_change"]
        for remaining in reversed(range(group["max_iter"])):
            if _largest(grad) <= group["tolerance_grad"]:
                return
            length = float(group["lr"])
            if state["n_iter"]:
                _remember(state, grad - state["prev_flat_grad"], state["d"] * state["t"], group["history_size"])
            else:
                state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
                length /= max(1, float(grad.abs().sum()))
            direction = _direction(state, grad)
            state.update(n_iter=state["n_iter"] + 1, d=direction, t=length, prev_flat_grad=grad, prev_loss=loss)
            if (slope := float(grad.dot(direction))) > -resolution:
                return
            if group["line_search_fn"]:
                budget = group["max_eval"] - objective.calls
                state["t"], loss, _, grad = objective.search(Probe(0, loss, slope, grad), direction, length, budget)
            else:
                objective.move_to(objective.position + length * direction)
                if remaining:
                    result, grad = objective.evaluate()
                    loss = float(result)
            has_stalled = _largest(direction) * state["t"] <= resolution or abs(loss - state["prev_loss"]) < resolution
            if has_stalled or objective.calls >= group["max_eval"]:
                return


def _remember(state: dict[str, Any], grad_change: Tensor, move: Tensor, capacity: int) -> None:
    """Keep a step if it shows positive curvature. The keys are those of torch's checkpoints."""
    if (curvature := grad_change.dot(move)) > 1e-10:
        for key, item in (("old_dirs", grad_change), ("old_stps", move), ("ro", 1 / curvature)):
            state[key] = [*state[key], item][-capacity:]
        state["H_diag"] = curvature / grad_change.dot(grad_change)


def _direction(state: dict[str, Any], grad: Tensor) -> Tensor:
    """Minus the estimated inverse Hessian times the gradient, by the two-loop recursion."""
    history = list(zip(state["old_dirs"], state["old_stps"], state["ro"], strict=True))
    direction, shares = -grad, []
    for grad_change, move, weight in reversed(history):
        shares.append(move.dot(direction) * weight)
        direction -= shares[-1] * grad_change
    direction *= state["H_diag"]
    for grad_change, move, weight in history:
        direction += (shares.pop() - grad_change.dot(direction) * weight) * move
    return direction
