"""Sparse tensors from index and value tensors, which they alias."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from atenshim._core.arguments import int_tuple
from atenshim._core.registry import aten, function
from atenshim._core.size import Size
from atenshim._core.storage import IndexMemory, SparseStorage
from atenshim._core.tensor import Tensor, wrap_sparse
from atenshim._core.types import Shape
from atenshim._ops.creation.construction import tensor
from atenshim._ops.creation.factories import empty_sparse
from atenshim._pattern.pattern import grid
from atenshim._pattern.validation import index_names, require_canonical
from atenshim._primitives.entries import link_to_values
from atenshim._primitives.meta import described, meta_tensor
from atenshim._primitives.options import Options, Request, resolve
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.device import META
from atenshim.c10.limits import check_shape


class _InvariantChecks(threading.local):
    strict = False  # what check_invariants=None means: also refuse unsorted and repeated compressed indices


invariant_checks = _InvariantChecks()


def _request(name: str, layout: Layout, options: Options, values: Tensor | None) -> Request:
    if options.get("layout") not in (None, layout):
        raise RuntimeError(f"{name}(): layout must be {layout}, not {options['layout']}")
    return resolve(options, values)._replace(layout=layout)


def _as_values(values: Any, options: Options) -> Tensor:
    if not isinstance(values, Tensor):
        return tensor(values, dtype=options.get("dtype"))
    if values.layout is not Layout.Strided:
        raise RuntimeError(f"the values must be strided, and these are {values.layout}")
    return values.to(dtype=options["dtype"]) if options.get("dtype") else values


def _build(
    request: Request,
    shape: Shape,
    indices: Sequence[Tensor],
    values: Tensor,
    check: bool | None,
    coalesced: bool = False,
) -> Tensor:
    check_shape(shape)
    if values.is_meta or any(index.is_meta for index in indices):
        if request.device is not META:
            raise NotImplementedError("a meta tensor has no data, so a sparse tensor on the CPU cannot be made of it")
        parts = [described(part, part.dtype) for part in (*indices, values)]
        return request.finish(meta_tensor(shape, values.dtype, request.layout, parts))
    memory = [IndexMemory(index._array, index._shared_version()) for index in indices]
    storage = SparseStorage.unchecked(request.layout, Size(shape), memory, values._array, coalesced)
    if check is not False:
        pattern = storage.pattern
        if request.layout.is_compressed and (check or invariant_checks.strict):
            require_canonical(pattern)
    return request.finish(link_to_values(wrap_sparse(storage), values))


@function(overloads="size indices indices_size")
def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Shape | None = None,
    *,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A COO tensor that holds `values[k]` in the cell `indices[:, k]`.

    `indices` has a row for each sparse dim and a column for each entry. Any dims of `values` after the first are
    dense dims. Absent cells are zero, and entries that name the same cell add up. Without `size`, the tensor is just
    large enough for its indices. With `size` alone, it has no entries.

    Tensors that need no cast are shared, not copied. Gradients flow back to `values`, one for each entry.
    Indices are checked at once, or at first use with `check_invariants=False`. `is_coalesced=True` says that they are
    sorted and distinct.

    >>> torch.sparse_coo_tensor([[0, 1, 1], [2, 0, 0]], [5, 1, 2], (2, 3)).to_dense().tolist()
    [[0, 0, 5], [3, 0, 0]]
    """
    if values is None:
        if (indices is None) == (size is None):
            raise TypeError("sparse_coo_tensor() takes indices and values, or a size alone")
        request = _request("sparse_coo_tensor", Layout.Sparse, options, None)
        return empty_sparse(request, int_tuple((), indices if size is None else size))
    values = _as_values(values, options)
    request = _request("sparse_coo_tensor", Layout.Sparse, options, values)
    if not isinstance(indices, Tensor):
        indices = tensor(indices, dtype=ScalarType.Long)
    elif indices.dtype is not ScalarType.Long:
        indices = indices.long()
    if indices.layout is not Layout.Strided or indices.ndim != 2:
        raise RuntimeError(f"indices must be a strided sparse_dim x nnz tensor, but got size {list(indices.shape)}")
    if not values.ndim:
        values = values.unsqueeze(0)
    (sparse_dim, nnz), dense_shape = indices._shape, values._shape[1:]
    if len(values) != nnz:
        raise RuntimeError(f"there are {nnz} indices for {len(values)} values, and their nnz must agree")
    if size is None:
        shape = (*(max(int(row.max()) + 1, 0) if nnz else 0 for row in indices._array), *dense_shape)
    elif len(shape := int_tuple((), size)) != sparse_dim + len(dense_shape):
        raise RuntimeError(
            f"number of dimensions must be sparse_dim ({sparse_dim}) + dense_dim ({len(dense_shape)}), "
            f"but got {len(shape)}"
        )
    if shape[sparse_dim:] != dense_shape:
        raise RuntimeError(
            f"values has incorrect size, expected {[nnz, *shape[sparse_dim:]]}, got {list(values.shape)}"
        )
    return _build(request, shape, [indices], values, check_invariants, bool(is_coalesced))


