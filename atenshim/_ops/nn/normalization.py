"""Batch, instance, layer, group and RMS norm: standardise over some dims, then scale and shift."""

from __future__ import annotations

from math import prod

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.derivative import primitive
from atenshim._core.grad_mode import call_recording
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._kernels.maps import map_arrays
from atenshim._kernels.reductions import reduce
from atenshim._primitives.densifying import dense_result
from atenshim.c10 import ScalarType


def _standardize_gradient(
    g: tuple[Tensor | None, Tensor | None], out: tuple[Tensor, ...], dims: tuple[int, ...]
) -> Tensor:
    (scores, inverse_std, *_), (g_scores, g_inverse_std) = out, g
    if g_scores is None:
        g_scores = scores.new_zeros(scores.shape)
    along_scores = (g_scores * scores).mean(dims, True)
    if g_inverse_std is not None:
        along_scores = along_scores + g_inverse_std * inverse_std / prod(scores.shape[dim] for dim in dims)
    return (g_scores - g_scores.mean(dims, True) - scores * along_scores) * inverse_std


@primitive(outputs=2, input=_standardize_gradient)
def _standardize(input: Tensor, dims: tuple[int, ...], eps: float) -> tuple[Array, ...]:
    """The z-scores, 1 / std (an output so that the rule can be differentiated), the mean and the variance."""
    array = input._array
    count = prod(array.shape[dim] for dim in dims)

    def average(values: Array) -> Array:
        return np.asarray(reduce(np.add, values, tuple(sorted(dims)), array.dtype, keepdims=True) / count)

    mean = average(array)
    scores = map_arrays(np.subtract, (array, mean), array.dtype)
    variance = average(map_arrays(np.square, (scores,), array.dtype))
    inverse_std = np.asarray(1 / np.sqrt(variance + float(eps)))
    map_arrays(np.multiply, (scores, inverse_std), array.dtype, out=scores)
    return scores, inverse_std, mean, variance


def _widened(name: str, input: Tensor, shape: tuple[int, ...], **companions: Tensor | None) -> Tensor:
    """`input` in the dtype to compute in, once its companions are known to be of `shape` and of a fitting dtype."""
    if not input.is_floating_point():
        raise NotImplementedError(f"\"{name}\" not implemented for '{input.dtype.name}'")
    for argument, tensor in companions.items():
        if tensor is not None and (tensor._shape != shape or tensor.dtype not in (input.dtype, input.dtype.opmath)):
            raise RuntimeError(
                f"{name}(): expected {argument} of size {list(shape)} and dtype {input.dtype}, "
                f"but got {list(tensor.shape)} and {tensor.dtype}"
            )
    return dense_result(input, "the input of this normalisation").to(input.dtype.opmath)


def _affine(scores: Tensor, weight: Tensor | None, bias: Tensor | None, dtype: ScalarType) -> Tensor:
    if weight is None and bias is None:
        return scores.to(dtype, copy=scores.requires_grad)  # backward needs them as they are now
    scaled = scores if weight is None else scores * weight
    return (scaled if bias is None else scaled + bias).to(dtype)


def _channels(name: str, input: Tensor) -> int:
    if input.ndim < 2:
        raise RuntimeError(f"{name}(): expected an input of size (N, C, ...), but got {list(input.shape)}")
    return input._shape[1]


def _along_channels(vector: Tensor | None, ndim: int) -> Tensor | None:
    return vector if vector is None or ndim == 2 else vector.reshape(len(vector), *[1] * (ndim - 2))


