"""When a Numba loop stands in for a NumPy or SciPy call: by size and dtype alone, so a call's bits never vary."""

import os
import warnings
from functools import cache
from typing import Any

import numpy as np

# The work from which a loop repays importing Numba, which takes most of a second: entries times their width, where
# an entry counts as two at least.
threshold = int(os.environ.get("ATENSHIM_TUNED_THRESHOLD", 1 << 20))
# The entries from which SciPy's compiled conversions repay its import and its checks.
SCIPY_FROM = 1 << 12

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


@cache
def has_numba() -> bool:
    """Whether loops can be compiled. A Numba that is older than NumPy, for one, is installed but does not import."""
    try:
        import numba
    except (ImportError, OSError) as error:
        if not (isinstance(error, ModuleNotFoundError) and error.name == "numba"):
            warnings.warn(f"Numba fails to import, so large sparse ops are slower: {error}", stacklevel=2)
        return False
    return not numba.config.DISABLE_JIT


def is_tuned(entries: int, dtype: np.dtype[Any] | None = None, width: int = 1) -> bool:
    """Whether to run a loop over `entries` rows of `width` values; `dtype` is None for work on indices alone."""
    return entries * max(width, 2) >= threshold and (dtype is None or dtype in _FLOATS) and has_numba()
