"""Softmax over the stored entries of each line. Absent cells take no part, as if they were -inf."""

from __future__ import annotations

import numpy as np

from atenshim._core.arguments import wrap_dim
from atenshim._core.derivative import primitive
from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.maps import map_arrays
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.segments import Segments
from atenshim._pattern.matching import lines
from atenshim._pattern.pattern import Pattern
from atenshim._primitives.entries import Entries, entries, storage_of, values_at
from atenshim._primitives.rows import spread_segments, sum_segments
from atenshim.c10 import ScalarType


def _gradient(g: Tensor, out: Tensor, segments: Segments, log: bool) -> Tensor:
    sums = spread_segments(sum_segments(g if log else g * out, segments), segments)
    return g - out.exp() * sums if log else out * (g - sums)


@primitive(values=_gradient)
def _segment_softmax(values: Tensor, segments: Segments, log: bool) -> Array:
    wide = upcast_halves(values._array)
    peaks, dtype = segments.spread(segments.extreme(wide, largest=True)), wide.dtype
    shifted = map_arrays(np.subtract, (wide, peaks), dtype, out=peaks)
    weights = map_arrays(np.exp, (shifted,), dtype, out=None if log else shifted)
    totals = segments.sum(weights)
    operands = (shifted, segments.spread(np.log(totals) if log else totals))
    return map_arrays(np.subtract if log else np.divide, operands, dtype, out=shifted).astype(
        values._array.dtype, copy=False
    )


def _lines_along(pattern: Pattern, dim: int) -> Segments:
    return lines(pattern, tuple(other for other in range(len(pattern.shape)) if other != dim)).segments


def stored_softmax(stored: Entries, dim: int, log: bool = False) -> Entries:
    """`stored` is free of duplicates."""
    pattern, values = stored
    if dim >= len(pattern.shape) and values.ndim > 1:
        along = dim - len(pattern.shape) + 1
        return Entries(pattern, values.log_softmax(along) if log else values.softmax(along))
    return Entries(pattern, _segment_softmax(values, _lines_along(pattern, dim), log))


def _softmax(input: Tensor, dim: int, dtype: ScalarType | bool | None, log: bool) -> Tensor:
    if dtype is True:
        raise RuntimeError("softmax with half_to_float is not supported on the CPU")
    source = input.to(dtype) if dtype else input
    if not source.is_floating_point():
        raise NotImplementedError(f"\"softmax\" not implemented for '{source.dtype.name}'")
    return (
        stored_softmax(entries(source).canonical(), wrap_dim(dim, input.ndim), log)
        .like(storage_of(input).pattern)
        .tensor()
    )


@function(overloads="default int")
def _sparse_softmax(input: Tensor, dim: int, dtype: ScalarType | bool | None = None) -> Tensor:
    """Softmax over the stored entries along `dim`.

    Absent cells count as -inf, not as zeros, and stay absent. The result has the input's layout, and the gradient
    covers its entries. A bool in the place of `dtype` is ATen's `half_to_float`.

    >>> torch.sparse.softmax(torch.tensor([[3.0, 0, 3], [0, 0, 0]]).to_sparse(), 1).to_dense().tolist()
    [[0.5, 0.0, 0.5], [0.0, 0.0, 0.0]]
    """
    return _softmax(input, dim, dtype, log=False)


@function(overloads="default int")
def _sparse_log_softmax(input: Tensor, dim: int, dtype: ScalarType | bool | None = None) -> Tensor:
    """The logarithm of `sparse.softmax` at each stored entry, computed without overflow.

    Absent cells take no part and stay absent. The result has the input's layout, and the gradient covers its entries.

    >>> torch.sparse.log_softmax(torch.tensor([[3.0, 0, 3]]).to_sparse_csr(), 1).values()
    tensor([-0.6931, -0.6931])
    """
    return _softmax(input, dim, dtype, log=True)


def _backward(grad_output: Tensor, output: Tensor, dim: int, input: Tensor, log: bool) -> Tensor:
    if not grad_output.shape == output.shape == input.shape:
        raise RuntimeError(f"the sizes must match, but are {[list(x.shape) for x in (grad_output, output, input)]}")
    (pattern, out), dim = entries(output).canonical(), wrap_dim(dim, output.ndim)
    g = values_at(grad_output, pattern)
    if dim < len(pattern.shape) or out.ndim == 1:
        return Entries(pattern, _gradient(g, out, _lines_along(pattern, dim), log)).tensor()
    along = dim - len(pattern.shape) + 1
    gradient = g - out.exp() * g.sum(along, True) if log else out * (g - (g * out).sum(along, True))
    return Entries(pattern, gradient).tensor()


@function
def _sparse_softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input: Tensor) -> Tensor:
    """The gradient of `sparse.softmax`, from its output."""
    return _backward(grad_output, output, dim, input, log=False)


@function
def _sparse_log_softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input: Tensor) -> Tensor:
    """The gradient of `sparse.log_softmax`, from its output."""
    return _backward(grad_output, output, dim, input, log=True)
