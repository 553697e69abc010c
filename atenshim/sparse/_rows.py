"""Row tensors, and the parts of a tensor in any layout."""

from __future__ import annotations

from typing import Any

from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._ops.creation.construction import as_tensor
from atenshim._ops.sparse.constructors import sparse_coo_tensor
from atenshim._primitives import meta
from atenshim._primitives.checks import require_tensor
from atenshim._primitives.entries import exposed_values
from atenshim.c10 import Layout

__all__ = ["components", "row_tensor"]


def row_tensor(indices: Any, values: Any, size: Shape) -> Tensor:
    """The COO tensor of `size` whose row `indices[k]` is `values[k]`. Rows that repeat add up.

    The rows that are not named are absent. Gradients flow back to `values`.

    >>> torch.sparse.row_tensor([2, 2], [[1, 2], [3, 4]], (3, 2)).to_dense().tolist()
    [[0, 0], [0, 0], [4, 6]]
    """
    indices, values = as_tensor(indices), as_tensor(values)
    if indices.ndim != 1 or (indices.numel() and not indices.dtype.is_integer):
        raise RuntimeError(f"indices must be 1-D integers, but got {indices.dtype} of size {list(indices.shape)}")
    return sparse_coo_tensor(indices.unsqueeze(0), values, size)


def components(input: Tensor) -> tuple[Tensor, ...]:
    """The index and value tensors, in constructor order and on the same memory. A strided tensor is its own values.

    Each is strided, and lists the stored entries only.

    >>> [part.tolist() for part in torch.sparse.components(torch.tensor([[0, 2], [3, 0]]).to_sparse_csr())]
    [[0, 1, 2], [1, 0], [2, 3]]
    """
    require_tensor("components", "input", input)
    if input.layout is Layout.Strided:
        return (input,)
    *indices, values = meta.components(input)
    return *indices, values if input.is_meta else exposed_values(input)
