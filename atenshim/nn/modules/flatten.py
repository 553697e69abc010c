"""Layers that reshape."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.nn.modules._functional import calls
from atenshim.nn.modules.module import Module


@calls(Tensor.flatten)
class Flatten(Module):
    """A layer that merges a run of dims into one: by default, all but the first."""

    start_dim: int = 1
    end_dim: int = -1


@calls(lambda input, dim, unflattened_size: input.unflatten(dim, unflattened_size))
class Unflatten(Module):
    """A layer that splits one dim into several."""

    dim: int
    unflattened_size: Shape
