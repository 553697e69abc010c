"""`torch.utils`."""

from typing import TYPE_CHECKING

from atenshim._missing import missing_name
from atenshim.utils import checkpoint, data, dlpack, hooks

__all__ = ["checkpoint", "data", "dlpack", "hooks"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise missing_name("torch.utils", name)
