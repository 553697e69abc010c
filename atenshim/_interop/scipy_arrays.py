"""To and from SciPy's sparse arrays."""

from __future__ import annotations

import sys
from pkgutil import resolve_name
from typing import Any

import numpy as np

from atenshim._core.grad_mode import mode
from atenshim._core.registry import attach, export
from atenshim._core.tensor import Tensor
from atenshim._interop.loans import Loan
from atenshim._kernels.arrays import Array, index_type
from atenshim._ops.creation.construction import as_tensor
from atenshim._pattern.conversion import convert
from atenshim._pattern.pattern import Compressed, Pattern, grid
from atenshim._pattern.validation import validated
from atenshim._primitives.entries import Entries, entries, owned, storage_of
from atenshim.c10 import Layout
from atenshim.c10.limits import check_shape

# By SciPy's name for a format, which starts the name of its class.
_LAYOUTS = {
    container.removeprefix("scipy.sparse.").removesuffix("_array"): layout
    for layout in Layout
    if (container := layout.row.container or "").startswith("scipy.") and not layout.row.transposed
}


def is_scipy_sparse(candidate: object) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")  # nothing can be one before SciPy has been imported
    return scipy_sparse is not None and scipy_sparse.issparse(candidate)


def require_detached(name: str, tensor: Any) -> None:
    if tensor.requires_grad and mode.recording:
        raise RuntimeError(f"Can't call {name}() on a Tensor that requires grad. Call detach() first.")


def _private_indices(pattern: Pattern) -> tuple[Array, ...]:
    return (pattern.pointers, pattern.indices) if isinstance(pattern, Compressed) else pattern.coords


def _checked_parts(array: Any) -> tuple[Pattern, tuple[Array, ...], Array]:
    """The pattern, with the array's own indices and values. SciPy's word for their validity is not taken."""
    check_shape(array.shape)
    if array.ndim != 2 and array.format != "coo":
        array = array.tocoo(copy=True)
    elif array.format not in _LAYOUTS:
        array = array.tocsr()
    layout, block = _LAYOUTS[array.format], tuple(array.blocksize) if array.format == "bsr" else ()
    if layout is Layout.Sparse:
        indices, values = tuple(array.coords), array.data
        fits = len(indices) == array.ndim and all(coord.shape == values.shape for coord in indices)
    else:
        count = array.indptr[-1]  # SciPy allows spare room after the entries
        indices, values = (array.indptr, array.indices[:count]), array.data[:count]
        fits = len(values) == len(indices[1]) and len(array.indptr) == grid(layout, array.shape, block)[0] + 1
    if not fits:
        raise RuntimeError(f"from_scipy(): the lengths of the {array.format} array's indices and data do not agree")
    return (
        validated(layout, array.shape, [np.stack(indices)] if layout is Layout.Sparse else indices, block),
        indices,
        values,
    )


@export
def from_scipy(array: Any, *, copy: bool = False) -> Tensor:
    """A SciPy sparse array as a sorted, duplicate-free tensor.

    It shares the values of a COO, CSR, CSC or BSR array that is so already.
    """
    if not is_scipy_sparse(array):
        raise TypeError(f"from_scipy(): expected a SciPy sparse array or matrix, but got {type(array).__name__}")
    pattern, indices, data = _checked_parts(array)
    result = _canonical(pattern, data.copy() if copy else data)
    if np.may_share_memory(storage_of(result).values, data):
        Loan(result._shared_version(), data, _private_indices(pattern), indices)
    return result


def taken_from_scipy(array: Any) -> Tensor:
    """`from_scipy` for an array that nobody else holds, whose values need neither a copy nor a watch."""
    pattern, _, data = _checked_parts(array)
    return _canonical(pattern, data)


def _canonical(pattern: Pattern, data: Array) -> Tensor:
    stored = Entries(pattern, as_tensor(data).reshape(pattern.count))
    return (stored.coalesced() if pattern.layout is Layout.Sparse else stored.canonical()).tensor()


def _as_scipy_holds(stored: Entries) -> Entries:
    """Canonical, since SciPy sorts anything else in place, and in a layout and dtype that it has."""
    pattern = stored.pattern
    if pattern.layout is Layout.Sparse or pattern.batch_dim or stored.dense_shape:
        stored = stored.scalars().coalesced()
    elif pattern.layout.row.transposed:
        stored = stored.moved(convert(pattern, pattern.transposed().layout, pattern.block, pattern.index_dtype))
    pattern, values = stored.canonical()
    return Entries(pattern, (values if values.dtype.row.in_scipy else values.to(values.dtype.opmath)).contiguous())


@attach
def to_scipy(self: Tensor, *, copy: bool = False) -> Any:
    """The tensor as a sorted, duplicate-free SciPy sparse array.

    It shares the values of a COO, CSR, CSC or BSR tensor that is so already.
    """
    if self.layout is Layout.Strided or not self.ndim:
        raise TypeError(
            f"to_scipy() needs a sparse tensor with at least one dim, not {self.layout} of size {list(self.shape)}; "
            "use numpy() or to_sparse()"
        )
    require_detached("to_scipy", self)
    stored = _as_scipy_holds(entries(self))
    pattern, values = owned(stored, self) if copy else stored
    data, ours = values._array.reshape(pattern.value_shape), _private_indices(pattern)
    indices = [index.astype(index_type(max(pattern.count, *pattern.shape))) for index in ours]
    if np.may_share_memory(data, storage_of(self).values):
        indices = Loan(self._shared_version(), data, ours, indices).handles()
    parts = (data, tuple(indices)) if pattern.layout is Layout.Sparse else (data, *indices[::-1])
    result = resolve_name(str(pattern.layout.row.container))(parts, shape=pattern.shape)
    result.data, result.has_canonical_format = data, True  # the constructor copies a small part of a large array
    return result
