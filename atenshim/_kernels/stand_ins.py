"""When a Numba loop that gives the same bits as its NumPy or SciPy base takes over from it.

Nobody knows how long a program will run. So a loop starts once the calls made without it would have paid for loading
it, and from then on serves every size at which it wins. A loop whose bits differ must ask `tuning.is_tuned` instead.
"""

from collections.abc import Callable, Hashable
from functools import cache
from importlib import import_module
from time import monotonic_ns
from typing import Any

import numpy as np

from atenshim._kernels import tuning
from atenshim._kernels.interrupts import holding_ctrl_c
from atenshim._kernels.tuning import CALL_PRICE, FLOATS, SAVINGS

_Variant = tuple[str, np.dtype[Any] | None, int, Hashable]  # each may need its own machine code


class _Ledger:
    """In nanoseconds. Threads may lose each other's additions, which only puts a start off."""

    def __init__(self) -> None:
        self.opened, self.compiling, self.all_forgone = monotonic_ns(), 0, 0.0
        self.forgone: dict[_Variant, float] = {}
        self.started: dict[_Variant, Any] = {}

    def has_paid_for(self, variant: _Variant, saving: float) -> bool:
        self.all_forgone += saving
        self.forgone[variant] = forgone = self.forgone.get(variant, 0) + saving
        return (
            (self.all_forgone >= tuning.NUMBA_PRICE or self.compiling > 0)  # or Numba is loaded already
            and forgone >= tuning.LOOP_PRICE
            and self.compiling <= tuning.COMPILE_ALLOWANCE + tuning.COMPILE_SHARE * (monotonic_ns() - self.opened)
        )


ledger = _Ledger()


@cache
@holding_ctrl_c()
def _module_of(kernel: str) -> Any:
    return import_module(f"atenshim._kernels.loops.{kernel.partition('.')[0]}")


def loops_for(
    kernel: str,
    entries: int,
    dtype: np.dtype[Any] | None = None,
    width: int = 1,
    matches: Callable[[], bool] | None = None,
    form: Hashable = None,
) -> Any:
    """The module of `kernel`, such as "rows.take" in loops/rows.py, if it is to serve this call, and otherwise None.

    The call works on `entries` rows of `width` values. `dtype` is None for work on indices, or on bits.
    Where only some builds of the base give the loop's bits, `matches` says whether this one does.
    `form` is whatever else is compiled into the loop.
    """
    saving = entries * width * SAVINGS.get(kernel, 1)
    if saving < CALL_PRICE and tuning.threshold is None:
        return None
    if tuning.threshold is not None or (matches and not matches()):
        return _module_of(kernel) if width and tuning.is_tuned(entries, dtype, width) else None
    if dtype is not None and dtype not in FLOATS:
        return None
    loops = ledger.started.get(variant := (kernel, dtype, width, form))
    if loops is None and ledger.has_paid_for(variant, saving) and tuning.has_numba():
        loops = ledger.started[variant] = _module_of(kernel)
    return loops
