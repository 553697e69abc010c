"""Reductions by an index in any order."""

from __future__ import annotations

from atenshim import Tensor
from atenshim._core.arguments import wrap_dim
from atenshim.extensions._indices import extent
from atenshim.extensions.scatter._extremes import extremes, extremes_and_positions
from atenshim.extensions.scatter.utils import aligned, broadcast, resized


def slots_along(src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None) -> tuple[int, int]:
    """`dim`, counted from the front, and the size of the result along it."""
    dim = wrap_dim(dim, src.dim(), scalar_ok=False)
    if out is None:
        return dim, extent(index) if dim_size is None else int(dim_size)
    if out.dim() != src.dim() or list(out.shape) != resized(src, dim, out.size(dim)) or out.dtype != src.dtype:
        raise RuntimeError(
            f"out is {out.dtype} {list(out.shape)}, but must match src, {src.dtype} {list(src.shape)}, "
            f"apart from dim {dim}"
        )
    return dim, out.size(dim)


def counts(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    """How many values each slot gets, in a shape that broadcasts to the result's."""
    index = aligned(index, src.dim(), dim).long()
    index = index.expand(resized(index, dim, src.size(dim)))
    return index.new_zeros(resized(index, dim, size)).scatter_add_(dim, index, index.new_ones(index.shape))


def averaged(sums: Tensor, sizes: Tensor, rounding: str) -> Tensor:
    """Divide in place. An empty slot counts as one value, and integers are rounded as `div` does for `rounding`."""
    return sums.div_(sizes.clamp(min=1), rounding_mode=None if sums.dtype.is_inexact else rounding)


def scatter_sum(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Add each value of `src` to the slot that `index` names along `dim`."""
    dim, size = slots_along(src, index, dim, out, dim_size)
    out = src.new_zeros(resized(src, dim, size)) if out is None else out
    return out.scatter_add_(dim, broadcast(index, src, dim), src)


def scatter_mul(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The product of each slot's values, which is 1 for an empty slot."""
    dim, size = slots_along(src, index, dim, out, dim_size)
    out = src.new_ones(resized(src, dim, size)) if out is None else out
    return out.scatter_reduce_(dim, broadcast(index, src, dim), src, "prod")


def scatter_mean(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The mean of each slot's values, which is 0 for an empty slot. Integers are rounded down."""
    dim, size = slots_along(src, index, dim, out, dim_size)
    return averaged(scatter_sum(src, index, dim, out, size), counts(src, index, dim, size), "floor")


def scatter_min(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each slot's smallest value and its position. An empty slot has 0 and `src.size(dim)`."""
    return extremes_and_positions(src, index, *slots_along(src, index, dim, out, dim_size), False, out)


def scatter_max(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each slot's largest value and its position. An empty slot has 0 and `src.size(dim)`."""
    return extremes_and_positions(src, index, *slots_along(src, index, dim, out, dim_size), True, out)


_BY_NAME = {"sum": scatter_sum, "add": scatter_sum, "mul": scatter_mul, "mean": scatter_mean}


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the values of `src` into the slots that `index` names along `dim`: by sum, mul, mean, min or max."""
    if reduce in ("min", "max"):
        return extremes(src, index, *slots_along(src, index, dim, out, dim_size), reduce == "max", out)
    if reduce not in _BY_NAME:
        raise ValueError(f"reduce must be sum, add, mul, mean, min or max, but is {reduce!r}")
    return _BY_NAME[reduce](src, index, dim, out, dim_size)
