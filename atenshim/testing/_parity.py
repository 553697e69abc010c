"""One call, made on both libraries."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import atenshim
from atenshim.testing._difference import Comparison
from atenshim.testing._neutral import to_neutral
from atenshim.testing._outcome import observe


def assert_parity(fn: Callable[..., Any], *inputs: Any, rtol: float | None = None, atol: float | None = None) -> None:
    """Run `fn(torch, *inputs)` on atenshim and on real torch, and raise AssertionError at the first difference.

    Tensors, dtypes and layouts among the inputs may be either library's; each side gets its own copy. Results,
    writes to the inputs, gradients of the inputs that require grad, and exception types are compared.
    """
    neutral = to_neutral(inputs)
    ours, theirs = observe(atenshim, fn, neutral), observe(import_module("torch"), fn, neutral)
    for difference in Comparison(rtol, atol).outcomes(ours, theirs):
        raise AssertionError(difference) from ours.error
