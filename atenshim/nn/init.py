"""torch.nn.init: filling parameters in place, with the draws that torch makes."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING

import atenshim
from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim._missing import missing_name
from atenshim._primitives.generator import Generator

_CONVOLUTIONS = [f"conv{kind}{dims}d" for kind in ("", "_transpose") for dims in (1, 2, 3)]
_GAINS = {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4} | dict.fromkeys(["linear", "sigmoid", *_CONVOLUTIONS], 1)
_RARELY_INSIDE = 0.3  # the share of normal draws within bounds, up to which `trunc_normal_` proposes uniform ones


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on initial weights that makes up for how an activation shrinks its input."""
    if nonlinearity in _GAINS:
        return _GAINS[nonlinearity]
    if nonlinearity != "leaky_relu":
        raise ValueError(f"Unsupported nonlinearity {nonlinearity}")
    if isinstance(param, bool) or not isinstance(param, int | float | None):
        raise ValueError(f"negative_slope {param} not a valid number")
    return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    if tensor.ndim < 2:
        raise ValueError(f"Fan in and fan out need at least 2 dimensions, but the size is {list(tensor.shape)}")
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"Mode {mode} not supported, please use fan_in or fan_out")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def _require_matrix(tensor: Tensor) -> None:
    if tensor.ndim != 2:
        raise ValueError(f"this initialiser fills a matrix, not a tensor of size {list(tensor.shape)}")


@no_grad()
def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Overwrite the tensor with draws that are uniform between `a` and `b`."""
    return tensor.uniform_(a, b, generator=generator)


@no_grad()
def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Overwrite the tensor with normal draws."""
    return tensor.normal_(mean, std, generator=generator)


@no_grad()
def constant_(tensor: Tensor, val: float) -> Tensor:
    """Set every element to `val`."""
    return tensor.fill_(val)


def ones_(tensor: Tensor) -> Tensor:
    """Set every element to 1."""
    return constant_(tensor, 1)


@no_grad()
def zeros_(tensor: Tensor) -> Tensor:
    """Set every element to 0."""
    return tensor.zero_()


@no_grad()
def eye_(tensor: Tensor) -> Tensor:
    """Overwrite a matrix with ones on its diagonal and zeros elsewhere."""
    _require_matrix(tensor)
    return tensor.copy_(atenshim.eye(*tensor.shape, dtype=tensor.dtype))


def _with_std(tensor: Tensor, std: float, generator: Generator | None, *, uniform: bool) -> Tensor:
    bound = math.sqrt(3) * std
    return uniform_(tensor, -bound, bound, generator) if uniform else normal_(tensor, 0.0, std, generator)


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Overwrite with uniform draws of variance 2 * gain**2 / (fan_in + fan_out)."""
    return _with_std(tensor, _xavier_std(tensor, gain), generator, uniform=True)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Overwrite with normal draws of variance 2 * gain**2 / (fan_in + fan_out)."""
    return _with_std(tensor, _xavier_std(tensor, gain), generator, uniform=False)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode) or 1)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Overwrite with uniform draws of variance gain**2 / fan, where `nonlinearity` sets the gain."""
    return _with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator, uniform=True)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Overwrite with normal draws of variance gain**2 / fan, where `nonlinearity` sets the gain."""
    return _with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator, uniform=False)


@no_grad()
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normal numbers within [a, b], by rejection: each round proposes a whole tensor, and fills the cells left."""
    if not a <= b or not std > 0:
        raise ValueError(f"trunc_normal_ needs a <= b and std > 0, but got a={a}, b={b} and std={std}")
    if tensor.is_meta:
        return tensor
    if not a - 2 * std <= mean <= b + 2 * std:
        warnings.warn(
            f"[{a}, {b}] lies over two standard deviations from the mean {mean}, so the draws may be inexact",
            stacklevel=3,
        )
    below, above, nearest = ((point - mean) / std for point in (a, b, min(max(mean, a), b)))
    inside = (math.erf(above / math.sqrt(2)) - math.erf(below / math.sqrt(2))) / 2
    proposal, is_open = atenshim.empty_like(tensor), atenshim.ones(tensor.shape, dtype=atenshim.bool)
    while is_open.any():
        if inside > _RARELY_INSIDE:
            tensor.copy_(proposal.normal_(mean, std, generator=generator).where(is_open, tensor))
            is_open = (tensor < a) | (tensor > b)
        else:
            tensor.copy_(proposal.uniform_(a, b, generator=generator).where(is_open, tensor))
            log_acceptance = (nearest**2 - ((tensor - mean) / std) ** 2) / 2
            is_open &= proposal.uniform_(generator=generator).log() > log_acceptance
    return tensor


@no_grad()
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Orthonormal rows or columns, whichever are fewer, with the dims after the first flattened."""
    if tensor.ndim < 2:
        raise ValueError(f"this initialiser needs two or more dims, and the size is {list(tensor.shape)}")
    if not tensor.numel() or tensor.is_meta:
        return tensor
    draws = tensor.new_empty(len(tensor), tensor.shape[1:].numel()).normal_(generator=generator)
    is_wide = draws.size(0) < draws.size(1)
    q, r = atenshim.qr(draws.T if is_wide else draws)
    basis = q * r.diagonal().sign() * gain  # the signs make it uniformly distributed
    return tensor.copy_((basis.T if is_wide else basis).reshape(tensor.shape))


@no_grad()
def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Normal numbers, with the share `sparsity` of each column set to zero."""
    _require_matrix(tensor)
    rows, zeros = len(tensor), math.ceil(sparsity * len(tensor))
    for column in tensor.normal_(0, std, generator=generator).T:
        column[atenshim.randperm(rows, generator=generator)[:zeros]] = 0
    return tensor


@no_grad()
def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """A convolution's weight that passes on as many input channels unchanged as each group has room for."""
    if tensor.ndim not in (3, 4, 5) or len(tensor) % groups:
        raise ValueError(f"dirac_ needs 3 to 5 dims, the first a multiple of {groups}, not size {list(tensor.shape)}")
    centre = tensor.zero_()[:, :, *(size // 2 for size in tensor.shape[2:])]
    centre.copy_(atenshim.eye(len(tensor) // groups, tensor.size(1)).repeat(groups, 1))
    return tensor


# Private to torch, but libraries call them.
_no_grad_uniform_, _no_grad_normal_, _no_grad_fill_, _no_grad_zero_ = uniform_, normal_, constant_, zeros_
_no_grad_trunc_normal_ = trunc_normal_

# The spellings of older programs.
uniform, normal, constant, eye, orthogonal, sparse = uniform_, normal_, constant_, eye_, orthogonal_, sparse_
xavier_uniform, xavier_normal = xavier_uniform_, xavier_normal_
kaiming_uniform, kaiming_normal = kaiming_uniform_, kaiming_normal_

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise missing_name("torch.nn.init", name)
