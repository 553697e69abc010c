"""What registering a hook returns, at torch's import path."""

from atenshim._core.graph import RemovableHandle

__all__ = ["RemovableHandle"]
