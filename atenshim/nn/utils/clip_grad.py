"""Clipping gradients in place. A sparse gradient is clipped as its dense value would be, and stays sparse."""

# `foreach` chooses between two of torch's implementations that give one result.
# ruff: noqa: ARG001

from __future__ import annotations

from collections.abc import Iterable

import atenshim
from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor


def _listed(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in _listed(parameters) if parameter.grad is not None]


@no_grad()
def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of all the tensors as one vector."""
    order = float(norm_type)
    norms = [tensor.norm(order) for tensor in _listed(tensors)]
    total = atenshim.stack(norms).norm(order) if norms else atenshim.zeros(())
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"The gradients' total norm of order {order} is non-finite, so they cannot be clipped.")
    return total


@no_grad()
def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scale the gradients, whose norm is `total_norm`, so that it is at most `max_norm`."""
    factor = (float(max_norm) / (total_norm + 1e-6)).clamp_max(1.0)
    if factor != 1:
        for gradient in _gradients(parameters):
            gradient.mul_(factor)


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients down to a total norm of `max_norm`, and return the norm that they had."""
    parameters = _listed(parameters)
    total = get_total_norm(_gradients(parameters), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(parameters, max_norm, total)
    return total


@no_grad()
def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None) -> None:
    """Hold each element of the parameters' gradients within `clip_value` of zero, in place."""
    for gradient in _gradients(parameters):
        gradient.clamp_(-float(clip_value), float(clip_value))


clip_grad_norm = clip_grad_norm_
