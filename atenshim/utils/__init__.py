"""`torch.utils`."""

from typing import TYPE_CHECKING

from atenshim._missing import stand_in
from atenshim.utils import _pytree, checkpoint, data, dlpack, hooks

__all__ = ["_pytree", "checkpoint", "data", "dlpack", "hooks"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        return stand_in("torch.utils", name)