def _as_indices(indices: Any, name: str) -> Tensor:
    if not isinstance(indices, Tensor):
        indices = tensor(indices)
        indices = indices if indices.numel() else indices.long()
    if indices.dtype not in (ScalarType.Int, ScalarType.Long):
        raise RuntimeError(f"{name} must have dtype int32 or int64, but has {indices.dtype}")
    if indices.layout is not Layout.Strided or not indices.ndim:
        raise RuntimeError(f"{name} must be a strided tensor with at least one dim, but has size {list(indices.shape)}")
    return indices  # type: ignore[no-any-return]


def _compressed_shape(layout: Layout, pointers: Tensor, indices: Tensor, values: Tensor, size: Shape | None) -> Shape:
    """The size, inferred if need be, once the three tensors' shapes are known to fit it."""
    names, rank = index_names(layout), pointers.ndim
    batch, leading = pointers._shape[:-1], rank + 2 * layout.is_blocked
    if indices._shape[:-1] != batch or values._shape[:rank] != indices._shape or values.ndim < leading:
        raise RuntimeError(
            f"the sizes of {names[0]} {list(pointers.shape)}, {names[1]} {list(indices.shape)} and values "
            f"{list(values.shape)} do not agree on the batch, nnz and block dims of {layout}"
        )
    block, dense_shape = values._shape[rank:leading], values._shape[leading:]
    if 0 in block:
        raise RuntimeError(f"blocksize must be positive, but values have blocks of {block}")
    if size is None:
        extent = [pointers._shape[-1] - 1, int(np.max(indices._array, initial=-1)) + 1][
            :: -1 if layout.by_column else 1
        ]
        size = (*batch, *(count * scale for count, scale in zip(extent, block or (1, 1), strict=True)), *dense_shape)
    shape = int_tuple((), size)
    if len(shape) < rank + 1 or (shape[: rank - 1], shape[rank + 1 :]) != (batch, dense_shape):
        raise RuntimeError(
            f"size {list(shape)} must be the batch dims {list(batch)}, two sparse dims "
            f"and the dense dims {list(dense_shape)}"
        )
    check_blocksize(shape[: rank + 1], block)
    if pointers._shape[-1] != (expected := grid(layout, shape[: rank + 1], block)[0] + 1):
        raise RuntimeError(
            f"{names[0]} must have length {expected} for size {list(shape)}, but has {pointers._shape[-1]}"
        )
    return shape


def check_blocksize(shape: Shape, block: tuple[int, ...]) -> None:
    if block and (len(block) != 2 or len(shape) < 2 or min(block) < 1 or shape[-2] % block[0] or shape[-1] % block[1]):
        raise RuntimeError(
            f"the sparse size {tuple(shape[-2:])} must be divisible by a positive blocksize, not {block}"
        )
    if block and block[0] * block[1] >= 2**31 - 1:
        raise RuntimeError(f"a block holds fewer than 2**31 - 1 values, but blocksize is {block}")


