"""Windows over the last dims of a tensor, which convolutions and pooling of every rank are written with."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._ops.shape.rearranging import constant_pad_nd
from atenshim.c10.limits import check_implicit_dense

Sizes: TypeAlias = int | Sequence[int]


def per_dim(rank: int, name: str, sizes: Sizes, least: int = 1) -> tuple[int, ...]:
    """One size for each dim, from a setting that may give one for all."""
    given = int_tuple([sizes])
    if len(given) not in (1, rank) or min(given) < least:
        raise RuntimeError(f"{name} must be one int or {rank} of them, none below {least}, but is {list(given)}")
    return given * (rank // len(given))


def spatial_shape(input: Tensor, rank: int) -> tuple[int, ...]:
    """The sizes of the dims after the channels."""
    if input.ndim - rank not in (1, 2):
        raise RuntimeError(f"expected a {rank + 1}D or batched {rank + 2}D input, but got size {list(input.shape)}")
    if input._sparse is not None:
        check_implicit_dense(input._shape, "the input of a convolution or pooling")
    return input._shape[-rank:]


class Slide(NamedTuple):
    """How a window moves along one dim."""

    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    def steps(self, size: int, ceil_mode: bool = False) -> int:
        """With `ceil_mode` a last window may overhang the padding, if it starts before the input ends."""
        room = self.before + size + self.after - self.span
        count = (room + ceil_mode * (self.stride - 1)) // self.stride + 1
        count -= ceil_mode and (count - 1) * self.stride >= self.before + size
        if count < 1:
            padded = self.before + size + self.after
            raise RuntimeError(f"a window of size {self.span} does not fit a dim of size {padded}, padding included")
        return count

    def covered(self, steps: int) -> int:
        """The least size of a dim that has room for so many steps."""
        return (steps - 1) * self.stride + self.span - self.before - self.after

    def coordinates(self, steps: int) -> Array:
        """The cell under each tap (row) of each window (column). One in the padding is out of range."""
        return np.add.outer(np.arange(self.kernel) * self.dilation, np.arange(steps) * self.stride - self.before)


def slides(rank: int, kernel_size: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes) -> list[Slide]:
    """A Slide for each dim, padded alike on both sides."""
    margins = per_dim(rank, "padding", padding, least=0)
    steps = per_dim(rank, "stride", stride), per_dim(rank, "dilation", dilation)
    return list(map(Slide, per_dim(rank, "kernel_size", kernel_size), *steps, margins, margins))


class Windows:
    """The cells under each window of a `grid`, as flat `positions` in a table of taps by windows.

    Every tap in the padding has the position `outside`, one past the grid's last cell.
    """

    def __init__(self, grid: Sequence[int], coordinates: Sequence[Array]) -> None:
        self.grid, self.outside = tuple(grid), prod(grid)
        self.shape = tuple(table.shape[1] for table in coordinates)
        positions, inside = np.zeros((1, 1), np.int64), np.ones((1, 1), bool)
        for size, table in zip(grid, coordinates, strict=True):
            positions = np.kron(positions * size, np.ones_like(table)) + np.tile(table, positions.shape)
            inside = np.kron(inside, (table >= 0) & (table < size))
        self.positions: Array = np.where(inside, positions, self.outside)

    @classmethod
    def sliding(cls, grid: Sequence[int], moves: Sequence[Slide], ceil_mode: bool = False) -> Windows:
        tables = [move.coordinates(move.steps(size, ceil_mode)) for move, size in zip(moves, grid, strict=True)]
        return cls(grid, tables)

    def gather(self, input: Tensor, fill: float = 0) -> Tensor:
        """From (..., *grid) to (..., taps, windows)."""
        cells = constant_pad_nd(input.to_dense().flatten(-len(self.grid)), (0, 1), fill)
        return cells.index_select(-1, wrap(self.positions.ravel())).unflatten(-1, self.positions.shape)

    def add_up(self, taps: Tensor) -> Tensor:
        """The transpose of `gather`: each cell gets the sum of the taps that lie on it."""
        cells = taps.new_zeros(*taps.shape[:-2], self.outside + 1)
        cells = cells.index_add(-1, wrap(self.positions.ravel()), taps.flatten(-2))
        return cells[..., :-1].unflatten(-1, self.grid).contiguous()
