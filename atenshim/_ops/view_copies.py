"""The functional forms of views: a copy of one, or a copy of the whole with one replaced."""

from __future__ import annotations

import operator

from atenshim._core.arguments import wrap_dim
from atenshim._core.registry import function, op
from atenshim._core.tensor import Tensor
from atenshim._ops.index_checks import require_tensor
from atenshim._ops.rearranging import fresh_copy
from atenshim._ops.views import recorded_as


@op
def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    return fresh_copy(input.narrow(dim, start, length))


@function(overloads="int int_out")
def select_copy(input: Tensor, dim: int, index: int) -> Tensor:
    return fresh_copy(input.select(dim, index))


def _with_part_replaced(op_name: str, input: Tensor, key: tuple[int | slice, ...], src: Tensor) -> Tensor:
    require_tensor(op_name, "src", src)
    if (shape := input[key]._shape) != src._shape:
        raise RuntimeError(f"{op_name}(): expected src to have size {list(shape)}, but it has {list(src.shape)}")
    result = input.clone()
    result[key] = src
    return recorded_as(op_name, result)


@op
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    before = (slice(None),) * wrap_dim(dim, input.ndim, scalar_ok=False)
    return _with_part_replaced("select_scatter", input, (*before, operator.index(index)), src)


@op
def slice_scatter(
    input: Tensor, src: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    if step <= 0:
        raise RuntimeError(f"slice step must be positive, but is {step}")
    before = (slice(None),) * wrap_dim(dim, input.ndim, scalar_ok=False)
    return _with_part_replaced("slice_scatter", input, (*before, slice(start, end, step)), src)


@op
def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    result = input.clone()
    require_tensor("diagonal_scatter", "src", src)
    if (target := result.diagonal(offset, dim1, dim2))._shape != src._shape:
        raise RuntimeError(f"diagonal_scatter(): expected src of size {list(target.shape)}, not {list(src.shape)}")
    target.copy_(src)
    return result
