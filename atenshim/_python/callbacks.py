"""Filling a tensor by calling a Python function on each element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor


def _fill(name: str, target: Tensor, others: tuple[Tensor, ...], function: Callable[..., Any]) -> Tensor:
    if any(operand.requires_grad for operand in (target, *others)):
        raise RuntimeError(f"Can't call {name}() on a tensor that requires grad. Use detach() first.")
    columns = [operand.expand_as(target).reshape(-1).tolist() for operand in (target, *others)]
    return target.copy_(target.new_tensor(list(map(function, *columns))).view(target.shape))


@attach
def apply_(self: Tensor, callable: Callable[..., Any]) -> Tensor:
    """Replace each element x with `callable(x)`, in a Python loop that autograd does not record."""
    return _fill("apply_", self, (), callable)


@attach
def map_(self: Tensor, other: Tensor, callable: Callable[..., Any]) -> Tensor:
    """Replace each element x with `callable(x, y)`, where y is the matching element of `other`."""
    return _fill("map_", self, (other,), callable)
