"""Concatenating SparseTensors."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import atenshim
from atenshim import Tensor
from atenshim._core.arguments import wrap_dim
from atenshim.extensions.sparse.tensor import SparseTensor

# The index tensors that a result keeps at hand when all its parts had them, by the dims along which they are joined.
_INHERITED = {
    (0,): ("rowptr", "rowcount"),
    (1,): ("colptr", "colcount"),
    (0, 1): ("rowptr", "rowcount", "colptr", "colcount", "csr2csc", "csc2csr"),
}


def _coordinate(parts: list[Tensor], sizes: list[int], stacked: bool) -> tuple[Tensor, int]:
    """One coordinate of all entries, and the size of its dim."""
    if not stacked:
        return atenshim.cat(parts), max(sizes)
    *offsets, total = accumulate(sizes, initial=0)
    return atenshim.cat([part + offset for part, offset in zip(parts, offsets, strict=True)]), total


def cat(tensors: Sequence[SparseTensor], dim: int | Sequence[int]) -> SparseTensor:
    """Join by rows, by columns, along a dim of the values, or for `dim=(0, 1)` along the diagonal."""
    if not tensors:
        raise ValueError("cat() needs at least one SparseTensor")
    first = tensors[0]
    dims = tuple(sorted(wrap_dim(each, first.dim()) for each in ([dim] if isinstance(dim, int) else dim)))
    if len(dims) == 1 and dims[0] > 1:
        return first.set_value(atenshim.cat([each._values_or_ones() for each in tensors], dims[0] - 1))
    if dims not in _INHERITED:
        raise ValueError(f"cat() joins along one dim, or along (0, 1), but got {dim}")
    row, rows = _coordinate([each.storage.row() for each in tensors], [each.size(0) for each in tensors], 0 in dims)
    col, columns = _coordinate([each.storage.col() for each in tensors], [each.size(1) for each in tensors], 1 in dims)
    valued = next((each for each in tensors if each.has_value()), None)
    value = None if valued is None else atenshim.cat([each._values_or_ones(valued.dtype()) for each in tensors])
    result = SparseTensor(row, None, col, value, (rows, columns), is_sorted=0 in dims, trust_data=True)
    for name in _INHERITED[dims]:
        if all(getattr(each.storage, f"has_{name}")() for each in tensors):
            getattr(result.storage, name)()
    return result
