"""One call, made on both libraries."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

import atenshim
from atenshim.testing._difference import Comparison
from atenshim.testing._neutral import describe, to_neutral
from atenshim.testing._outcome import Outcome, observe

ErrorTypes = type[Exception] | tuple[type[Exception], ...]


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


# What a misspelt name raises, on both sides alike.
_TYPOS = (NameError, ImportError, AttributeError)


@dataclass(frozen=True)
class Expectation:
    """What a test has said about errors, given that the two sides agree."""

    raises: ErrorTypes | None
    may_raise: bool

    def __post_init__(self) -> None:
        if self.raises is not None and self.may_raise:
            raise TypeError("give either raises= or may_raise=True, not both")

    def breach(self, error: Exception | None) -> str | None:
        """What is wrong with this outcome, if anything."""
        if error is None:
            return None if self.raises is None else f"expected {self.raises}, but neither side raised"
        raised = f"both sides raised, and atenshim's error is {type(error).__name__}: {error}"
        if self.raises is not None:
            return None if isinstance(error, self.raises) else f"expected {self.raises}, but {raised}"
        if self.may_raise and not isinstance(error, _TYPOS):
            return None
        return f"{raised}\nIf the test expects that, pass raises={type(error).__name__}."


def require_same(comparison: Comparison, expected: Expectation, ours: Outcome, theirs: Outcome, inputs: Any) -> None:
    if problem := next(comparison.outcomes(ours, theirs), None) or expected.breach(ours.error):
        raise AssertionError(f"{problem}\ninputs: {describe(inputs)}") from ours.error


def assert_parity(
    fn: Callable[..., Any],
    *inputs: Any,
    rtol: float | None = None,
    atol: float | None = None,
    structure: bool = True,
    raises: ErrorTypes | None = None,
    may_raise: bool = False,
) -> None:
    """Run `fn(torch, *inputs)` on atenshim and on real torch, and raise AssertionError at the first difference.

    Tensors, dtypes and layouts among the inputs may be either library's; each side gets its own copy. Results,
    writes to the inputs, and gradients of the inputs that require grad are compared.
    With `structure` off, sparse tensors are compared by their dense values alone.

    An error fails the test, even if both sides raise it. With `raises`, both sides must raise that type. With
    `may_raise`, which suits a sweep over valid and invalid inputs, atenshim must raise exactly where torch does.
    """
    expected, torch, neutral = Expectation(raises, may_raise), real_torch(), to_neutral(inputs)
    ours, theirs = observe(atenshim, fn, neutral), observe(torch, fn, neutral)
    require_same(Comparison(rtol, atol, structure), expected, ours, theirs, neutral)
