"""Masked reductions. If the input or the mask is sparse, the work follows the selected cells."""

from __future__ import annotations

import math
from collections.abc import Callable

import atenshim
from atenshim._core.arguments import wrap_dims
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Dims
from atenshim._ops.reduction.sums import kept_shape
from atenshim._primitives.entries import assemble, entries, is_sparse, storage_of, values_at
from atenshim.c10 import ScalarType
from atenshim.c10.limits import check_implicit_dense
from atenshim.masked._selection import Listed, Masked, Selection, checked_mask, identity, require_mask

# Of a sparse tensor these give a sparse one, in which a line with no selected cell is absent.
_SPARSE_RESULTS = ("sum", "prod", "amax", "amin", "norm")


def _reduced(
    name: str, per_line: Callable[[Selection], Tensor], input: Tensor, dim: Dims, keepdim: bool, mask: Tensor | None
) -> Tensor:
    mask, dims = require_mask(name, input, mask), wrap_dims(dim, input.ndim)
    shape = (
        kept_shape(input._shape, dims) if keepdim else [size for at, size in enumerate(input.shape) if at not in dims]
    )
    stays_sparse, working = is_sparse(input) and name in _SPARSE_RESULTS, input.to(input.dtype.opmath)

    def computed(cells: Selection) -> Tensor:
        result = per_line(cells)
        return result.to(input.dtype) if input.dtype.opmath is result.dtype else result

    if not (is_sparse(input) or is_sparse(mask)) or not input.ndim:
        result = computed(Masked(working.to_dense(), mask.to_dense(), dims)).reshape(shape)
        return result.to_sparse() if stays_sparse else result
    lines = (cells := Listed(working, mask, dims)).lines
    if stays_sparse and (lines.kept.count or lines.kept.shape):
        return lines.placed(computed(cells), keepdim).like(storage_of(input).pattern).tensor()
    check_implicit_dense(shape, f"the result of masked.{name}")
    blank = atenshim.zeros(1, dtype=working.dtype)
    of_none = computed(Masked(blank, blank.bool(), (0,))) if lines.kept.count < math.prod(shape) else None
    found = computed(cells)
    if of_none is not None:
        found = of_none.expand(math.prod(shape)).index_copy(0, wrap(lines.kept.keys).long(), found)
    return found.reshape(shape).to_sparse() if stays_sparse else found.reshape(shape)


def _plain(name: str, input: Tensor, dim: Dims, keepdim: bool, dtype: ScalarType | None, mask: Tensor | None) -> Tensor:
    return _reduced(name, lambda cells: cells.reduce(name, cells.values), input.to(dtype), dim, keepdim, mask).to(dtype)


def _accumulating(input: Tensor, dtype: ScalarType | None) -> ScalarType:
    return dtype or (input.dtype if input.dtype.is_inexact else ScalarType.Long)


def _inexact(input: Tensor, dtype: ScalarType | None) -> Tensor:
    input = input.to(dtype)
    return input if input.dtype.is_inexact else input.float()


