"""Activations: torch's `inplace` flag over the ops, and the softmax family."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import atenshim
from atenshim._core.registry import declaration_of
from atenshim._core.tensor import Tensor
from atenshim._ops.nn import activations as ops
from atenshim._primitives.densifying import dense_result
from atenshim.c10 import ScalarType


def in_place(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    form = declaration_of(op).call_in_place
    assert form is not None
    return form


def run(op: Callable[..., Tensor], inplace: bool, *args: Any) -> Tensor:
    return in_place(op)(*args) if inplace else op(*args)


relu_, selu_, elu_, celu_ = in_place(ops.relu), in_place(ops.selu), in_place(ops.elu), in_place(ops.celu)
leaky_relu_, hardtanh_, threshold_ = in_place(ops.leaky_relu), in_place(ops.hardtanh), in_place(ops.threshold)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """max(x, 0) for each element."""
    return run(ops.relu, inplace, input)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Each element held between 0 and 6."""
    return run(ops.relu6, inplace, input)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """`elu` with the fixed slope and scale that keep activations near mean 0 and variance 1."""
    return run(ops.selu, inplace, input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x * sigmoid(x) for each element."""
    return run(ops.silu, inplace, input)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * tanh(softplus(x)) for each element."""
    return run(ops.mish, inplace, input)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """x / 6 + 1 / 2 for each element, held between 0 and 1."""
    return run(ops.hardsigmoid, inplace, input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * hardsigmoid(x) for each element."""
    return run(ops.hardswish, inplace, input)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    return run(ops.elu, inplace, input, alpha)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""
    return run(ops.celu, inplace, input, alpha)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """x where it is positive, and negative_slope * x elsewhere."""
    return run(ops.leaky_relu, inplace, input, negative_slope)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """x where it is above `threshold`, and `value` elsewhere."""
    return run(ops.threshold, inplace, input, threshold, value)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """Each element held between `min_val` and `max_val`."""
    if min_val > max_val:
        raise ValueError(f"hardtanh(): min_val {min_val} lies above max_val {max_val}")
    return run(ops.hardtanh, inplace, input, min_val, max_val)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half of `dim`, times the sigmoid of its second half."""
    if not input.ndim or input.size(dim) % 2:
        raise RuntimeError(f"glu(): dim {dim} must have an even size, but the input has size {list(input.shape)}")
    half = input.size(dim) // 2
    return input.narrow(dim, 0, half) * input.narrow(dim, half, half).sigmoid()


def _chosen_dim(input: Tensor, dim: int | None, stacklevel: int) -> int:
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
        warnings.warn(f"An implicit softmax dimension is deprecated; pass dim={dim}.", stacklevel=stacklevel)
    return dim


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: ScalarType | None = None) -> Tensor:
    """exp(x), scaled to sum to 1 along `dim`. Absent cells of a sparse input count as zeros."""
    return input.softmax(_chosen_dim(input, dim, _stacklevel), dtype)


def softmin(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: ScalarType | None = None) -> Tensor:
    """The softmax of -x, in which the smallest element weighs most."""
    return (-input).softmax(_chosen_dim(input, dim, _stacklevel), dtype)


def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: ScalarType | None = None) -> Tensor:
    """The logarithm of the softmax along `dim`, computed without overflow."""
    return input.log_softmax(_chosen_dim(input, dim, _stacklevel), dtype)


def gumbel_softmax(logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1) -> Tensor:
    """A soft sample, or with `hard` a one-hot one that has the soft one's gradient."""
    if eps != 1e-10:
        warnings.warn("gumbel_softmax() does not use its deprecated eps", stacklevel=2)
    logits = dense_result(logits, "the logits of gumbel_softmax()")
    noise = atenshim.empty(logits.shape, dtype=logits.dtype).exponential_().log()
    soft = ((logits - noise) / tau).softmax(dim)
    if not hard:
        return soft
    return soft.new_zeros(soft.shape).scatter_(dim, soft.argmax(dim, True), 1.0) - soft.detach() + soft
