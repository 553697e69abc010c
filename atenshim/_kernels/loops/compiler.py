"""How every loop is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

Loop = TypeVar("Loop", bound=Callable[..., Any])

# An unsigned subscript spares Numba's check for a negative one.
unsigned: Any = np.uint64


def loop(function: Loop) -> Loop:
    """Compile on first call, without the GIL, and keep the machine code on disk."""
    options = {"nogil": True, "error_model": "numpy"}
    # Numba's cache does not tell checked code from unchecked, and it raises where no directory is writable.
    if not numba.config.BOUNDSCHECK:
        with suppress(RuntimeError):
            return cast(Loop, numba.njit(cache=True, **options)(function))
    return cast(Loop, numba.njit(**options)(function))
