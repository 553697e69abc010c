"""`torch.return_types`: the type of each op's named results, such as `max` for `x.max(0)`."""

from typing import Any

from atenshim._core.return_types import FIELDS, return_type
from atenshim._missing import missing_name

__all__ = sorted(FIELDS)
globals().update({name: return_type(name) for name in FIELDS})


def __getattr__(name: str) -> Any:
    raise missing_name("torch.return_types", name)
