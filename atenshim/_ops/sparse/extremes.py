"""The largest and smallest cells of a sparse tensor, counting absent ones as zeros."""

from __future__ import annotations

import numpy as np

from atenshim._core.arguments import wrap_dims
from atenshim._core.derivative import Derivative
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Dims
from atenshim._kernels.arrays import Array
from atenshim._ops.sparse.lines import LinesOf, lines_over, on_lines
from atenshim._pattern.matching import keys_over
from atenshim._primitives.entries import entries
from atenshim._primitives.rows import take_rows


def _ordered(name: str, input: Tensor) -> None:
    if input.is_complex():
        raise RuntimeError(f"{name}(): does not support complex input")


def _best(lines: LinesOf, largest: bool) -> Array:
    best = lines.segments.extreme(lines.values._array, largest)
    best[(lines.absent > 0) & (best < 0 if largest else best > 0)] = 0
    return best


def _equal_to_best(lines: LinesOf, best: Array) -> Array:
    values = lines.values._array
    is_best: Array = (values == lines.segments.spread(best)) | (values != values)
    return is_best


def _amax(name: str, largest: bool) -> None:
    @on_lines(name)
    def kernel(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
        _ordered(name, input)
        lines = lines_over(input, wrap_dims(dim, input.ndim))
        result = wrap(best := _best(lines, largest))
        if lines.values.requires_grad:  # ties share the gradient evenly, absent cells among them
            is_best = _equal_to_best(lines, best)
            ties = lines.segments.sum(is_best.astype(np.float64)) + lines.absent * (best == 0)
            shares = wrap((is_best / lines.segments.spread(ties)).astype(best.dtype))
            _SHARED.attach((lines.values, lines.of_entry, shares), result)
        return lines.sparse(result, keepdim, input)


_SHARED = Derivative(
    "AmaxBackward0", ["values", "line", "shares"], {"values": lambda g, line, shares: take_rows(g, line) * shares}
)


def _first_best(lines: LinesOf, largest: bool) -> Array:
    """Where along each line its extreme first is."""
    best, first = _best(lines, largest), np.full(lines.kept.count, lines.length)
    winners = _equal_to_best(lines, best).nonzero()[0]
    np.minimum.at(first, lines.of_entry[winners], keys_over(lines.pattern, lines.dims)[winners].astype(np.int64))
    if (best == 0).any():
        line, absent = lines.first_absent(1)
        np.minimum.at(first, line, np.where(best[line] == 0, absent, lines.length))
    return first


def _argmax(name: str, largest: bool) -> None:
    @on_lines(name)
    def kernel(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        _ordered(name, input)
        lines = LinesOf(entries(input).scalars().distinct(), wrap_dims(dim, input.ndim))
        return lines.strided(_first_best(lines, largest), keepdim)


for _name, _largest in (("max", True), ("min", False)):
    _amax(f"a{_name}", _largest)
    _argmax(f"arg{_name}", _largest)
