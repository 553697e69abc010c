"""Running a function on one library, and noting all that it did."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from types import ModuleType
from typing import Any

import numpy as np

from atenshim.testing._neutral import from_neutral, is_tensor, leaves, to_neutral

SEED = 2024


@dataclass(frozen=True)
class Failure:
    kinds: tuple[str, ...]  # the exception's built-in classes, nearest first
    message: str

    @classmethod
    def of(cls, error: Exception) -> Failure:
        kinds = tuple(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")
        return cls(kinds, f"{type(error).__name__}: {str(error)[:400]}")


@dataclass(frozen=True)
class Outcome:
    result: Any  # neutral, or a Failure
    inputs: Any = None  # after the call, which may have written to them
    gradients: Any = None  # one per input tensor that requires grad, or a Failure
    error: Exception | None = None  # for its traceback


def observe(library: ModuleType, function: Callable[..., Any], inputs: Any) -> Outcome:
    """Call `function(library, *inputs)` with a seeded generator, then differentiate a weighted sum of its results."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        args = from_neutral(library, inputs)
        variables = [leaf for leaf in leaves(args) if is_tensor(leaf) and leaf.requires_grad]
        library.default_generator.manual_seed(SEED)
        try:
            result = function(library, *args)
        except Exception as error:
            return Outcome(Failure.of(error), error=error)
        observed = to_neutral(result), to_neutral(args)
        try:
            return Outcome(*observed, _gradients(library, result, variables))
        except Exception as error:
            return Outcome(*observed, Failure.of(error), error)


def _gradients(library: ModuleType, result: Any, variables: list[Any]) -> Any:
    outputs = [leaf for leaf in leaves(result) if is_tensor(leaf) and leaf.requires_grad]
    if not outputs or not variables:
        return None
    total: Any = 0
    for position, output in enumerate(outputs):
        # Eighths are exact in every floating dtype.
        weights = ((np.arange(prod(output.shape)) * 5 + position) % 13 - 4.0).reshape(output.shape) / 8
        weights = np.asarray(weights + 1j * (0.5 - weights) if output.is_complex() else weights)
        weighted = (output.to_dense() * library.from_numpy(weights).to(output.dtype)).sum()
        total = total + (weighted.real if output.is_complex() else weighted)
    total.backward()
    return to_neutral([variable.grad for variable in variables])
