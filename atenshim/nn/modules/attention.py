"""Attention with several heads."""

from __future__ import annotations

from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn import init
from atenshim.nn.modules.linear import NonDynamicallyQuantizableLinear
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import empty_parameter


class MultiheadAttention(Module):
    """Projects queries, keys and values into `num_heads` heads, attends in each, and projects the joined results."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        super().__init__()
        if min(embed_dim, num_heads) < 1:
            raise ValueError(f"embed_dim and num_heads must be positive, but are {embed_dim} and {num_heads}")
        if embed_dim % num_heads:
            raise AssertionError(
                f"{num_heads} heads cannot share an embed_dim of {embed_dim}, which is not divisible by that"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if size is None else size for size in (kdim, vdim))
        self.dropout, self.batch_first, self.add_zero_attn = dropout, batch_first, add_zero_attn
        self._qkv_same_embed_dim = joined = self.kdim == self.vdim == embed_dim
        for name, is_wanted, shape in (
            ("in_proj_weight", joined, (3 * embed_dim, embed_dim)),
            ("q_proj_weight", not joined, (embed_dim, embed_dim)),
            ("k_proj_weight", not joined, (embed_dim, self.kdim)),
            ("v_proj_weight", not joined, (embed_dim, self.vdim)),
            ("in_proj_bias", bias, (3 * embed_dim,)),
            ("bias_k", add_bias_kv, (1, 1, embed_dim)),
            ("bias_v", add_bias_kv, (1, 1, embed_dim)),
        ):
            self.register_parameter(name, empty_parameter(shape, device, dtype) if is_wanted else None)
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for fill, parameters in (
            (init.xavier_uniform_, (self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)),
            (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (init.xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for parameter in parameters:
                if parameter is not None:
                    fill(parameter)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output and the attention weights. True in a bool mask hides a key; a float mask is added to scores."""
        if is_batch_first := self.batch_first and query.ndim == 3:
            query, key, value = (operand.transpose(0, 1) for operand in (query, key, value))
        output, weights = F.multi_head_attention_forward(
            *(query, key, value, self.embed_dim, self.num_heads, self.in_proj_weight, self.in_proj_bias),
            *(self.bias_k, self.bias_v, self.add_zero_attn, self.dropout, self.out_proj.weight, self.out_proj.bias),
            training=self.training,
            key_padding_mask=key_padding_mask,
            need_weights=need_weights,
            attn_mask=attn_mask,
            use_separate_proj_weight=not self._qkv_same_embed_dim,
            q_proj_weight=self.q_proj_weight,
            k_proj_weight=self.k_proj_weight,
            v_proj_weight=self.v_proj_weight,
            average_attn_weights=average_attn_weights,
            is_causal=is_causal,
        )
        return output.transpose(0, 1) if is_batch_first else output, weights
