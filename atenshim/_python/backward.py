"""Starting a backward pass."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from atenshim._core.engine import run_backward
from atenshim._core.entry import overridable
from atenshim._core.graph import anomaly
from atenshim._core.registry import attach, export
from atenshim._core.tensor import Tensor


def seed_gradient(output: Tensor, gradient: Tensor | None) -> Tensor:
    """The gradient that a backward pass starts from at `output`."""
    if gradient is None:
        if output.requires_grad and (output.numel() != 1 or output.is_complex()):
            raise RuntimeError("backward needs a starting gradient, unless the output is a real scalar")
        return output.new_ones(output._shape)
    if not isinstance(gradient, Tensor):
        raise TypeError(f"a starting gradient is a Tensor or None, not a {type(gradient).__name__}")
    if gradient._shape != output._shape or gradient.is_complex() != output.is_complex():
        raise RuntimeError(
            f"Mismatch between a {gradient.dtype} gradient of shape {gradient.shape} "
            f"and its {output.dtype} output of shape {output.shape}"
        )
    return gradient


def as_tuple(tensors: Tensor | Iterable[Any]) -> tuple[Any, ...]:
    return (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def differentiate(
    outputs: Tensor | Iterable[Tensor],
    gradients: Tensor | Iterable[Tensor | None] | None,
    inputs: Tensor | Iterable[Tensor] | None,
    retain_graph: bool | None,
    create_graph: bool,
    accumulate: bool,
) -> list[Tensor | None]:
    """`run_backward`, on arguments as users give them."""
    roots, ends = as_tuple(outputs), None if inputs is None else as_tuple(inputs)
    given = (None,) * len(roots) if gradients is None else as_tuple(gradients)
    for tensor in (*roots, *(ends or ())):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"the outputs and inputs to differentiate must be Tensors, not {type(tensor).__name__}")
    if len(given) != len(roots):
        raise RuntimeError(f"got {len(roots)} tensors and {len(given)} gradients")
    if ends == ():
        raise RuntimeError("`inputs` argument to `backward()` or `grad()` cannot be empty.")
    seeds = list(map(seed_gradient, roots, given))
    retain_graph = create_graph if retain_graph is None else retain_graph
    return run_backward(roots, seeds, ends, retain_graph=retain_graph, create_graph=create_graph, accumulate=accumulate)


@attach
@overridable
def backward(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """Add this tensor's gradient to the `.grad` of every leaf that it depends on, or of `inputs` only."""
    differentiate(self, gradient, inputs, retain_graph, create_graph, accumulate=True)


@export
def is_anomaly_enabled() -> bool:
    """Whether autograd's anomaly detection is on."""
    return anomaly.is_enabled


@export
def is_anomaly_check_nan_enabled() -> bool:
    """Whether anomaly detection looks for NaN in gradients."""
    return anomaly.checks_nan


@export
def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    """Turn autograd's anomaly detection, and its search for NaN gradients, on or off."""
    anomaly.is_enabled, anomaly.checks_nan = bool(enabled), bool(check_nan)
