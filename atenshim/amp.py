"""`torch.amp`, switched off. For a GPU it stays off, as on torch's CPU build; for the CPU it is refused."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any, Self, TypeVar

from atenshim.c10 import Device, ScalarType

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]

Outputs = TypeVar("Outputs")


def _require_off(name: str, device_type: str, enabled: bool) -> None:
    if Device(device_type).is_cpu() and enabled:
        raise NotImplementedError(f"atenshim has no mixed precision: pass enabled=False to {name}, and cast with to()")
    if enabled:
        warnings.warn(f"{name} is disabled, since {device_type} is not available", stacklevel=3)


class autocast(ContextDecorator):
    """A mixed-precision block that changes no dtype. Enabled, it warns for a GPU and raises for the CPU."""

    def __init__(
        self, device_type: str, dtype: ScalarType | None = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        _require_off("autocast", device_type, enabled)
        self.device, self.fast_dtype, self._cache_enabled = device_type, dtype, cache_enabled

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        pass


class GradScaler:
    """The scale is always one, so each step of the scaling recipe passes its argument through."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        _require_off("GradScaler", device, enabled)
        self._schedule = init_scale, growth_factor, backoff_factor, growth_interval

    def scale(self, outputs: Outputs) -> Outputs:
        """Return `outputs` as they are."""
        return outputs

    def unscale_(self, optimizer: object) -> None:
        """Do nothing, since the gradients were never scaled."""

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Take the optimizer's step, and return its result."""
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: object = None) -> None:
        """Do nothing: the scale stays at one."""

    def get_scale(self) -> float:
        """The factor on the loss, which is always 1.0."""
        return 1.0

    def is_enabled(self) -> bool:
        """Always False."""
        return False

    def state_dict(self) -> dict[str, Any]:
        """An empty dict, since there is no scale to remember."""
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Accept a saved scaler's state. A disabled scaler has no use for it."""


def custom_fwd(fwd: Callable[..., Any] | None = None, **_autocast_options: Any) -> Any:
    """Decorates a method of an autograd Function. Its options apply only under autocast, which is never on."""
    return custom_fwd if fwd is None else fwd


custom_bwd = custom_fwd
