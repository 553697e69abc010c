"""The norms whose arguments differ from their ATen op's, and `normalize`."""

from __future__ import annotations

from math import prod

from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims
from atenshim._ops.nn import normalization as ops
from atenshim._ops.pointwise.arithmetic import div
from atenshim._primitives.per_line import divided_by_norms


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel: by the batch's statistics in training, and otherwise by the running ones."""
    if training and len(input) * prod(input.shape[2:]) == 1:
        raise ValueError(
            f"Expected more than 1 value for each channel to train on, and the input has size {input.shape}"
        )
    if eps < 0 or (training and not eps):
        raise ValueError(f"batch_norm eps must be positive, but got {eps}")
    return ops.batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel of each sample separately."""
    if use_input_stats and prod(input.shape[2:]) == 1:
        raise ValueError(f"instance statistics take two or more positions, and the input has size {input.shape}")
    return ops.instance_norm(input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps)


def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12, out: Tensor | None = None) -> Tensor:
    """Divide by the p-norm along `dim`. A sparse input stays sparse."""
    if out is not None:
        return div(input, input.norm(p, dim, True).to_dense().clamp_min(eps), out=out)
    return divided_by_norms(input, input.norm(p, dim, True), lambda norms: norms.clamp_min(eps))
