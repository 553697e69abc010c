"""Schedules that swing between two rates."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from atenshim.optim.lr_scheduler._base import LRScheduler, one_of, per_group, restore, set_rates, state_of
from atenshim.optim.optimizer import Optimizer

PerGroup = float | Sequence[float]


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def _linear(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


class CosineAnnealingLR(LRScheduler):
    """Down a cosine to `eta_min` in `T_max` epochs, and up again."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        """From the current rates, so that it combines with other schedules."""
        rates, floor = self._current_rates(), self.eta_min
        if self._is_initial:
            return rates
        now, before = (_cosine(1, 0, epoch / self.T_max) for epoch in (self.last_epoch, self.last_epoch - 1))
        if not before:  # at the bottom there is nothing left to scale
            return [rate + (base - floor) * now for rate, base in zip(rates, self.base_lrs, strict=True)]
        return [now / before * (rate - floor) + floor for rate in rates]

    def _get_closed_form_lr(self) -> list[Any]:
        return [_cosine(base, self.eta_min, self.last_epoch / self.T_max) for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Down a cosine in `T_0` epochs, then from the top again, each time `T_mult` times as slowly."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if not all(isinstance(count, int) and count >= 1 for count in (T_0, T_mult)):
            raise ValueError(f"T_0 and T_mult must be positive integers, not {T_0} and {T_mult}")
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        return [_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: Any = None) -> None:
        """`epoch` may be a fraction."""
        if epoch is None:
            epoch, self.T_cur = self.last_epoch + 1, self.T_cur + 1 if self.last_epoch >= 0 else 0
        elif epoch < 0:
            raise ValueError(f"the epoch cannot be negative, and is {epoch}")
        else:
            self.T_cur, self.T_i = epoch if self.T_mult > 1 else epoch % self.T_0, self.T_0
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        self.last_epoch = math.floor(epoch)
        self._apply(self.get_lr())


class _WithMomentum(LRScheduler):
    """Moves the momentum, or Adam's first beta, against the rate."""

    def _cycle_momentum(
        self, optimizer: Optimizer, enabled: bool, base: PerGroup, peak: PerGroup, is_new: bool
    ) -> None:
        self.cycle_momentum, self.use_beta1 = enabled, "betas" in optimizer.defaults
        if enabled and not self.use_beta1 and "momentum" not in optimizer.defaults:
            raise ValueError("cycle_momentum needs an optimizer that has a momentum or betas")
        if enabled and is_new:
            _set_options(optimizer, max_momentum=peak, base_momentum=base)

    def _set_momentum(self, group: dict[str, Any], momentum: float) -> None:
        group.update({"betas": (momentum, *group["betas"][1:])} if self.use_beta1 else {"momentum": momentum})


def _set_options(optimizer: Optimizer, **options: PerGroup) -> None:
    for name, values in options.items():
        for group, value in zip(optimizer.param_groups, per_group(name, values, optimizer), strict=True):
            group[name] = value


class OneCycleLR(_WithMomentum):
    """Up to `max_lr` and down to far below the start, once. Step it after every batch."""

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.85,
        max_momentum: PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        counts: list[Any] = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError(f"give positive integers as total_steps, or as epochs and steps_per_epoch, not {counts}")
        if not 0 <= pct_start <= 1:
            raise ValueError(f"pct_start must be between 0 and 1, not {pct_start}")
        self.total_steps: int = math.prod(counts)
        self._anneal_func_type = one_of("anneal_strategy", anneal_strategy, "cos", "linear")
        rise = pct_start * self.total_steps - 1
        corners = [
            (0, "initial_lr", "max_momentum"),
            (rise, "max_lr", "base_momentum"),
            *[(2 * rise, "initial_lr", "max_momentum")] * three_phase,
            (self.total_steps - 1, "min_lr", "max_momentum"),
        ]
        self._schedule_phases: list[dict[str, Any]] = [
            {
                "end_step": end[0],
                "start_lr": start[1],
                "end_lr": end[1],
                "start_momentum": start[2],
                "end_momentum": end[2],
            }
            for start, end in pairwise(corners)
        ]
        initial = [peak / div_factor for peak in per_group("max_lr", max_lr, optimizer)]
        if last_epoch == -1:
            _set_options(optimizer, initial_lr=initial, max_lr=max_lr, min_lr=[lr / final_div_factor for lr in initial])
        self._cycle_momentum(optimizer, cycle_momentum, base_momentum, max_momentum, last_epoch == -1)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        step, phases = self.last_epoch, self._schedule_phases
        if step > self.total_steps:
            raise ValueError(f"the cycle has {self.total_steps} steps in all, and this would be step {step}")
        passed = sum(step > phase["end_step"] for phase in phases[:-1])
        phase, start = phases[passed], phases[passed - 1]["end_step"] if passed else 0
        progress = (step - start) / (phase["end_step"] - start) if phase["end_step"] != start else 1
        anneal, groups = _cosine if self._anneal_func_type == "cos" else _linear, self.optimizer.param_groups
        for group in groups if self.cycle_momentum else ():
            self._set_momentum(group, anneal(group[phase["start_momentum"]], group[phase["end_momentum"]], progress))
        return [anneal(group[phase["start_lr"]], group[phase["end_lr"]], progress) for group in groups]


class CyclicLR(_WithMomentum):
    """Triangles between `base_lr` and `max_lr`, whose height `mode` or `scale_fn` scales. Step it after every batch."""

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: PerGroup,
        max_lr: PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.8,
        max_momentum: PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        if scale_fn is None:
            one_of("mode", mode, "triangular", "triangular2", "exp_range")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self.mode, self.gamma, self._scale_fn_custom, self.scale_mode = mode, gamma, scale_fn, scale_mode
        self.max_lrs = per_group("max_lr", max_lr, optimizer)
        self.total_size = float(step_size_up + (step_size_up if step_size_down is None else step_size_down))
        self.step_ratio = step_size_up / self.total_size
        self._cycle_momentum(optimizer, cycle_momentum, base_momentum, max_momentum, is_new=True)
        if last_epoch == -1:
            set_rates(optimizer, per_group("base_lr", base_lr, optimizer))
        super().__init__(optimizer, last_epoch)
        self.base_lrs = per_group("base_lr", base_lr, optimizer)

    def scale_fn(self, x: float) -> float:
        """The factor on the height of the cycle at `x`, a count of cycles or of steps."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        return float(self.gamma**x if self.mode == "exp_range" else 0.5 ** (x - 1) if self.mode == "triangular2" else 1)

    def get_lr(self) -> list[Any]:
        cycle, phase = divmod(self.last_epoch / self.total_size, 1)
        height = phase / self.step_ratio if phase <= self.step_ratio else (1 - phase) / (1 - self.step_ratio)
        height *= self.scale_fn(int(cycle) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            self._set_momentum(group, _linear(group["max_momentum"], group["base_momentum"], height))
        return [_linear(base, peak, height) for base, peak in zip(self.base_lrs, self.max_lrs, strict=True)]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_scale_fn_custom": state_of(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})
        restore(self._scale_fn_custom, state_dict["_scale_fn_custom"])
