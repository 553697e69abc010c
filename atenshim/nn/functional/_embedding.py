"""Embedding lookups, with the index first."""

from __future__ import annotations

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._ops.nn import embedding as ops
from atenshim._ops.nn.embedding_bag import reduce_bags


def padding_row(padding_idx: int, rows: int) -> int:
    if not -rows <= padding_idx < rows:
        raise AssertionError(f"padding_idx {padding_idx} must be within num_embeddings, {rows}")
    return padding_idx % rows


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """With `sparse`, the weight's gradient is an uncoalesced COO tensor with one row for each index."""
    padding = -1 if padding_idx is None else padding_row(padding_idx, len(weight))
    if max_norm is not None:
        ops.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return ops.embedding(weight, input, padding, scale_grad_by_freq, sparse)


def _check_bag_mode(mode: str, is_weighted: bool, has_gradient_options: bool) -> None:
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"embedding_bag() reduces by max, mean or sum, and has no mode {mode!r}")
    if mode == "max" and has_gradient_options:
        raise ValueError("max mode supports neither sparse gradients nor scale_grad_by_freq")
    if is_weighted and mode != "sum":
        raise NotImplementedError(f"embedding_bag(): per_sample_weights needs mode='sum', not {mode!r}")


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The bags are the rows of a 2-D input, or the runs of a 1-D one that start at `offsets`."""
    if weight.ndim != 2:
        raise ValueError(f"an embedding's weight is a matrix, and this one has size {list(weight.shape)}")
    if per_sample_weights is not None and per_sample_weights.shape != input.shape:
        raise ValueError(f"per_sample_weights has size {list(per_sample_weights.shape)}, not {list(input.shape)}")
    if input.ndim == 2 and offsets is None:
        offsets, include_last_offset = atenshim.arange(len(input)) * input.size(1), False
    elif input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ValueError(
            "embedding_bag takes a 2-D input without offsets or a 1-D one with 1-D offsets, but got sizes "
            f"{list(input.shape)} and {None if offsets is None else list(offsets.shape)}"
        )
    _check_bag_mode(mode, per_sample_weights is not None, sparse or scale_grad_by_freq)
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise RuntimeError(f"padding_idx {padding_idx} is not one of the embedding's {len(weight)} rows")
    if max_norm is not None:
        ops.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return reduce_bags(
        weight,
        input,
        offsets,
        mode,
        None if per_sample_weights is None else per_sample_weights.reshape(-1),
        include_last_offset=include_last_offset,
        padding_idx=-1 if padding_idx is None else padding_idx % len(weight),
        by_frequency=scale_grad_by_freq,
        sparse=sparse,
    )
