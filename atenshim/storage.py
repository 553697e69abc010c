"""`torch.storage`."""

from atenshim._python.storage import TypedStorage, UntypedStorage

__all__ = ["TypedStorage", "UntypedStorage"]
