"""Parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

import atenshim
from atenshim._core.tensor import Tensor


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The parameters flattened and joined into one vector."""
    return atenshim.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make the parameters views of consecutive pieces of `vec`."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"expected a Tensor, but got {type(vec).__name__}")
    targets = list(parameters)
    sizes = [parameter.numel() for parameter in targets]
    for parameter, piece in zip(targets, vec.detach()[: sum(sizes)].split(sizes), strict=True):
        parameter.data = piece.view(parameter.shape)
