"""Losses that want some scores or distances to beat others by a margin."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._ops.nn.distances import pairwise_distance
from atenshim._ops.nn.losses import reduced
from atenshim.nn.functional._reduction import reduction_code, reduction_name


def _require_same_rank(**tensors: Tensor) -> None:
    if len({tensor.ndim for tensor in tensors.values()}) > 1:
        sizes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in tensors.items())
        raise RuntimeError(f"the operands need as many dims as each other, and their sizes are {sizes}")


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin - y * (x1 - x2)), where y is 1 if x1 should be larger and -1 if x2 should."""
    _require_same_rank(input1=input1, input2=input2, target=target)
    losses = (target * (input2 - input1) + float(margin)).clamp_min(0)
    return reduced(losses, reduction_code(reduction, size_average, reduce))


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The distance x where the target is 1, and max(0, margin - x) where it is -1."""
    rounded_margin = atenshim.full((), margin, dtype=atenshim.result_type(input, 1.0))
    losses = (rounded_margin - input).clamp_min(0).where(target != 1, 0) + input.where(target != -1, 0)
    return reduced(losses, reduction_code(reduction, size_average, reduce))


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 - cos for pairs whose target is 1, and max(0, cos - margin) for those with -1."""
    if target.ndim > 1:
        raise RuntimeError(f"the target is one label or a vector of them, and this one has size {list(target.shape)}")
    _require_same_rank(input1=input1, input2=input2, target_as_column=target.unsqueeze(-1))
    squares1, squares2 = ((vectors * vectors).sum(-1) + 1e-12 for vectors in (input1, input2))
    cosines = (input1 * input2).sum(-1) / (squares1 * squares2).sqrt()
    losses = (1 - cosines).where(target == 1, 0) + (cosines - margin).clamp_min(0).where(target == -1, 0)
    return reduced(losses, reduction_code(reduction, size_average, reduce))


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_loss` under a distance function of your own."""
    if margin <= 0:
        raise ValueError(f"the margin has to be positive, and is {margin}")
    _require_same_rank(anchor=anchor, positive=positive, negative=negative)
    distance = distance_function or pairwise_distance
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    return reduced((margin + near - far).clamp_min(0), reduction_code(reduction))


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, d(anchor, positive) - d(anchor, negative) + margin), where d is a p-norm distance."""
    distance, name = partial(pairwise_distance, p=p, eps=eps), reduction_name(reduction, size_average, reduce)
    return triplet_margin_with_distance_loss(
        anchor, positive, negative, distance_function=distance, margin=margin, swap=swap, reduction=name
    )
