"""torch's private checks of a constructor's arguments. Each raises where a strict constructor would."""

from __future__ import annotations

from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._ops.creation.factories import zeros
from atenshim._ops.sparse.constructors import sparse_compressed_tensor, sparse_coo_tensor
from atenshim.c10 import Layout, ScalarType


@function
def _validate_sparse_coo_tensor_args(
    indices: Tensor,
    values: Tensor,
    size: Shape,
    is_coalesced: bool | None = None,
    check_pinning: bool | None = None,  # noqa: ARG001 - no tensor is pinned, so they always agree
) -> None:
    """Raise if these parts do not make a valid COO tensor."""
    if indices.dtype is not ScalarType.Long:
        raise RuntimeError(f"COO indices are int64, and these are {indices.dtype}")
    sparse_coo_tensor(indices, values.detach(), size, is_coalesced=is_coalesced, check_invariants=True)


@function
def _validate_sparse_compressed_tensor_args(
    compressed_indices: Tensor,
    plain_indices: Tensor,
    values: Tensor,
    size: Shape,
    layout: Layout,
    check_pinning: bool | None = None,  # noqa: ARG001 - as above
) -> None:
    """Raise if these parts do not make a valid tensor of this compressed layout."""
    sparse_compressed_tensor(
        compressed_indices, plain_indices, values.detach(), size, layout=layout, check_invariants=True
    )


def _declare_validator(layout: Layout) -> None:
    def validate(
        compressed_indices: Tensor,
        plain_indices: Tensor,
        values: Tensor,
        size: Shape,
        check_pinning: bool | None = None,
    ) -> None:
        _validate_sparse_compressed_tensor_args(compressed_indices, plain_indices, values, size, layout, check_pinning)

    validate.__doc__ = f"Raise if these parts do not make a valid {layout.row.python_name} tensor."
    function(name=f"_validate_{layout.row.python_name}_tensor_args")(validate)


for _layout in (Layout.SparseCsr, Layout.SparseCsc, Layout.SparseBsr, Layout.SparseBsc):
    _declare_validator(_layout)


@function
def _validate_compressed_sparse_indices(
    is_crow: bool, compressed_idx: Tensor, plain_idx: Tensor, cdim: int, dim: int, nnz: int
) -> None:
    """Raise unless the pointers and indices are in range, in order and free of repeats."""
    batch = compressed_idx._shape[:-1]
    size, layout = ((*batch, cdim, dim), Layout.SparseCsr) if is_crow else ((*batch, dim, cdim), Layout.SparseCsc)
    _validate_sparse_compressed_tensor_args(compressed_idx, plain_idx, zeros(()).expand(*batch, nnz), size, layout)
