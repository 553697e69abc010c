"""Attention with several heads, and the projections around it."""

from __future__ import annotations

from math import inf

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._ops.nn.linear import linear
from atenshim.c10 import ScalarType
from atenshim.nn.functional._attention import scaled_dot_product_attention
from atenshim.nn.functional._dropout import dropout


def _additive(name: str, mask: Tensor, dtype: ScalarType, *shapes: tuple[int, ...]) -> Tensor:
    """What a mask adds to the scores. In a bool one, True hides a key."""
    if mask._shape not in shapes:
        expected = " or ".join(str(list(shape)) for shape in shapes)
        error = AssertionError if name == "key_padding_mask" else RuntimeError
        raise error(f"{name} must have size {expected}, but has {list(mask.shape)}")
    if mask.dtype is ScalarType.Bool:
        return atenshim.zeros(mask.shape, dtype=dtype).masked_fill(mask.to_dense(), -inf)
    if not mask.is_floating_point():
        raise AssertionError(f"{name} must be bool or floating point, not {mask.dtype}")
    return mask.to_dense()


def _joint_mask(
    query: Tensor, keys: int, heads: int, attn_mask: Tensor | None, padding: Tensor | None
) -> Tensor | None:
    """Both masks as one, which broadcasts to (batch, heads, queries, keys)."""
    queries, batch, joint = len(query), query.shape[1:-1], None
    if attn_mask is not None:
        joint = _additive("attn_mask", attn_mask, query.dtype, (queries, keys), (batch.numel() * heads, queries, keys))
        joint = joint.unflatten(0, (batch.numel(), heads)) if joint.ndim == 3 else joint
    if padding is not None:
        padding = _additive("key_padding_mask", padding, query.dtype, (*batch, keys)).reshape(batch.numel(), 1, 1, keys)
        joint = padding if joint is None else joint + padding
    return joint


def _check_sizes(query: Tensor, key: Tensor, value: Tensor, width: int, heads: int) -> None:
    sizes = ", ".join(str(list(operand.shape)) for operand in (query, key, value))
    if query.ndim not in (2, 3) or key.ndim != query.ndim or key.shape[:-1] != value.shape[:-1]:
        raise AssertionError(f"query, key and value must all be 2-D or 3-D, with a value for each key, but are {sizes}")
    if query.size(-1) != width or width % heads:
        raise AssertionError(f"expected {width} features to split among {heads} heads, but the sizes are {sizes}")
    if query.shape[1:-1] != key.shape[1:-1]:
        raise RuntimeError(f"query, key and value must have one batch size, but are {sizes}")


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """What `nn.MultiheadAttention` computes, on operands of size (length, [batch], features)."""
    _check_sizes(query, key, value, embed_dim_to_check, num_heads)
    if is_causal and attn_mask is None:
        raise RuntimeError("is_causal only says that attn_mask is causal, so attn_mask must be given too")
    batch, head_size = query.shape[1:-1].numel(), embed_dim_to_check // num_heads
    q_weight, k_weight, v_weight = q_proj_weight, k_proj_weight, v_proj_weight
    if not use_separate_proj_weight and in_proj_weight is not None:
        q_weight, k_weight, v_weight = in_proj_weight.chunk(3)
    q_bias, k_bias, v_bias = [None] * 3 if in_proj_bias is None else in_proj_bias.chunk(3)

    def heads(
        rows: Tensor, weight: Tensor | None, bias: Tensor | None, last: Tensor | None, static: Tensor | None
    ) -> Tensor:
        """The projected rows and the learnt `last` one, as (batch, heads, length, features)."""
        if weight is None or (static is not None and last is not None):
            raise AssertionError("each operand needs a projection weight, and a static key or value takes no bias")
        if static is not None:
            return static.unflatten(0, (batch, num_heads))
        rows = linear(rows, weight, bias).reshape(len(rows), batch, embed_dim_to_check)
        rows = rows if last is None else atenshim.cat([rows, last.expand(1, batch, -1)])
        return rows.unflatten(2, (num_heads, head_size)).permute(1, 2, 0, 3)

    q = heads(query, q_weight, q_bias, None, None)
    k, v = heads(key, k_weight, k_bias, bias_k, static_k), heads(value, v_weight, v_bias, bias_v, static_v)
    mask = _joint_mask(query, k.size(2) - (bias_k is not None), num_heads, attn_mask, key_padding_mask)
    if add_zero_attn:
        k, v = (atenshim.constant_pad_nd(rows, (0, 0, 0, 1)) for rows in (k, v))
    if mask is not None:
        mask = atenshim.constant_pad_nd(mask, (0, k.size(2) - mask.size(-1)))  # the added keys are never hidden
    weights, dropout_p = None, dropout_p if training else 0.0
    if need_weights:
        scores = (q * head_size**-0.5).to(q.dtype.opmath) @ k.mT.to(q.dtype.opmath)  # halves round once, after the mask
        weights = dropout((scores if mask is None else scores + mask).to(q.dtype).softmax(-1), dropout_p)
        mixed = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
        weights = weights.squeeze(0) if query.ndim == 2 else weights
    else:
        mixed = scaled_dot_product_attention(q, k, v, mask, dropout_p)
    return linear(mixed.permute(2, 0, 1, 3).reshape(query.shape), out_proj_weight, out_proj_bias), weights
