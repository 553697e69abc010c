"""Picking elements by index or by mask."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np

from atenshim._core.arguments import broadcast_shapes, wrap_dim
from atenshim._core.derivative import record
from atenshim._core.graph import Gradients
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.cells import Cells
from atenshim._pattern.pattern import Coo
from atenshim._primitives.cells import take_cells
from atenshim._primitives.entries import assemble
from atenshim._primitives.index_checks import cells_along, in_range, index_array, nonzero_coordinates, slices_along
from atenshim.c10 import ScalarType


@op
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The slices along `dim` that the 1-D `index` names, in its order."""
    cells = slices_along("index_select", input._shape, dim, index)
    if not input.ndim and index.numel() != 1:
        raise RuntimeError(f"index_select() on a 0-dim tensor takes one index, not {index.numel()}")
    result = take_cells("index_select", input, cells)
    return result if input.ndim else result.reshape(())


def no_cells(shape: tuple[int, ...]) -> Cells:
    return Cells(shape or (1,), (0,), (np.empty(0, np.int64),))


@op
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """Look up one element along `dim` for each cell of `index`. For dim 0, `out[i, j] = input[index[i, j], j]`."""
    dim = wrap_dim(dim, input.ndim)
    cells = cells_along("gather", input._shape, dim, index) if index.numel() else no_cells(input._shape)
    result = take_cells("gather", input, cells)
    if sparse_grad and result.requires_grad and input.ndim and index.numel():
        _give_sparse_gradient(result, input, dim, index)
    return result if result._shape == index._shape else result.reshape(index._shape)


def _give_sparse_gradient(result: Tensor, input: Tensor, dim: int, index: Tensor) -> None:
    shape, coordinates = input._shape, np.indices(index._shape or (1,))
    coordinates[dim] = index._array

    def backward(grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
        assert grads[0] is not None
        values = grads[0].reshape(-1)
        return [
            assemble(Coo(shape, [axis.ravel() for axis in coordinates], len(values), coalesced=len(values) < 2), values)
        ]

    record("GatherBackward0", [input], [result], backward)


@op
def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at these positions of the flattened input, in the shape of `index`."""
    positions = in_range(index_array("take", index), input.numel(), 0, wraps=True)
    return take_cells("take", input.reshape(-1), Cells((input.numel(),), (0,), (positions,)))


@op
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """`gather` with broadcasting, as for the result of `argsort`. Without `dim`, both are flattened."""
    if dim is None:
        return gather(input.reshape(-1), 0, indices.reshape(-1))
    if input.ndim != indices.ndim:
        raise RuntimeError(
            f"take_along_dim(): input has {input.ndim} dims and indices {indices.ndim}, and they must agree"
        )
    dim = wrap_dim(dim, input.ndim, scalar_ok=False)
    common = broadcast_shapes(*((*shape[:dim], 1, *shape[dim + 1 :]) for shape in (input._shape, indices._shape)))
    shape = (*common[:dim], -1, *common[dim + 1 :])
    positions = wrap(in_range(index_array("take_along_dim", indices), input._shape[dim], dim, wraps=True))
    return gather(input.expand(shape), dim, positions.expand(shape))


def require_mask(op_name: str, mask: Tensor) -> None:
    if mask.dtype is not ScalarType.Bool:
        raise RuntimeError(f"{op_name}(): expected BoolTensor for mask, but got {mask.dtype}")


@op
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements where `mask` is True, after broadcasting."""
    require_mask("masked_select", mask)
    shape = broadcast_shapes(input._shape, mask._shape) or (1,)
    return (input if input._shape == shape else input.expand(shape))[mask.to_dense().expand(shape)]


@overload
def nonzero(input: Tensor, *, as_tuple: Literal[False] = False) -> Tensor: ...
@overload
def nonzero(input: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
@overload
def nonzero(input: Tensor, *, as_tuple: bool) -> Any: ...
@op
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """One row of coordinates for each nonzero element; with `as_tuple`, one tensor for each dim."""
    coordinates = nonzero_coordinates(input._array)
    if as_tuple:
        return tuple(wrap(np.ascontiguousarray(axis)) for axis in coordinates)
    rows = np.stack(coordinates, axis=1)
    return wrap(rows if input.ndim else rows[:, :0])


@op
def argwhere(input: Tensor) -> Tensor:
    """One row of coordinates for each nonzero element."""
    rows: Tensor = nonzero(input)
    return rows
