"""A sparse tensor cut into the lines that a reduction collapses."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any, TypeVar

import numpy as np

from atenshim._core.registry import OPS, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.ordering import compress_rows, concatenated_ranges, find, sort_keys
from atenshim._ops.reduction.sums import kept_shape
from atenshim._pattern.matching import keys_over, lines
from atenshim._pattern.pattern import Coo
from atenshim._primitives.densifying import densify
from atenshim._primitives.entries import Entries, entries, storage_of
from atenshim._primitives.rows import spread_segments, sum_segments, take_rows
from atenshim.c10.limits import check_implicit_dense

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


class LinesOf:
    """The entries of each line that has any. `dims` are indexed ones; hybrid dims ride along in the values."""

    def __init__(self, stored: Entries, dims: tuple[int, ...]) -> None:
        self.pattern, self.values = stored
        self.dims = dims
        self.kept, self.segments = lines(
            self.pattern, tuple(dim for dim in range(len(self.pattern.shape)) if dim not in dims)
        )
        self.length = prod(self.pattern.shape[dim] for dim in dims)

    def column(self, per_row: Array) -> Array:
        """One number per line or entry, shaped to broadcast over the hybrid dims."""
        return per_row.reshape(-1, *(1,) * (self.values.ndim - 1))

    @property
    def absent(self) -> Array:
        """How many cells each line lacks."""
        return self.column(self.length - self.segments.sizes.astype(np.int64))

    def sum(self, per_entry: Tensor) -> Tensor:
        return sum_segments(per_entry, self.segments)

    def spread(self, per_line: Tensor) -> Tensor:
        return spread_segments(per_line, self.segments)

    @property
    def of_entry(self) -> Array:
        return self.segments.of_entry

    def positions(self) -> Array:
        """Where each entry is along its line."""
        return keys_over(self.pattern, self.dims).astype(np.int64)

    def in_order(self) -> tuple[Array, Array]:
        """The entries' cells in order, counting line after line, and the entries that are there."""
        return sort_keys(self.of_entry.astype(np.int64) * self.length + self.positions(), self.kept.count * self.length)

    def first_absent(self, count: int) -> tuple[Array, Array]:
        """At least the first `count` absent cells of each line, or all that it has: their lines and positions."""
        spans = np.minimum(self.segments.sizes.astype(np.int64) + count, self.length)
        cells = concatenated_ranges(np.arange(self.kept.count) * self.length, spans)
        return np.divmod(np.delete(cells, find(self.in_order()[0], cells)[0]), self.length)

    def full_lines(self) -> tuple[Array, Tensor]:
        """The lines that lack no cell, and their values, with the cells along dim 1."""
        is_full = self.segments.sizes == self.length
        full, order = is_full.nonzero()[0], self.in_order()[1]
        values = take_rows(self.values, order[is_full[self.of_entry[order]]])
        return full, values.reshape(len(full), self.length if len(full) else 1, *self.values.shape[1:])

    def placed(self, per_line: Tensor, keepdim: bool) -> Entries:
        if not keepdim:
            return Entries(self.kept, per_line)
        shape = kept_shape(self.pattern.shape, self.dims)
        pattern, zeros, kept = self.pattern, np.zeros(self.kept.count, np.int32), iter(self.kept.coords)
        if (compressed := pattern.as_csr_or_csc()) is not None and self.dims == (1 - pattern.layout.by_column,):
            if self.kept.count == compressed.lines:
                pointers = np.arange(compressed.lines + 1, dtype=compressed.pointers.dtype)
            else:
                pointers = compress_rows(next(kept), compressed.lines)
            return Entries(compressed.with_lines(pointers, zeros, 1, True), per_line)
        coords = [zeros if dim in self.dims else next(kept) for dim in range(len(shape))]
        return Entries(Coo(shape, coords, self.kept.count, coalesced=True), per_line)

    def sparse(self, per_line: Tensor, keepdim: bool, source: Tensor) -> Tensor:
        """The result of a reduction that gives zero for an empty line. Strided once no indexed dim is left."""
        placed = self.placed(per_line, keepdim)
        return placed.like(storage_of(source).pattern).tensor() if self.kept.shape else densify(placed)

    def strided(self, per_line: Tensor | Array, keepdim: bool) -> Tensor:
        placed = self.placed(per_line if isinstance(per_line, Tensor) else wrap(per_line), keepdim)
        check_implicit_dense((*placed.pattern.shape, *placed.dense_shape), "the result of this reduction")
        return densify(placed)


def lines_over(input: Tensor, dims: tuple[int, ...]) -> LinesOf:
    """With duplicates merged, and with enough hybrid dims indexed to cover `dims`."""
    return LinesOf(entries(input).distinct().with_indexed_dims(dims[-1] + 1), dims)


def on_lines(name: str) -> Callable[[Kernel], Kernel]:
    """`sparse_kernel` for a reduction. A tensor of no dims or no cells has no lines, and costs nothing strided."""
    declared = OPS[name]

    def install(kernel: Kernel) -> Kernel:
        @sparse_kernel(name)
        def call(*args: Any, **kwargs: Any) -> Any:
            input = args[0] if args else kwargs.pop(declared.strided.__code__.co_varnames[0])
            if input._sparse is not None and not (input.ndim and input.numel()):
                return declared.call(input.to_dense(), *args[1:], **kwargs)
            return kernel(input, *args[1:], **kwargs)

        return kernel

    return install
