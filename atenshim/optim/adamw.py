"""AdamW, at torch's import path."""

from atenshim.optim.adam import AdamW

__all__ = ["AdamW"]
