"""Masked ops whose result has the input's shape. A normalised sparse tensor stores just the selected cells."""

from __future__ import annotations

import math
from collections.abc import Callable

from atenshim._core.arguments import wrap_dims
from atenshim._core.tensor import Tensor
from atenshim._primitives.checks import check_category
from atenshim._primitives.entries import Entries, is_sparse, storage_of
from atenshim.c10 import ScalarType
from atenshim.masked._reductions import below_peak, line_norms
from atenshim.masked._selection import Listed, Masked, Selection, require_mask, strided


def _normalised(
    name: str, per_cell: Callable[[Selection], Tensor], input: Tensor, dim: int, mask: Tensor | None
) -> Tensor:
    check_category(f"masked.{name}", input.dtype, "fc")
    operands = input.to(input.dtype.opmath), require_mask(name, input, mask)
    if is_sparse(input) and input.ndim:
        listed = Listed(*operands, wrap_dims(dim, input.ndim))
        result = Entries(listed.lines.pattern, per_cell(listed).to(input.dtype))
        return result.like(storage_of(input).pattern).tensor()
    masked = Masked(strided(operands[0]), strided(operands[1]), wrap_dims(dim, input.ndim))
    return masked.in_place(per_cell(masked)).to(input.dtype)


def _softmax(cells: Selection, sign: int) -> Tensor:
    weights = below_peak(cells, sign * cells.values)[0].exp()
    return weights / cells.spread(cells.reduce("sum", weights))


def softmax(input: Tensor, dim: int, *, dtype: ScalarType | None = None, mask: Tensor | None = None) -> Tensor:
    """The softmax of the selected cells along `dim`."""
    return _normalised("softmax", lambda cells: _softmax(cells, 1), input.to(dtype), dim, mask)


def softmin(input: Tensor, dim: int, *, dtype: ScalarType | None = None, mask: Tensor | None = None) -> Tensor:
    """The softmax of the negated selected cells along `dim`."""
    return _normalised("softmin", lambda cells: _softmax(cells, -1), input.to(dtype), dim, mask)


def _log_softmax(cells: Selection) -> Tensor:
    lowered = below_peak(cells, cells.values)[0]
    return lowered - cells.spread(cells.reduce("sum", lowered.exp()).log())


def log_softmax(input: Tensor, dim: int, *, dtype: ScalarType | None = None, mask: Tensor | None = None) -> Tensor:
    """The logarithm of `softmax`."""
    return _normalised("log_softmax", _log_softmax, input.to(dtype), dim, mask)


def normalize(
    input: Tensor,
    ord: float,
    dim: int,
    *,
    eps: float = 1e-12,
    dtype: ScalarType | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The selected cells, divided by their norm along `dim` or by `eps`, whichever is greater."""

    def divided(cells: Selection) -> Tensor:
        return cells.values / cells.spread(line_norms(cells, ord).clamp_min(eps))

    return _normalised("normalize", divided, input.to(dtype), dim, mask)


def _filled(name: str, input: Tensor, mask: Tensor | None, fill: float) -> Tensor:
    return strided(input).masked_fill(~strided(require_mask(name, input, mask)), fill)


def cumsum(input: Tensor, dim: int, *, dtype: ScalarType | None = None, mask: Tensor | None = None) -> Tensor:
    """The running sum of the selected cells, as a strided tensor."""
    return _filled("cumsum", input, mask, 0).cumsum(dim, dtype=dtype or input.dtype)


def cumprod(input: Tensor, dim: int, *, dtype: ScalarType | None = None, mask: Tensor | None = None) -> Tensor:
    """The running product of the selected cells, as a strided tensor."""
    return _filled("cumprod", input, mask, 1).cumprod(dim, dtype=dtype or input.dtype)


def logaddexp(
    input: Tensor,
    other: Tensor,
    *,
    dtype: ScalarType | None = None,
    input_mask: Tensor | None = None,
    other_mask: Tensor | None = None,
) -> Tensor:
    """`log(exp(input) + exp(other))`, leaving out the terms that their masks do not select."""
    terms = _filled("logaddexp", input, input_mask, -math.inf), _filled("logaddexp", other, other_mask, -math.inf)
    return terms[0].logaddexp(terms[1]).to(dtype or input.dtype)
