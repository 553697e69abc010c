"""What every schedule has. Attribute names are torch's, since they are the keys of its checkpoints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim.optim.optimizer import Optimizer


def checked_optimizer(optimizer: Optimizer) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
    return optimizer


def per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """An option that is given once, or once for each parameter group."""
    groups = len(checked_optimizer(optimizer).param_groups)
    if not isinstance(value, list | tuple):
        return [value] * groups
    if len(value) != groups:
        raise ValueError(f"expected {groups} values for {name}, one for each parameter group, but got {len(value)}")
    return list(value)


def one_of(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {value!r}")
    return value


def _detached(rate: Any) -> Any:
    return rate.clone() if isinstance(rate, Tensor) else rate


def set_rates(optimizer: Optimizer, rates: Sequence[Any]) -> None:
    for group, rate in zip(optimizer.param_groups, rates, strict=True):
        if isinstance(group["lr"], Tensor):
            group["lr"].fill_(float(rate))
        else:
            group["lr"] = rate


class LRScheduler:
    """Subclass it with `get_lr`, which gives each group's rate for `last_epoch`."""

    _is_initial = False  # within the step that construction takes

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = checked_optimizer(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch != -1 and "initial_lr" not in group:
                raise KeyError(
                    f"to resume from last_epoch, param_groups[{number}] needs its 'initial_lr'; load the optimizer's "
                    "state first"
                )
            group.setdefault("initial_lr", _detached(group["lr"]))
        self.base_lrs: list[Any] = [_detached(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch: Any = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        self.step()
        self._is_initial = False

    def get_lr(self) -> list[Any]:
        """Each parameter group's rate at the current step. A scheduler defines this."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr()")

    def _get_closed_form_lr(self) -> list[Any]:
        """The rates for `last_epoch`, whatever they are now."""
        return self.get_lr()

    def get_last_lr(self) -> list[Any]:
        """The rates that the last step set, one for each parameter group."""
        return self._last_lr

    def step(self, epoch: Any = None) -> None:
        """Go on to the next epoch, or jump to `epoch`."""
        self._step_count += 1
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._apply(self.get_lr() if epoch is None else self._get_closed_form_lr())

    def _current_rates(self) -> list[Any]:
        return [_detached(group["lr"]) for group in self.optimizer.param_groups]

    def _apply(self, rates: Sequence[Any]) -> None:
        set_rates(self.optimizer, rates)
        self._last_lr = self._current_rates()

    def state_dict(self) -> dict[str, Any]:
        """The scheduler's settings and progress, without its optimizer."""
        return {key: value for key, value in self.__dict__.items() if key != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from what `state_dict` returned."""
        self.__dict__.update(state_dict)


def state_of(function: object) -> dict[str, Any] | None:
    """What a checkpoint keeps of a user's callable: an object's attributes, and nothing of a plain function."""
    return None if hasattr(function, "__code__") else dict(getattr(function, "__dict__", {})) or None


def restore(function: object, state: dict[str, Any] | None) -> None:
    if state:
        vars(function).update(state)