def _channel_norm(
    name: str,
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running: tuple[Tensor | None, Tensor | None],
    dims: tuple[int, ...] | None,
    momentum: float,
    eps: float,
) -> Tensor:
    """Standardise over `dims` and update the running mean and variance, or with no dims use those."""
    shape, ndim = (_channels(name, input),), input.ndim
    wide = _widened(name, input, shape, weight=weight, bias=bias, running_mean=running[0], running_var=running[1])
    mean, variance = (_along_channels(statistic, ndim) for statistic in running)
    if dims is None:
        if mean is None or variance is None:
            raise RuntimeError(
                f"{name}() normalises by running_mean and running_var when it is not training, so it needs both"
            )
        scores = (wide - mean) * (variance.to(wide.dtype) + eps).rsqrt()
    elif (mean is None) != (variance is None):
        raise ValueError(f"{name}(): give both running_mean and running_var, or neither")
    else:
        scores, _, batch_mean, batch_variance = _standardize(wide, dims, eps)
        if mean is not None and variance is not None and input.numel():
            count = prod(input._shape[dim] for dim in dims)

            def update() -> None:
                mean.mul_(1 - momentum).add_(batch_mean.mean(0), alpha=momentum)
                variance.mul_(1 - momentum).add_(batch_variance.mean(0) * count / (count - 1), alpha=momentum)

            call_recording(False, update)
    return _affine(scores, _along_channels(weight, ndim), _along_channels(bias, ndim), input.dtype)


@function(overloads="default")
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool = False,  # noqa: ARG001 - a permission, which no CPU call uses
) -> Tensor:
    """Standardise each channel over the batch, then scale and shift it.

    Training uses the batch's statistics and updates the running ones. Evaluation uses the running ones.
    """
    if input._shape == (0,):
        return input.clone()
    dims = (0, *range(2, input.ndim)) if training else None
    return _channel_norm("batch_norm", input, weight, bias, (running_mean, running_var), dims, momentum, eps)


@function(overloads="default")
def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool = False,  # noqa: ARG001 - see batch_norm
) -> Tensor:
    """Standardise each channel of each sample by itself, then scale and shift it."""
    dims = tuple(range(2, input.ndim)) if use_input_stats else None
    return _channel_norm("instance_norm", input, weight, bias, (running_mean, running_var), dims, momentum, eps)


@function(overloads="default")
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,  # noqa: ARG001 - see batch_norm
) -> Tensor:
    """Standardise each of a sample's `num_groups` groups of channels, then scale and shift each channel."""
    channels, ndim = _channels("group_norm", input), input.ndim
    if num_groups <= 0 or channels % num_groups:
        raise RuntimeError(f"group_norm(): cannot split {channels} channels into {num_groups} groups")
    wide = _widened("group_norm", input, (channels,), weight=weight, bias=bias)
    groups = wide.reshape(len(input), num_groups, prod(input._shape[1:]) // num_groups)
    scores = _standardize(groups, (2,), eps)[0].reshape(input._shape)
    return _affine(scores, _along_channels(weight, ndim), _along_channels(bias, ndim), input.dtype)


def _trailing_dims(input: Tensor, shape: tuple[int, ...]) -> tuple[int, ...]:
    if not shape or input._shape[-len(shape) :] != shape:
        raise RuntimeError(
            f"normalized_shape={list(shape)} must be one or more last sizes of the input, which has {list(input.shape)}"
        )
    return tuple(range(input.ndim - len(shape), input.ndim))


@function(overloads="default")
def layer_norm(
    input: Tensor,
    normalized_shape: Shape,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,  # noqa: ARG001 - see batch_norm
) -> Tensor:
    """Standardise over the last dims, which have `normalized_shape`, then scale and shift."""
    shape = int_tuple([normalized_shape])
    wide = _widened("layer_norm", input, shape, weight=weight, bias=bias)
    return _affine(_standardize(wide, _trailing_dims(input, shape), eps)[0], weight, bias, input.dtype)


@function(overloads="default")
def rms_norm(input: Tensor, normalized_shape: Shape, weight: Tensor | None = None, eps: float | None = None) -> Tensor:
    """Divide by the root mean square over the last dims, which have `normalized_shape`, then scale."""
    shape = int_tuple([normalized_shape])
    if not input.dtype.is_inexact:
        raise NotImplementedError(f"\"rms_norm\" not implemented for '{input.dtype.name}'")
    if weight is not None and weight._shape != shape:
        raise RuntimeError(f"rms_norm(): expected weight of size {list(shape)}, but got {list(weight.shape)}")
    wide = input.to(input.dtype.opmath)
    mean_square = (wide * wide).mean(_trailing_dims(input, shape), True).to_dense()
    eps = float(np.finfo(wide.dtype.numpy).eps) if eps is None else eps
    return _affine(wide * (mean_square + eps).rsqrt(), weight, None, input.dtype)
