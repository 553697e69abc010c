"""The older spellings of `torch.amp`."""

from typing import Any

from atenshim import amp
from atenshim.amp import custom_bwd, custom_fwd
from atenshim.c10 import ScalarType

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


class autocast(amp.autocast):
    """The older spelling of `amp.autocast("cuda")`, which changes no dtype."""

    def __init__(self, enabled: bool = True, dtype: ScalarType = ScalarType.Half, cache_enabled: bool = True) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """The older spelling of `amp.GradScaler("cuda")`, whose scale is always one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)
