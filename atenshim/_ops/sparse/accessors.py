"""A sparse tensor's parts."""

from __future__ import annotations

from atenshim._core.registry import method
from atenshim._core.tensor import Tensor, wrap
from atenshim._pattern.validation import require_canonical
from atenshim._primitives.entries import exposed_values, storage_of
from atenshim._primitives.meta import components
from atenshim.c10 import Layout

_BY_ROW, _BY_COLUMN = (Layout.SparseCsr, Layout.SparseBsr), (Layout.SparseCsc, Layout.SparseBsc)


def require_layout(name: str, input: Tensor, *layouts: Layout) -> None:
    if input.layout not in layouts:
        kind = NotImplementedError if name.startswith("_") else RuntimeError
        raise kind(f"{name} expected layout {' or '.join(map(str, layouts))} but got {input.layout}")


def _require_coalesced(name: str, input: Tensor) -> None:
    if input.is_sparse and not input.is_meta and not is_coalesced(input):
        raise RuntimeError(f"{name}() needs a coalesced tensor, and this one is uncoalesced; call coalesce() first")


@method
def _indices(input: Tensor) -> Tensor:
    require_layout("_indices", input, Layout.Sparse)
    return components(input)[0]


@method
def _values(input: Tensor) -> Tensor:
    require_layout("_values", input, Layout.Sparse)
    if input._sparse is None:
        return components(input)[-1]
    return wrap(input._sparse.reachable_values())._share_version(input._shared_version())


@method
def indices(input: Tensor) -> Tensor:
    require_layout("indices", input, Layout.Sparse)
    _require_coalesced("indices", input)
    return components(input)[0]


@method
def values(input: Tensor) -> Tensor:
    require_layout("values", input, Layout.Sparse, *_BY_ROW, *_BY_COLUMN)
    _require_coalesced("values", input)
    return components(input)[-1] if input.is_meta else exposed_values(input)._hold(storage_of(input).reachable_values())


def _index_accessor(name: str, layouts: tuple[Layout, ...], position: int) -> None:
    def access(input: Tensor) -> Tensor:
        require_layout(name, input, *layouts)
        return components(input)[position]

    method(name=name)(access)


_index_accessor("crow_indices", _BY_ROW, 0)
_index_accessor("col_indices", _BY_ROW, 1)
_index_accessor("ccol_indices", _BY_COLUMN, 0)
_index_accessor("row_indices", _BY_COLUMN, 1)


@method
def _nnz(input: Tensor) -> int:
    require_layout("_nnz", input, Layout.Sparse, *_BY_ROW, *_BY_COLUMN)
    return components(input)[-2].size(-1) if input._sparse is None else input._sparse.nnz


@method
def sparse_dim(input: Tensor) -> int:
    if input.is_sparse:
        return input.ndim - dense_dim(input)
    return 2 if input.layout.is_compressed else 0


@method
def dense_dim(input: Tensor) -> int:
    if input._sparse is not None:
        return input.ndim - input._sparse.indexed_dim
    if input.layout is Layout.Strided:
        return input.ndim
    index = components(input)[0]
    return input.ndim - (len(index) if input.is_sparse else index.ndim + 1)


@method
def _dimI(input: Tensor) -> int:
    require_layout("_dimI", input, Layout.Sparse)
    return sparse_dim(input)


@method
def _dimV(input: Tensor) -> int:
    require_layout("_dimV", input, Layout.Sparse)
    return dense_dim(input)


@method
def is_coalesced(input: Tensor) -> bool:
    require_layout("is_coalesced", input, Layout.Sparse)
    return storage_of(input).pattern.coalesced


@method
def _coalesced_(input: Tensor, coalesced: bool) -> Tensor:
    """Set the flag. A false claim is refused."""
    require_layout("_coalesced_", input, Layout.Sparse)
    storage = storage_of(input)
    pattern = storage.pattern
    if coalesced:
        require_canonical(pattern)
    storage.relabel(pattern.as_coo(coalesced))
    return input
