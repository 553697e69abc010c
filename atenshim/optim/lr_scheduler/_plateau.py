"""The schedule that watches a metric."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from atenshim.optim.lr_scheduler._base import LRScheduler, one_of, per_group
from atenshim.optim.optimizer import Optimizer


class ReduceLROnPlateau(LRScheduler):
    """Times `factor` once the metric has not improved for more than `patience` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"factor should be < 1.0, not {factor}")
        self.min_lrs = per_group("min_lr", min_lr, optimizer)
        self.default_min_lr = None if isinstance(min_lr, list | tuple) else min_lr
        self.mode = one_of("mode", mode, "min", "max")
        self.threshold, self.threshold_mode = threshold, one_of("threshold_mode", threshold_mode, "rel", "abs")
        self.optimizer, self.factor, self.patience, self.cooldown, self.eps = optimizer, factor, patience, cooldown, eps
        self.best = self.mode_worse = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self._last_lr = self._current_rates()

    @property
    def in_cooldown(self) -> bool:
        """Whether the rate was cut so recently that bad epochs do not count yet."""
        return self.cooldown_counter > 0

    def is_better(self, metric: float, best: float) -> bool:
        """Whether a metric beats the best one by more than the threshold."""
        margin = -self.threshold if self.mode == "min" else self.threshold
        target = best * (1 + margin) if self.threshold_mode == "rel" else best + margin
        return metric < target if self.mode == "min" else metric > target

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        metric, rates = float(metrics), self._current_rates()
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.num_bad_epochs += 1
        if self.is_better(metric, self.best):
            self.best, self.num_bad_epochs = metric, 0
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            if len(self.min_lrs) != len(rates):  # a group has been added
                floor = self.min_lrs if self.default_min_lr is None else self.default_min_lr
                self.min_lrs = per_group("min_lr", floor, self.optimizer)
            lowered = [max(float(rate) * self.factor, floor) for rate, floor in zip(rates, self.min_lrs, strict=True)]
            rates = [new if old - new > self.eps else old for old, new in zip(rates, lowered, strict=True)]
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._apply(rates)
