"""Minima and maxima by slot. Of equal values the first wins, and it alone gets the gradient."""

from __future__ import annotations

from math import inf, prod

import numpy as np

import atenshim
from atenshim import Tensor
from atenshim import ops as at
from atenshim._core.tensor import wrap
from atenshim._kernels.arrays import Array
from atenshim._primitives.index_checks import in_range, index_array
from atenshim.extensions._loops import Loop
from atenshim.extensions.scatter.utils import aligned, broadcast, resized


@Loop
def _find_winners(begin: int, end: int, src: Array, slots: Array, largest: bool, best: Array, winners: Array) -> None:
    """For the slots from `begin` to `end`. Arrays are laid out as (batch, position or slot, lane)."""
    for batch in range(src.shape[0]):
        for position in range(src.shape[1]):
            slot = slots[batch, position]
            if begin <= slot < end:
                for lane in range(src.shape[2]):
                    new, old, holder = src[batch, position, lane], best[batch, slot, lane], winners[batch, slot, lane]
                    wins = new > old if largest else new < old
                    best[batch, slot, lane] = new if wins else old
                    winners[batch, slot, lane] = position if wins else holder


def _is_recorded(src: Tensor) -> bool:
    return src.requires_grad and atenshim.is_grad_enabled()


def _search(
    src: Tensor, index: Tensor, dim: int, size: int, largest: bool, start: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The extremes, outside autograd, and their positions. `index` has the rank of `src`."""
    if prod(index.shape[dim + 1 :]) != 1:  # lanes go to different slots, so each becomes a batch
        moved = None if start is None else start.movedim(dim, -1)
        best, winners = _search(src.movedim(dim, -1), index.movedim(dim, -1), src.dim() - 1, size, largest, moved)
        return best.movedim(-1, dim).contiguous(), winners.movedim(-1, dim).contiguous()
    batches, length, lanes = prod(src.shape[:dim]), src.size(dim), prod(src.shape[dim + 1 :])
    dtype = at.opmath_type(src.dtype) if src.is_floating_point() else at.kLong
    values = src.detach().to(dtype).contiguous().const_data_ptr(dtype).reshape(batches, length, lanes)
    slots = index_array("scatter", index.reshape(index.shape[: dim + 1]).expand(src.shape[: dim + 1]))
    slots = np.ascontiguousarray(in_range(slots, size, dim), np.int64).reshape(batches, length)
    limit = inf if src.is_floating_point() else 2**63 - 1
    extremes = np.full((batches, size, lanes), -limit if largest else limit, values.dtype)
    if start is not None:
        extremes[:] = start.detach().to(dtype)._array.reshape(extremes.shape)
    positions = np.full(extremes.shape, length, np.int32 if length < 2**31 else np.int64)
    # Every thread reads all the slots, which pays only where rows are wide.
    grain = 1 if lanes >= 8 and values.size >= at.internal.GRAIN_SIZE else size
    at.parallel_for(0, size, grain, _find_winners.sized(values.size), values, slots, largest, extremes, positions)
    shape = resized(src, dim, size)
    return wrap(extremes.reshape(shape)).to(src.dtype), wrap(positions.reshape(shape)).long()


def extremes_and_positions(
    src: Tensor, index: Tensor, dim: int, size: int, largest: bool, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    """A slot that no value wins has the position `src.size(dim)`, and keeps what `out` had, or else 0."""
    if src.is_complex():
        raise NotImplementedError(f"{src.dtype} values have no order, so no minimum or maximum")
    best, winners = _search(src, aligned(index, src.dim(), dim), dim, size, largest, out)
    unwon = winners == src.size(dim)
    if _is_recorded(src) and src.numel():
        best = src.gather(dim, winners.masked_fill(unwon, 0))
    elif _is_recorded(src):
        best = best + src.sum()  # joins the graph
    return best.masked_fill(unwon, 0) if out is None else out.copy_(out.where(unwon, best)), winners


def extremes(src: Tensor, index: Tensor, dim: int, size: int, largest: bool, out: Tensor | None) -> Tensor:
    """The values alone. Where it cannot matter which position won, `scatter_reduce_` finds them."""
    if out is None and src.is_floating_point() and not _is_recorded(src):
        loser = -inf if largest else inf
        best = src.new_full(resized(src, dim, size), loser)
        best.scatter_reduce_(dim, broadcast(index, src, dim), src, "amax" if largest else "amin")
        if not best.isnan().any():  # a NaN wins there, and never here
            return best.masked_fill_(best == loser, 0)
    return extremes_and_positions(src, index, dim, size, largest, out)[0]