@function(overloads="comp_plain_value comp_plain_value_size")
def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: Shape | None = None,
    *,
    check_invariants: bool | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A tensor in the compressed `layout` that is named, from its pointers, indices and values.

    The arguments are those of `sparse_csr_tensor` and its three relatives. Absent cells are zero, and gradients flow
    back to `values`. Unsorted and repeated plain indices are accepted, except with `check_invariants=True`.

    >>> torch.sparse_compressed_tensor([0, 1, 2], [1, 0], [5, 7], layout=torch.sparse_csc).to_dense().tolist()
    [[0, 7], [5, 0]]
    """
    if not isinstance(layout := options.get("layout"), Layout) or not layout.is_compressed:
        raise RuntimeError(f"sparse_compressed_tensor(): expected a sparse compressed layout, but got {layout}")
    values = _as_values(values, options)
    pointers, indices = map(_as_indices, (compressed_indices, plain_indices), index_names(layout))
    if pointers.dtype is not indices.dtype:
        raise RuntimeError(
            f"the pointers are {pointers.dtype} and the indices {indices.dtype}, and they need one dtype"
        )
    shape = _compressed_shape(layout, pointers, indices, values, size)
    return _build(resolve(options, values), shape, [pointers, indices], values, check_invariants)


def _compressed(layout: Layout, parts: tuple[Any, ...], check_invariants: bool | None, options: Options) -> Tensor:
    _request(f"{layout.row.python_name}_tensor", layout, options, None)
    options["layout"] = layout
    return sparse_compressed_tensor(*parts, check_invariants=check_invariants, **options)


@function(overloads="crow_col_value crow_col_value_size")
def sparse_csr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: Shape | None = None,
    *,
    check_invariants: bool | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A matrix in the compressed sparse row (CSR) layout, which stores its entries row by row.

    Row i holds `values[crow_indices[i]:crow_indices[i + 1]]`, in the columns that the same slice of `col_indices`
    names. Absent cells are zero. Without `size`, the matrix is just wide enough for its indices. Leading dims on all
    three arguments make a batch, and trailing dims on `values` are dense dims.

    Tensors that need no cast are shared, not copied, and the two index tensors are both int32 or both int64.
    Gradients flow back to `values`, one for each entry. The options are `dtype`, `device` and `requires_grad`.

    Indices are checked at once, or at first use with `check_invariants=False`. A row's columns may be unsorted, and
    repeated ones add up; `check_invariants=True` refuses both.

    >>> values = torch.tensor([5.0, 6.0, 7.0], requires_grad=True)
    >>> a = torch.sparse_csr_tensor([0, 1, 3], [2, 0, 1], values, (2, 3))
    >>> a.to_dense().tolist()
    [[0.0, 0.0, 5.0], [6.0, 7.0, 0.0]]
    >>> (a @ torch.tensor([1.0, 2.0, 3.0])).sum().backward()
    >>> values.grad
    tensor([3., 1., 2.])
    """
    return _compressed(Layout.SparseCsr, (crow_indices, col_indices, values, size), check_invariants, options)


