"""Strided tensors whose data is computed when it is first read."""

from __future__ import annotations

from typing import Protocol

from atenshim._core.base import TensorBase
from atenshim._core.size import trusted_size
from atenshim._core.storage import Placeholder
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.device import CPU


class Recipe(Protocol):
    """It owns what it reads, so that no later write can change what it builds."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def built(self) -> Array:
        """A new contiguous array."""


class Deferred(Placeholder):
    """A tensor's aliases share this, so that they all come to hold one array."""

    layout, device = Layout.Strided, CPU
    array: Array

    def __init__(self, recipe: Recipe, dtype: ScalarType) -> None:
        self.recipe: Recipe | None = recipe  # None once it is built, and so may have been written to
        self.shape, self.dtype = trusted_size(recipe.shape), dtype

    def bring_back(self, tensor: TensorBase) -> None:
        if (recipe := self.recipe) is not None:
            vars(self).setdefault("array", recipe.built())  # atomic, so that racing threads get the same array
            self.recipe = None
        tensor._hold(self.array)


def defer(recipe: Recipe, dtype: ScalarType) -> Tensor:
    tensor = object.__new__(Tensor)
    tensor._placeholder = Deferred(recipe, dtype)
    return tensor
