"""One call, made on both libraries."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

import atenshim
from atenshim.testing._difference import Comparison
from atenshim.testing._neutral import describe, to_neutral
from atenshim.testing._outcome import Outcome, observe


def real_torch() -> ModuleType:
    try:
        torch = import_module("torch")
    except ModuleNotFoundError as error:
        error.add_note("A live comparison needs real torch. Without it, replay an atenshim.testing.Recording.")
        raise
    if torch is atenshim:
        raise RuntimeError(
            "`torch` is atenshim here, under the import redirect, so it would be compared with itself. Run the "
            "comparison without `atenshim run`, or replay an atenshim.testing.Recording."
        )
    return torch


def require_same(comparison: Comparison, ours: Outcome, theirs: Outcome, inputs: Any) -> None:
    for difference in comparison.outcomes(ours, theirs):
        raise AssertionError(f"{difference}\ninputs: {describe(inputs)}") from ours.error
    if isinstance(ours.error, NameError | ImportError):  # a broken test fails alike on both sides
        raise ours.error


def assert_parity(
    fn: Callable[..., Any], *inputs: Any, rtol: float | None = None, atol: float | None = None, structure: bool = True
) -> None:
    """Run `fn(torch, *inputs)` on atenshim and on real torch, and raise AssertionError at the first difference.

    Tensors, dtypes and layouts among the inputs may be either library's; each side gets its own copy. Results,
    writes to the inputs, gradients of the inputs that require grad, and exception types are compared.
    With `structure` off, sparse tensors are compared by their dense values alone.
    """
    torch, neutral = real_torch(), to_neutral(inputs)
    require_same(
        Comparison(rtol, atol, structure), observe(atenshim, fn, neutral), observe(torch, fn, neutral), neutral
    )
