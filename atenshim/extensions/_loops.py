"""Loops that are written once, and run by Python until compiling them pays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim import ops as at
from atenshim._kernels.lazy import lazy
from atenshim._kernels.tuning import is_tuned

_INTERPRETER_COST = 8  # what a step in Python counts for, in the entries by which `is_tuned` measures work


class Loop:
    """A function over ndarrays that gives the same bits interpreted and compiled, so the switch never shows."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._steps = function, 0

    @lazy
    def _compiled(self) -> Any:
        return at.loop(self._function, cache=True, fastmath=False)

    def sized(self, steps: int) -> Any:
        """The function to call for a job of about `steps` steps."""
        self._steps += steps
        return self._compiled if is_tuned(self._steps * _INTERPRETER_COST) else self._function
