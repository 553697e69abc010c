"""The functional forms of views: a copy of one, or a copy of the whole with one replaced."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from atenshim._core.arguments import wrap_dim
from atenshim._core.derivative import recorded_as
from atenshim._core.registry import declaration_of, function, op
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.ranges import arange
from atenshim._ops.shape import views
from atenshim._ops.shape.diagonals import diagonal, matrix_dims
from atenshim._ops.shape.rearranging import fresh_copy
from atenshim._ops.shape.splitting import split, split_with_sizes, unbind
from atenshim._ops.shape.storage import as_strided, unfold
from atenshim._primitives.index_keys import slice_key


def _declare_copy(view_op: Callable[..., Any]) -> None:
    @functools.wraps(view_op)
    def body(*args: Any, **kwargs: Any) -> Any:
        result = view_op(*args, **kwargs)
        return tuple(map(fresh_copy, result)) if isinstance(result, tuple) else fresh_copy(result)

    body.__doc__ = f"What `{view_op.__name__}` gives, in memory of its own."
    declare, overloads = op if view_op is views.narrow else function, declaration_of(view_op).overloads
    declare(name=f"{view_op.__name__}_copy", overloads=" ".join(overloads))(body)


for _view_op in (
    *(views.alias, views.expand, views.narrow, views.permute, views.select, views.slice_, views.squeeze, views.t),
    *(views.transpose, views.unsqueeze, views.view_, diagonal, as_strided, unfold, split, split_with_sizes, unbind),
):
    _declare_copy(_view_op)


def _with_part_replaced(op_name: str, input: Tensor, src: Tensor, key: tuple[Any, ...]) -> Tensor:
    if (shape := input[key]._shape) != src._shape:
        raise RuntimeError(f"{op_name}(): expected src to have size {list(shape)}, but it has {list(src.shape)}")
    result = input.clone()
    result[key] = src
    return recorded_as(op_name, result)


@op
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    """A copy with `src` in place of `select(dim, index)`."""
    before = (slice(None),) * wrap_dim(dim, input.ndim, scalar_ok=False)
    return _with_part_replaced("select_scatter", input, src, (*before, operator.index(index)))


@op
def slice_scatter(
    input: Tensor, src: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """A copy with `src` in place of the slice `start:end:step` along `dim`."""
    return _with_part_replaced("slice_scatter", input, src, slice_key(input._shape, dim, start, end, step))


@op
def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy with `src` in place of `diagonal(offset, dim1, dim2)`."""
    moved = input.movedim(matrix_dims(dim1, dim2, input.ndim), (-2, -1))
    steps = arange(moved.diagonal(offset, -2, -1).size(-1))
    key = (..., steps + max(-offset, 0), steps + max(offset, 0))
    return _with_part_replaced("diagonal_scatter", moved, src.to(input.dtype), key).movedim((-2, -1), (dim1, dim2))
