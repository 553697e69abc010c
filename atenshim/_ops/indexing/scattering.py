"""Writing and reducing elements into the places that an index or a mask names."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from atenshim._core.arguments import broadcast_shapes, wrap_dim
from atenshim._core.registry import declaration_of, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Number, Operand
from atenshim._kernels.arrays import Array
from atenshim._kernels.cells import Cells
from atenshim._ops.creation.factories import checked_number
from atenshim._ops.indexing.gathering import no_cells, require_mask
from atenshim._primitives.cells import REDUCTIONS, Update, updating
from atenshim._primitives.checks import require_dtype
from atenshim._primitives.index_checks import BadIndexError, cells_along, in_range, index_array, slices_along

_LEGACY_REDUCTIONS = {"add": "sum", "multiply": "prod"}
_OTHER_NAMES = {"max": "amax", "min": "amin"}


def checked_reduction(op_name: str, input: Tensor, reduce: str, allowed: Collection[str]) -> str:
    if (name := _OTHER_NAMES.get(reduce, reduce)) not in allowed:
        raise RuntimeError(f"{op_name}(): reduce must be one of {', '.join(allowed)}, but got {reduce!r}")
    if (input.is_complex() and name in ("amax", "amin")) or (name == "mean" and not input.dtype.category):
        raise NotImplementedError(f"\"{op_name}\" with reduce={reduce!r} not implemented for '{input.dtype.name}'")
    return name


def _slices(op_name: str, input: Tensor, dim: int, index: Tensor, source: Tensor) -> tuple[Cells, Tensor]:
    """The slices of `input` that `index` names, and `source`, which must hold one slice for each."""
    cells = slices_along(op_name, input._shape, dim, index)
    require_dtype(op_name, input, source)
    if (source._shape or (1,)) != cells.picked_shape:
        raise BadIndexError(
            f"{op_name}(): for an input of size {list(input.shape)} and {index.numel()} indices along dim {dim}, "
            f"source must have size {list(cells.picked_shape)}, but has {list(source.shape)}"
        )
    return cells, source


@updating(op(inplace=True))
def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1) -> Update:
    """A copy with slice k of `alpha * source` added to slice `index[k]` along `dim`. Repeats add up."""
    cells, values = _slices("index_add", input, dim, index, source)
    if alpha != 1:
        values = values * wrap(checked_number(alpha, input.dtype))
    return Update(input, cells, values, "sum")


@updating(op(inplace=True))
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Update:
    """A copy with slice `index[k]` along `dim` replaced by slice k of `source`."""
    return Update(input, *_slices("index_copy", input, dim, index, source))


@updating(op(inplace=True))
def index_reduce(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Update:
    """Like `index_add`, but combining slices by "prod", "mean", "amax" or "amin"."""
    reduce = checked_reduction("index_reduce", input, reduce, ("prod", "mean", "amax", "amin"))
    return Update(input, *_slices("index_reduce", input, dim, index, source), reduce, include_self)


@updating(op(inplace=True, overloads="int_Scalar int_Tensor"))
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Update:
    """A copy with the slices at `index` along `dim` set to `value`."""
    cells = slices_along("index_fill", input._shape, dim, index, wraps=True)
    if not isinstance(value, Tensor):
        return Update(input, cells, wrap(checked_number(value, input.dtype)))
    if value.ndim:
        raise RuntimeError(f"index_fill() takes a number or a 0-dim tensor, not one of size {list(value.shape)}")
    if value.requires_grad:  # a slice that is named twice must count once in the value's gradient
        cells = Cells(cells.shape, cells.dims, (np.unique(cells.coordinates[0]),))
    return Update(input, cells, value.to(input.dtype))


def _flat_cells(shape: tuple[int, ...], positions: Array) -> Cells:
    """The cells at some positions in row-major order."""
    if len(shape) < 2 or not positions.size:
        return Cells(shape or (1,), tuple(range(len(shape) or 1)), (positions,) * (len(shape) or 1))
    return Cells(shape, tuple(range(len(shape))), np.unravel_index(positions, shape))


@updating(op(inplace=True))
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Update:
    """A copy with `source` assigned at the flat positions `index`, or added there with `accumulate`."""
    positions = in_range(index_array("put", index).reshape(-1), input.numel(), 0, wraps=True)
    require_dtype("put", input, source)
    if source.numel() != len(positions):
        raise IndexError(f"put(): source has {source.numel()} elements, but index has {len(positions)}")
    return Update(input, _flat_cells(input._shape, positions), source.reshape(-1), "sum" if accumulate else None)


@updating(op(inplace=True))
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Update:
    """A copy whose cells under `mask` take the elements of `source`, one after another."""
    require_mask("masked_scatter", mask)
    require_dtype("masked_scatter", input, source)
    shape = broadcast_shapes(input._shape, mask._shape)
    positions = np.flatnonzero(np.broadcast_to(mask._array, shape))
    if source.numel() < len(positions):
        raise RuntimeError(f"masked_scatter(): the mask has {len(positions)} ones, but source only {source.numel()}")
    target = input if shape == input._shape else input.expand(shape)
    return Update(target, _flat_cells(shape, positions), source.reshape(-1)[: len(positions)])


def _elements(op_name: str, input: Tensor, dim: int, index: Tensor, src: Operand) -> tuple[Cells, Tensor]:
    """The cells of `input` that `index` names, and the part of `src` that has the index's size."""
    dim = wrap_dim(dim, input.ndim)
    if isinstance(src, Tensor):
        require_dtype(op_name, input, src)
    cells = cells_along(op_name, input._shape, dim, index) if index.numel() else no_cells(input._shape)
    if not isinstance(src, Tensor):
        return cells, wrap(checked_number(src, input.dtype))
    if not index.numel():
        return cells, src.reshape(-1)[:0].reshape(cells.picked_shape)
    wanted, shape = cells.picked_shape, src._shape or (1,)
    if shape == wanted:
        return cells, src
    if len(shape) != len(wanted) or any(size < needed for size, needed in zip(shape, wanted, strict=True)):
        raise RuntimeError(
            f"{op_name}(): Expected index {list(index.shape)} to have the dims of src {list(src.shape)}, "
            "and to be no larger in any"
        )
    return cells, src[tuple(map(slice, wanted))]


@updating(op(inplace=True, overloads="src value reduce value_reduce src_out value_out"))
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Update:
    """A copy with `src` or `value` written where `gather` would read. For dim 0, `out[index[i, j], j] = src[i, j]`."""
    if (source := value if src is None else src) is None or (src is not None and value is not None):
        raise TypeError("scatter() takes exactly one of src and value")
    if reduce is not None:
        reduce = _LEGACY_REDUCTIONS[checked_reduction("scatter", input, reduce, _LEGACY_REDUCTIONS)]
    return Update(input, *_elements("scatter", input, dim, index, source), reduce)


@updating(op(inplace=True))
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Update:
    """Like `scatter`, but adding to the cells, so that repeated indices add up."""
    return Update(input, *_elements("scatter_add", input, dim, index, src), "sum")


@updating(op(inplace=True, overloads="two two_out"))
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Update:
    """Like `scatter`, but what meets in a cell is combined by "sum", "mean", "prod", "amin" or "amax".

    Without `include_self`, a cell that receives anything leaves its old value out.
    """
    reduce = checked_reduction("scatter_reduce", input, reduce, REDUCTIONS)
    return Update(input, *_elements("scatter_reduce", input, dim, index, src), reduce, include_self)


for _adding in (index_add, scatter_add):
    declaration_of(_adding).saves_input = False