@function(overloads="ccol_row_value ccol_row_value_size")
def sparse_csc_tensor(
    ccol_indices: Any,
    row_indices: Any,
    values: Any,
    size: Shape | None = None,
    *,
    check_invariants: bool | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A matrix in the compressed sparse column (CSC) layout, which stores its entries column by column.

    Column j holds `values[ccol_indices[j]:ccol_indices[j + 1]]`, in the rows that the same slice of `row_indices`
    names. Absent cells are zero, and gradients flow back to `values`. The rest is as in `sparse_csr_tensor`.

    >>> torch.sparse_csc_tensor([0, 1, 2, 3], [1, 1, 0], [6, 7, 5]).to_dense().tolist()
    [[0, 0, 5], [6, 7, 0]]
    """
    return _compressed(Layout.SparseCsc, (ccol_indices, row_indices, values, size), check_invariants, options)


@function(overloads="crow_col_value crow_col_value_size")
def sparse_bsr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: Shape | None = None,
    *,
    check_invariants: bool | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A matrix in the block sparse row (BSR) layout: CSR whose entries are dense blocks of one size.

    `values` has the shape (blocks, height, width), and the indices count blocks, not cells. Absent blocks are zero,
    and gradients flow back to every cell of `values`. The rest is as in `sparse_csr_tensor`.

    >>> torch.sparse_bsr_tensor([0, 1], [1], [[[1, 2], [3, 4]]]).to_dense().tolist()
    [[0, 0, 1, 2], [0, 0, 3, 4]]
    """
    return _compressed(Layout.SparseBsr, (crow_indices, col_indices, values, size), check_invariants, options)


@function(overloads="ccol_row_value ccol_row_value_size")
def sparse_bsc_tensor(
    ccol_indices: Any,
    row_indices: Any,
    values: Any,
    size: Shape | None = None,
    *,
    check_invariants: bool | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A matrix in the block sparse column (BSC) layout: CSC whose entries are dense blocks of one size.

    `values` has the shape (blocks, height, width), and the indices count blocks, not cells. Absent blocks are zero,
    and gradients flow back to every cell of `values`. The rest is as in `sparse_csr_tensor`.

    >>> torch.sparse_bsc_tensor([0, 1], [1], [[[1, 2], [3, 4]]]).to_dense().tolist()
    [[0, 0], [0, 0], [1, 2], [3, 4]]
    """
    return _compressed(Layout.SparseBsc, (ccol_indices, row_indices, values, size), check_invariants, options)


def _unsafe(constructor: Callable[..., Tensor]) -> None:
    def deferring(*args: Any, **kwargs: Any) -> Tensor:
        """The constructor of the same name, with the checks of the indices left to their first use."""
        return constructor(*args, check_invariants=False, **kwargs)

    function(name=f"_{constructor.__name__}_unsafe")(deferring)


for _checked in (
    sparse_coo_tensor,
    sparse_compressed_tensor,
    sparse_csr_tensor,
    sparse_csc_tensor,
    sparse_bsr_tensor,
    sparse_bsc_tensor,
):
    _unsafe(_checked)


@aten
def _sparse_coo_tensor_with_dims(sparse_dim: int, dense_dim: int, size: Shape, **options: Unpack[Options]) -> Tensor:
    """A COO tensor of `size` with no entries, and this split into sparse and dense dims."""
    check_dims(size, sparse_dim, dense_dim)
    return empty_sparse(_request("sparse_coo_tensor", Layout.Sparse, options, None), tuple(size), dense_dim)


@aten
def _sparse_coo_tensor_with_dims_and_tensors(
    sparse_dim: int,
    dense_dim: int,
    size: Shape,
    indices: Tensor,
    values: Tensor,
    *,
    is_coalesced: bool | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """`sparse_coo_tensor` with the numbers of sparse and dense dims spelt out."""
    check_dims(size, sparse_dim, dense_dim)
    if values.ndim != dense_dim + 1:
        raise RuntimeError(f"values must have dense_dim + 1 = {dense_dim + 1} dims, but has {values.ndim}")
    return sparse_coo_tensor(indices, values, size, is_coalesced=is_coalesced, **options)


def check_dims(size: Shape, sparse_dim: int, dense_dim: int) -> None:
    if min(sparse_dim, dense_dim) < 0 or sparse_dim + dense_dim != len(size):
        raise RuntimeError(
            f"number of dimensions must be sparse_dim ({sparse_dim}) + dense_dim ({dense_dim}), but got {len(size)}"
        )
