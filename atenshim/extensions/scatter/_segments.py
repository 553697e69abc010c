"""Reductions over runs, and the gathers that undo them. Both work along the last dim of the index or the pointers."""

from __future__ import annotations

import numpy as np

from atenshim import Tensor
from atenshim._core.tensor import wrap
from atenshim._kernels.ordering import expand_pointers
from atenshim._primitives.index_checks import index_array
from atenshim.extensions._indices import ascending, below, extent, plain, pointers_of
from atenshim.extensions.scatter._scatter import averaged, counts, scatter, scatter_max, scatter_min, scatter_sum
from atenshim.extensions.scatter.utils import aligned, resized


def _last_dim(src: Tensor, name: str, index: Tensor) -> int:
    if not 0 < index.dim() <= src.dim():
        raise RuntimeError(f"{name} must have from 1 to {src.dim()} dims, as src has, but has {index.dim()}")
    return index.dim() - 1


def segment_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduce the runs of equal values in a sorted `index`: by sum, mean, min or max."""
    dim = _last_dim(src, "index", index)
    if reduce != "mean":
        return scatter(src, index, dim, out, dim_size, reduce)
    sums = scatter_sum(src, index, dim, out, dim_size)
    return averaged(sums, counts(src, index, dim, sums.size(dim)), "trunc")


def segment_sum_coo(src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None) -> Tensor:
    """The sum of each run, added to `out` if that is given."""
    return segment_coo(src, index, out, dim_size, "sum")


def segment_mean_coo(src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None) -> Tensor:
    """The mean of each run. Integers are rounded towards zero."""
    return segment_coo(src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each run's smallest value and its position."""
    return scatter_min(src, index, _last_dim(src, "index", index), out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each run's largest value and its position."""
    return scatter_max(src, index, _last_dim(src, "index", index), out, dim_size)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """The slices of `src` that `index` names."""
    dim = _last_dim(src, "index", index)
    return _delivered(src.gather(dim, aligned(index, src.dim(), dim).expand(resized(src, dim, index.size(-1)))), out)


def _delivered(result: Tensor, out: Tensor | None) -> Tensor:
    if out is not None and out.shape != result.shape:
        raise RuntimeError(f"out has size {list(out.shape)}, but the result has {list(result.shape)}")
    return result if out is None else out.copy_(result)


class _Runs:
    """Pointers into `length` positions, turned into an index.

    Where some positions are in no run, the index has a spare slot for them before the runs and another after.
    """

    def __init__(self, src: Tensor, indptr: Tensor, length: int | None = None) -> None:
        self.dim = _last_dim(src, "indptr", indptr)
        length = src.size(self.dim) if length is None else length
        cuts = ascending("indptr", below("indptr", index_array("indptr", plain(indptr)), length + 1))
        self.count, self.sizes = max(cuts.shape[-1] - 1, 0), np.diff(cuts)
        self.spare = int((self.sizes.sum(-1) != length).any())
        sizes = np.diff(cuts, prepend=0, append=length) if self.spare else self.sizes
        slots = expand_pointers(pointers_of(sizes.reshape(-1)))
        if sizes.size > sizes.shape[-1]:
            slots %= sizes.shape[-1]
        self.index, self.slots = wrap(slots.reshape(*cuts.shape[:-1], length)), self.count + 2 * self.spare

    def trimmed(self, per_slot: Tensor) -> Tensor:
        """Without the spare slots."""
        return per_slot.narrow(self.dim, 1, self.count).contiguous() if self.spare else per_slot


def segment_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum") -> Tensor:
    """Reduce the runs between each two pointers: by sum, mean, min or max. `out` is overwritten."""
    runs = _Runs(src, indptr)
    result = runs.trimmed(scatter(src, runs.index, runs.dim, None, runs.slots, "sum" if reduce == "mean" else reduce))
    if reduce == "mean":
        result = averaged(result, aligned(wrap(runs.sizes), src.dim(), runs.dim), "trunc")
    return _delivered(result, out)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The sum of each run."""
    return segment_csr(src, indptr, out, "sum")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The mean of each run, which is 0 for an empty one. Integers are rounded towards zero."""
    return segment_csr(src, indptr, out, "mean")


def _extremes_csr(src: Tensor, indptr: Tensor, out: Tensor | None, largest: bool) -> tuple[Tensor, Tensor]:
    runs = _Runs(src, indptr)
    values, positions = (scatter_max if largest else scatter_min)(src, runs.index, runs.dim, None, runs.slots)
    return _delivered(runs.trimmed(values), out), runs.trimmed(positions)


def segment_min_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Each run's smallest value and its position."""
    return _extremes_csr(src, indptr, out, largest=False)


def segment_max_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Each run's largest value and its position."""
    return _extremes_csr(src, indptr, out, largest=True)


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each slice of `src`, repeated over its run. A position in no run keeps what `out` had, or else 0."""
    dim = _last_dim(src, "indptr", indptr)
    runs = _Runs(src, indptr, extent(indptr) - bool(indptr.numel()) if out is None else out.size(dim))
    if src.size(dim) != runs.count:
        raise RuntimeError(f"indptr has {runs.count} runs, but src has size {src.size(dim)} along dim {dim}")
    if not runs.spare:
        return gather_coo(src, runs.index, out)
    outside = aligned((runs.index == 0) | (runs.index > runs.count), src.dim(), dim)
    gathered = gather_coo(src, runs.index.clamp(1, runs.count) - 1)
    return gathered.masked_fill(outside, 0) if out is None else _delivered(out.where(outside, gathered), out)
