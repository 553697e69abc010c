"""When a Numba loop stands in for a NumPy or SciPy call: by size and dtype alone, so a call's bits never vary."""

import os
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

# Stored entries, or their equivalent in work, from which a loop repays importing Numba.
threshold = int(os.environ.get("ATENSHIM_TUNED_THRESHOLD", 1 << 16))

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


@cache
def has_numba() -> bool:
    return find_spec("numba") is not None


def is_tuned(entries: int, dtype: np.dtype[Any] | None = None, width: int = 1) -> bool:
    """Whether to run a loop over `entries` rows of `width` values; `dtype` is None for work on indices alone."""
    return entries * max(width, 16) >= threshold * 16 and (dtype is None or dtype in _FLOATS) and has_numba()
