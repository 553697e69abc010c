"""Helpers for writing a distribution."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from numbers import Number
from typing import Any, TypeAlias, TypeVar

import atenshim
from atenshim._core.grad_mode import enable_grad
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike

Real: TypeAlias = Tensor | float
Value = TypeVar("Value")
euler_constant = 0.57721566490153286060


class lazy_property(cached_property[Value]):
    """An attribute that is computed when first read, and with a history even if that happens under `no_grad`."""

    def __init__(self, wrapped: Callable[[Any], Value]) -> None:
        super().__init__(enable_grad()(wrapped))


def broadcast_all(*values: Real) -> tuple[Tensor, ...]:
    """Tensors of one shape. Numbers take the dtype of the first tensor, or else the default one."""
    if not all(isinstance(value, Tensor | Number) for value in values):
        raise ValueError(f"expected numbers and tensors, not {[type(value).__name__ for value in values]}")
    dtype = next((value.dtype for value in values if isinstance(value, Tensor)), atenshim.get_default_dtype())
    tensors = (v.to_dense() if isinstance(v, Tensor) else atenshim.tensor(v, dtype=dtype) for v in values)
    return tuple(atenshim.broadcast_tensors(*tensors))


def _standard_normal(shape: Shape, dtype: ScalarType, device: DeviceLike) -> Tensor:
    return atenshim.randn(shape, dtype=dtype, device=device)


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    return value.sum(tuple(range(-dim, 0))) if dim else value


def clamp_probs(probs: Tensor) -> Tensor:
    """Probabilities kept far enough from 0 and 1 for their logarithms to be finite."""
    eps = atenshim.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """From log-odds if `is_binary`, and else from unnormalised log-probabilities along the last dim."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """The inverse of `logits_to_probs`."""
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


def _undefined(doc: str) -> Any:
    """A method that raises until a subclass defines it."""

    def method(self: object, *_args: Any, **_kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define this quantity")

    method.__doc__ = doc
    return method
