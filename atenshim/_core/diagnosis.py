"""Naming the cause of a failure that comes from deep inside an op."""

from __future__ import annotations

import re
import traceback
from collections.abc import Sequence
from typing import Any

from atenshim._core.base import NeedsStridedError
from atenshim.c10.limits import MAX_DIMS

# How NumPy refuses a shape past its limits. It has no exception type for either.
_TOO_LARGE = re.compile(
    r"array is too big|Maximum allowed (dimension|size) exceeded|(iterator|dimensions) (is )?too large"
)
_TOO_MANY_DIMS = re.compile(
    r"maximum supported dimension|number of dimensions must be|index arrays cannot be above|dimensions for generalized"
)
# How Python refuses a call, under the name of the op's private body.
_UNBOUND = re.compile(r"\S+\(\) ((?:missing \d+ required|got multiple values) .*)")


def _is_own_call(error: Exception, arguments: Sequence[tuple[str, Any]]) -> bool:
    """Whether the call that failed was neither made by a user's function nor to one."""
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__", "").startswith("atenshim.") and not any(callable(a) for _, a in arguments)


def diagnose(name: str, arguments: Sequence[tuple[str, Any]], error: Exception) -> None:
    """Raise a clearer error than the one that the op's body gave, if there is one."""
    if isinstance(error, NeedsStridedError):
        error.name_op(name)  # the outermost op, which the user called, is the last to put its name
        return
    message = str(error)
    if isinstance(error, RuntimeError):
        if "only supports up to 32 dimensions" in message:  # np.broadcast, and what is built on it
            raise RuntimeError(f"{name}() takes at most 32 dims here, though a tensor may have {MAX_DIMS}") from None
        return
    if isinstance(error, TypeError) and (unbound := _UNBOUND.fullmatch(message)) and _is_own_call(error, arguments):
        raise TypeError(f"{name}() {unbound[1]}") from None
    for parameter, arg in arguments:
        for item in arg if isinstance(arg, tuple | list) else (arg,):
            if isinstance(item, int) and not -(2**63) <= item < 2**63:
                raise OverflowError(
                    f"{name}(): argument '{parameter.lstrip('*')}' does not fit in 64 bits: {item}"
                ) from None
    if isinstance(error, MemoryError) or _TOO_LARGE.search(message):
        raise RuntimeError(f"{name}(): can't allocate memory for the result. {message}".rstrip()) from None
    if _TOO_MANY_DIMS.search(message):
        raise RuntimeError(
            f"{name}(): a tensor has at most {MAX_DIMS} dims, and this call needs more on its way"
        ) from None
