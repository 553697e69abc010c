"""Schedules made of other schedules."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from atenshim.optim.lr_scheduler._base import LRScheduler, set_rates
from atenshim.optim.lr_scheduler._plateau import ReduceLROnPlateau
from atenshim.optim.optimizer import Optimizer


class _Combined(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} expects at least one scheduler")
        self.optimizer, self._schedulers = optimizer or schedulers[0].optimizer, list(schedulers)
        for number, scheduler in enumerate(schedulers):
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(f"{name} cannot step ReduceLROnPlateau, which needs a metric")
            if scheduler.optimizer is not self.optimizer:
                raise ValueError(f"{name} expects one optimizer, but scheduler {number} belongs to another")
        self._last_lr = self._current_rates()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [scheduler.state_dict() for scheduler in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})
        for scheduler, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            scheduler.load_state_dict(state)


class ChainedScheduler(_Combined):
    """Steps all of its schedules at every epoch."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        super().__init__(schedulers, optimizer)

    def step(self, epoch: Any = None) -> None:
        for scheduler in self._schedulers:
            scheduler.step(*[epoch] * (epoch is not None))
        self._last_lr = self._current_rates()


class SequentialLR(_Combined):
    """Hands over to the next schedule, from its start, at each milestone."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int], last_epoch: int = -1
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(f"{len(schedulers)} schedulers need {len(schedulers) - 1} milestones, not {milestones}")
        self._milestones, self.last_epoch = milestones, last_epoch + 1
        # Each schedule took a step when it was made, and only the first should have.
        set_rates(optimizer, [group["initial_lr"] for group in optimizer.param_groups])
        for scheduler in schedulers:
            _step_back(scheduler)
        schedulers[0]._initial_step()
        self._last_lr = self._current_rates()

    def step(self, epoch: Any = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        passed = bisect_right(self._milestones, self.last_epoch)
        own_epoch = self.last_epoch - (self._milestones[passed - 1] if passed else 0)
        if epoch is not None or (passed and not own_epoch):
            self._schedulers[passed].step(own_epoch)
        else:
            self._schedulers[passed].step()
        self._last_lr = self._current_rates()


def _step_back(scheduler: LRScheduler) -> None:
    if hasattr(scheduler, "last_epoch"):
        scheduler.last_epoch -= 1
    if isinstance(scheduler, _Combined):
        for part in scheduler._schedulers[: 1 if isinstance(scheduler, SequentialLR) else None]:
            _step_back(part)
