"""SparseAdam, at torch's import path."""

from atenshim.optim.adam import SparseAdam

__all__ = ["SparseAdam"]
