"""Ops that pick elements along a dim find positions alone. Gathering gives them their values and their gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._primitives.checks import check_category


class ValuesIndices(NamedTuple):
    values: Tensor
    indices: Tensor


def check_not_empty(name: str, input: Tensor, dim: int) -> None:
    if input.ndim and not input._shape[wrap_dim(dim, input.ndim)]:
        raise IndexError(f"{name}() has nothing to pick from, since dim {dim} is empty")


def positions(name: str, input: Tensor, dim: int, find: Callable[[Array], Array]) -> Tensor:
    """Indices along `dim`. `find` takes the input's array with that dim last, and gives indices likewise."""
    check_category(name, input.dtype, "bif")
    dim, array = wrap_dim(dim, input.ndim), upcast_halves(input._array)
    if not array.ndim:
        return wrap(np.zeros((), np.int64))
    return wrap(np.ascontiguousarray(find(array.swapaxes(dim, -1)).swapaxes(dim, -1), np.int64))


def picked(input: Tensor, dim: int, indices: Tensor, keepdim: bool = True) -> ValuesIndices:
    values = input.gather(dim, indices)
    return ValuesIndices(values, indices) if keepdim else ValuesIndices(values.squeeze(dim), indices.squeeze(dim))
