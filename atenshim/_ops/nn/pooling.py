"""Maxima and averages of windows, over one to three dims."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from atenshim._core.registry import aten, function
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._ops.nn.windows import Sizes, Slide, Windows, per_dim, slides, spatial_shape


def _moves(rank: int, kernel_size: Sizes, stride: Sizes | None, padding: Sizes, dilation: Sizes) -> list[Slide]:
    moves = slides(rank, kernel_size, kernel_size if stride in (None, (), []) else stride, padding, dilation)
    if any(move.before > move.kernel // 2 for move in moves):
        raise RuntimeError(f"padding must be at most half the kernel size, but is {padding} for {kernel_size}")
    return moves


def _adaptive_windows(input: Tensor, rank: int, output_size: int | Sequence[int | None]) -> Windows:
    """As many windows as asked for, spread evenly. The shorter ones are filled up with padding."""
    grid, tables = spatial_shape(input, rank), []
    if isinstance(output_size, Sequence):
        if len(output_size) != rank:
            raise RuntimeError(f"output_size must have {rank} sizes, but is {list(output_size)}")
        output_size = [size if count is None else count for count, size in zip(output_size, grid, strict=True)]
    if 0 in grid:
        raise RuntimeError(f"cannot pool an empty dim, but the input has size {list(input.shape)}")
    for size, count in zip(grid, per_dim(rank, "output_size", output_size, least=0), strict=True):
        edges = np.arange(count + 1) * size
        starts, stops = edges[:-1] // count, -(-edges[1:] // count)
        table = np.add.outer(np.arange((stops - starts).max(initial=1)), starts)
        tables.append(np.where(table < stops, table, size))
    return Windows(grid, tables)


def _maxima(input: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
    # A tap in the padding repeats its window's first cell, so that it never wins a tie.
    positions = windows.positions
    windows.positions = np.where(positions == windows.outside, positions.min(0), positions)
    values, taps = windows.gather(input, -np.inf if input.is_floating_point() else 0).max(-2)
    cells = wrap(windows.positions)[taps, wrap(np.arange(positions.shape[1]))]
    return values.unflatten(-1, windows.shape), cells.unflatten(-1, windows.shape)


def _averages(input: Tensor, windows: Windows, divisors: Array | None = None) -> Tensor:
    """By default each sum is divided by the number of the window's taps that are not padding."""
    counts = wrap((windows.positions != windows.outside).sum(0) if divisors is None else divisors)
    sums = windows.gather(input.to(input.dtype.opmath)).sum(-2)
    averages = sums.div(counts, rounding_mode=None if input.dtype.is_inexact else "trunc")
    return averages.unflatten(-1, windows.shape).to(input.dtype)


def _max_pool(rank: int) -> Callable[..., tuple[Tensor, Tensor]]:
    @(function if rank == 1 else aten)(name=f"max_pool{rank}d_with_indices")
    def max_pool_with_indices(
        input: Tensor,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        ceil_mode: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """The maximum of each window, and its flat position among the pooled dims."""
        moves = _moves(rank, kernel_size, stride, padding, dilation)
        return _maxima(input, Windows.sliding(spatial_shape(input, rank), moves, ceil_mode))

    @function(name=f"max_pool{rank}d", overloads="default")
    def max_pool(
        input: Tensor,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        ceil_mode: bool = False,
    ) -> Tensor:
        """The maximum of each window. The stride is the kernel size unless given."""
        return max_pool_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode)[0]

    return max_pool_with_indices


def _avg_pool(rank: int) -> Callable[..., Tensor]:
    @(function if rank == 1 else aten)(name=f"avg_pool{rank}d")
    def avg_pool(
        input: Tensor,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: int | Sequence[int] = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        """The average of each window. The stride is the kernel size unless given."""
        moves = _moves(rank, kernel_size, stride, padding, 1)
        windows = Windows.sliding(spatial_shape(input, rank), moves, ceil_mode)
        if divisor_override == 0:
            raise RuntimeError("divisor_override must not be zero")
        if divisor_override is not None:
            return _averages(input, windows, np.array(divisor_override))
        if not count_include_pad:
            return _averages(input, windows)
        counts = [  # what overhangs the padding under ceil_mode is left out
            (move.coordinates(steps) < size + move.after).sum(0)
            for move, steps, size in zip(moves, windows.shape, windows.grid, strict=True)
        ]
        return _averages(input, windows, reduce(np.kron, counts))

    return avg_pool


def _adaptive_max_pool(rank: int) -> Callable[..., tuple[Tensor, Tensor]]:
    @(function if rank == 1 else aten)(name=f"adaptive_max_pool{rank}d")
    def adaptive_max_pool(input: Tensor, output_size: int | Sequence[int | None]) -> tuple[Tensor, Tensor]:
        """The maxima of `output_size` evenly spread windows, and their flat positions. None keeps a dim's size."""
        return _maxima(input, _adaptive_windows(input, rank, output_size))

    return adaptive_max_pool


def _adaptive_avg_pool(rank: int) -> Callable[..., Tensor]:
    @(function if rank == 1 else aten)(name=f"adaptive_avg_pool{rank}d")
    def adaptive_avg_pool(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
        """The averages of `output_size` evenly spread windows. None keeps a dim's size."""
        return _averages(input, _adaptive_windows(input, rank, output_size))

    return adaptive_avg_pool


max_pool1d_with_indices, max_pool2d_with_indices, max_pool3d_with_indices = map(_max_pool, (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = map(_avg_pool, (1, 2, 3))
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = map(_adaptive_max_pool, (1, 2, 3))
adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = map(_adaptive_avg_pool, (1, 2, 3))
