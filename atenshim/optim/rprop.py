"""Rprop."""

from __future__ import annotations

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.optim._driver import ElementwiseOptimizer
from atenshim.optim.optimizer import Group, ParamsT


class Rprop(ElementwiseOptimizer):
    """Follows each gradient's sign alone, by a step that grows while the sign holds and shrinks when it flips."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"etas must be a factor between 0 and 1 and a factor above 1, not {etas}")
        super().__init__(
            params,
            lr=lr,
            etas=etas,
            step_sizes=step_sizes,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            capturable=capturable,
        )

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"prev": 0, "step_size": float(group["lr"])}

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        previous, step_size = buffers
        (shrink, grow), agreement = group["etas"], grad * previous
        step_size *= np.select([agreement > 0, agreement < 0], [grow, shrink], 1).astype(step_size.dtype)
        step_size.clip(*group["step_sizes"], out=step_size)
        previous[...] = np.where(agreement < 0, 0, grad)  # after a flip, it rests for one step
        param -= np.sign(previous) * step_size
