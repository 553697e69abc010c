"""Products that are computed at a sparse tensor's entries only."""

from __future__ import annotations

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.registry import aten
from atenshim._core.tensor import Tensor
from atenshim._core.types import Number
from atenshim._ops.linalg.matmul import unread
from atenshim._ops.sparse.softmax import stored_softmax
from atenshim._primitives.checks import check_product
from atenshim._primitives.entries import Entries, assemble_like, storage_of
from atenshim._primitives.products import matrix_entries, sampled_entries, sddmm, spmm, stacked_rows


@aten
def sparse_sampled_addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)`, computed only at the entries of the sparse `input`.

    The result has the input's layout, and its absent cells stay absent. The strided factors get strided gradients,
    to which only those entries contribute.

    >>> pattern, x = torch.eye(2).to_sparse_csr(), torch.tensor([[1.0, 2], [3, 4]])
    >>> torch.sparse.sampled_addmm(pattern, x, x.T, beta=0).to_dense().tolist()
    [[5.0, 0.0], [0.0, 25.0]]
    """
    if storage_of(input).dtype is not mat1.dtype:
        raise RuntimeError(f"sampled_addmm(): input is {input.dtype} and mat1 {mat1.dtype}, and they need one dtype")
    (pattern, values), products = sampled_entries(input, mat1, mat2)
    result = products if alpha == 1 else products * alpha
    if beta != 0:
        result = result.add(values, alpha=beta) if input.dtype.category else result | values
    elif values.requires_grad:
        result = result + unread(values)
    return assemble_like(Entries(pattern, result.to(input.dtype)).with_int64_indices(), input)


@aten
def sparse_attention(
    query: Tensor, key: Tensor, value: Tensor, pattern: Tensor, *, scale: float | None = None
) -> Tensor:
    """Scaled dot-product attention in which query i attends to key j only if `pattern` stores (i, j).

    This is `softmax(query @ key.mT * scale) @ value` with the absent cells left out of the softmax. Batch dims
    broadcast, `scale` defaults to 1 / sqrt(width), and a query without entries gives zeros. The result is strided.
    Gradients reach `query`, `key` and `value`. The pattern's values are not read.

    >>> pattern, x = torch.tensor([[1, 1], [0, 0]]).to_sparse(), torch.ones(2, 4)
    >>> torch.sparse.attention(x, x, torch.tensor([[2.0], [4]]), pattern).tolist()
    [[3.0], [0.0]]
    """
    storage_of(pattern)
    if min(query.ndim, key.ndim, value.ndim, pattern.ndim) < 2 or not query.is_floating_point():
        raise RuntimeError(
            "attention(): expected floating-point query, key and value, and a pattern, of at least 2 dims"
        )
    check_product(query, key.mT)
    if pattern._shape[-2:] != (query._shape[-2], key._shape[-2]) or (value._shape[-2], value.dtype) != (
        key._shape[-2],
        key.dtype,
    ):
        sizes = ", ".join(f"{x.dtype} {list(x.shape)}" for x in (query, key, value, pattern))
        raise RuntimeError(f"attention(): query, key, value and pattern do not fit together: {sizes}")
    batch = broadcast_shapes(*(x._shape[:-2] for x in (query, key, value, pattern)))
    allowed = matrix_entries(pattern.detach(), batch).distinct().pattern
    factor = max(query._shape[-1], 1) ** -0.5 if scale is None else scale
    scores = sddmm(allowed, stacked_rows(query * factor, batch), stacked_rows(key, batch))
    weights = stored_softmax(Entries(allowed, scores), len(batch) + 1).values
    attended = spmm(allowed, False, weights, stacked_rows(value, batch))
    return attended.reshape(*batch, query._shape[-2], value._shape[-1])
