"""The diagonals of a SparseTensor. `k` counts from the main one towards the upper right."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import atenshim
from atenshim import Tensor
from atenshim.extensions._indices import long_tensor

if TYPE_CHECKING:
    from atenshim.extensions.sparse.tensor import SparseTensor


def _rows_of_diagonal(src: SparseTensor, k: int) -> Tensor:
    first = max(-k, 0)
    return atenshim.arange(first, max(min(src.size(0), src.size(1) - k), first))


def remove_diag(src: SparseTensor, k: int = 0) -> SparseTensor:
    """Without the entries of one diagonal. The counts of rows and columns stay cached if they were."""
    row, col, _ = src.coo()
    result = src.masked_select_nnz(row + k != col)
    for name in {"rowcount", "colcount"}.intersection(src.storage.cached_keys()):
        getattr(result.storage, name)()
    return result


def set_diag(src: SparseTensor, values: Tensor | None = None, k: int = 0) -> SparseTensor:
    """With one diagonal filled by `values`, or else by ones."""
    (row, col, value), new_row = src.coo(), _rows_of_diagonal(src, k)
    kept = np.flatnonzero((row + k != col)._array)
    places = src.storage._keys()[kept].searchsorted((new_row * (src.size(1) + 1) + k)._array)
    order = long_tensor(np.insert(kept, places, len(col) + np.arange(len(new_row))))
    if value is None and values is not None:
        value = values.new_ones(len(col), *values.shape[1:])
    if value is not None:
        new_value = value.new_ones(()) if values is None else values.to(value.dtype)
        value = atenshim.cat([value, new_value.expand(len(new_row), *value.shape[1:])])[order]
    row, col = atenshim.cat([row, new_row])[order], atenshim.cat([col, new_row + k])[order]
    return type(src)(row, None, col, value, src.sparse_sizes(), is_sorted=True, trust_data=True)


def fill_diag(src: SparseTensor, fill_value: float, k: int = 0) -> SparseTensor:
    """With one diagonal filled by a number."""
    return set_diag(src, None if fill_value == 1 else atenshim.tensor(fill_value, dtype=src.dtype()), k)


def get_diag(src: SparseTensor) -> Tensor:
    """The main diagonal, as a strided tensor."""
    (row, col, _), value = src.coo(), src._values_or_ones()
    on_diagonal = row == col
    return value.new_zeros(min(src.sparse_sizes()), *value.shape[1:]).index_put_(
        (row[on_diagonal],), value[on_diagonal]
    )
