"""Scaled dot-product attention."""

from __future__ import annotations

from math import inf

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_implicit_dense
from atenshim.nn.functional._dropout import dropout


def _shared_by_groups(heads: Tensor, query: Tensor) -> Tensor:
    if query.size(-3) % heads.size(-3):
        raise RuntimeError(
            f"the query has {query.size(-3)} heads, which is no multiple of the {heads.size(-3)} that key and "
            "value have"
        )
    return heads.repeat_interleave(query.size(-3) // heads.size(-3), -3)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """A bool mask says which keys a query may see, and any other is added to the scores. Seeing none gives zeros."""
    dtype, operands = query.dtype, (query, key, value)
    if any(operand.dtype is not dtype or operand.ndim < 2 for operand in operands):
        found = ", ".join(f"{operand.dtype} {list(operand.shape)}" for operand in operands)
        raise RuntimeError(f"query, key and value need one dtype and at least 2 dims, but are {found}")
    if any(operand._sparse is not None for operand in operands):
        check_implicit_dense((*query.shape[:-1], key.size(-2)), "the scores", "sparse.attention scores a pattern alone")
    if is_causal:
        if attn_mask is not None:
            raise RuntimeError("is_causal=True sets the mask, so attn_mask cannot be given too")
        attn_mask = atenshim.arange(query.size(-2)).unsqueeze(1) >= atenshim.arange(key.size(-2))
    query, key, value = (operand.to(dtype.opmath) for operand in operands)
    if enable_gqa:
        key, value = _shared_by_groups(key, query), _shared_by_groups(value, query)
    scores = (query @ key.mT).to_dense() * (max(query.size(-1), 1) ** -0.5 if scale is None else scale)
    if attn_mask is None:
        weights = scores.softmax(-1)
    else:
        is_bool = attn_mask.dtype is ScalarType.Bool
        scores = scores.where(attn_mask.to_dense(), -inf) if is_bool else scores + attn_mask.to(scores.dtype)
        is_blind = (scores == -inf).all(-1, True)
        weights = scores.masked_fill(is_blind, 0).softmax(-1).masked_fill(is_blind, 0)
    return (dropout(weights, dropout_p) @ value).to(dtype)