def sum(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The sum of the selected cells. A sparse input needs no mask."""
    if is_sparse(input) and not is_sparse(mask):  # absent cells add nothing, so only the stored ones are looked at
        pattern = entries(input).coalesced().with_indexed_dims(input.ndim).pattern
        mask = atenshim.ones((), dtype=ScalarType.Bool) if mask is None else mask
        mask = assemble(pattern, values_at(checked_mask(input, mask), pattern))
    return _plain("sum", input, dim, keepdim, _accumulating(input, dtype), mask)


def prod(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The product of the selected cells."""
    return _plain("prod", input, dim, keepdim, _accumulating(input, dtype), mask)


def amax(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The greatest of the selected cells."""
    return _plain("amax", input, dim, keepdim, dtype, mask)


def amin(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The least of the selected cells."""
    return _plain("amin", input, dim, keepdim, dtype, mask)


def _first_extreme(cells: Selection, reduction: str) -> Tensor:
    values, nowhere = cells.values, identity("amin", ScalarType.Long)
    is_extreme = (values == cells.spread(cells.reduce(reduction, values))) | values.isnan()
    first = cells.reduce("amin", cells.positions().where(is_extreme, nowhere))
    return first.where(first != nowhere, 0)


def _position(extreme: str, input: Tensor, dim: int | None, keepdim: bool, mask: Tensor | None) -> Tensor:
    """As in torch, positions have the input's dtype. They stay int64 if that cannot hold every one exactly."""
    found = _reduced(f"arg{extreme}", lambda cells: _first_extreme(cells, f"a{extreme}"), input, dim, keepdim, mask)
    exact = 2 / atenshim.finfo(input.dtype).eps if input.is_floating_point() else identity("amin", input.dtype)
    return found.to(input.dtype) if input.numel() <= exact * found.numel() else found


def argmax(
    input: Tensor,
    dim: int | None = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The position of the first greatest selected cell."""
    return _position("max", input.to(dtype), dim, keepdim, mask)


def argmin(
    input: Tensor,
    dim: int | None = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The position of the first least selected cell."""
    return _position("min", input.to(dtype), dim, keepdim, mask)


def _mean(cells: Selection) -> Tensor:
    return cells.reduce("sum", cells.values) / cells.count()


def mean(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The mean of the selected cells, or NaN for a line that has none."""
    if not (input := input.to(dtype)).dtype.is_inexact:
        raise ValueError(f"masked.mean cannot average in {input.dtype}; give it a floating or complex dtype")
    return _reduced("mean", _mean, input, dim, keepdim, mask)


def _median(cells: Selection) -> Tensor:
    count = cells.reduce("sum", (~cells.values.isnan()).long())
    if not cells.values.is_floating_point() and not count.all():
        raise ValueError(f"masked.median of {cells.values.dtype} needs a selected cell in every line")
    return cells.ranked((count - 1).clamp_min(0) // 2)


def median(
    input: Tensor, dim: int = -1, *, keepdim: bool = False, dtype: ScalarType | None = None, mask: Tensor | None = None
) -> Tensor:
    """The lower median of the selected cells that are not NaN."""
    return _reduced("median", _median, input.to(dtype), dim, keepdim, mask)


def _variance(unbiased: bool | None, correction: float | None) -> Callable[[Selection], Tensor]:
    if unbiased is not None and correction is not None:
        raise AssertionError("give either unbiased or correction, not both")
    lost = int(unbiased is not False) if correction is None else correction

    def variance(cells: Selection) -> Tensor:
        deviations = cells.only(cells.values - cells.spread(_mean(cells)), 0)
        return (
            cells.reduce("sum", deviations * deviations.conj())
            / (cells.count().to(deviations.real.dtype) - lost).relu()
        )

    return variance


def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The variance of the selected cells. Their count less `correction`, which is 1 by default, is the divisor."""
    return _reduced("var", _variance(unbiased, correction), _inexact(input, dtype), dim, keepdim, mask)


def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The root of `var`."""
    variance = _variance(unbiased, correction)
    return _reduced("std", lambda cells: variance(cells).sqrt(), _inexact(input, dtype), dim, keepdim, mask)


def below_peak(cells: Selection, per_cell: Tensor) -> tuple[Tensor, Tensor]:
    """Each line less its greatest value, so that its exponentials cannot overflow, and those values."""
    peak = cells.reduce("amax", per_cell.detach().real).nan_to_num(0, 0, 0)
    return cells.only(per_cell - cells.spread(peak), -math.inf), peak


def _logsumexp(cells: Selection) -> Tensor:
    lowered, peak = below_peak(cells, cells.values)
    return cells.reduce("sum", lowered.exp()).log() + peak


def logsumexp(
    input: Tensor,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The logarithm of the sum of the selected cells' exponentials."""
    return _reduced("logsumexp", _logsumexp, _inexact(input, dtype), dim, keepdim, mask).to(dtype or input.dtype)


def line_norms(cells: Selection, ord: float) -> Tensor:
    sizes = cells.values.abs()
    if ord == math.inf:
        return cells.reduce("amax", sizes).clamp_min(0)
    if ord == -math.inf:
        return cells.reduce("amin", sizes)
    if ord == 0:
        return cells.reduce("sum", sizes.unsqueeze(-1).norm(0, -1))
    total = cells.reduce("sum", cells.only(sizes, 1) ** ord)
    is_flat = (total == 0) & (ord > 0)  # where the root's slope would be infinite
    return (total.masked_fill(is_flat, 1) ** (1 / ord)).masked_fill(is_flat, 0)


def norm(
    input: Tensor,
    ord: float = 2.0,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The vector norm of the selected cells."""
    return _reduced("norm", lambda cells: line_norms(cells, ord), _inexact(input, dtype), dim, keepdim, mask)
