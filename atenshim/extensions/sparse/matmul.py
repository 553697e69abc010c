"""Products of a SparseTensor, which are those of a CSR tensor on the same memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import atenshim
from atenshim import Tensor
from atenshim.extensions.scatter import segment_max_csr, segment_min_csr
from atenshim.extensions.scatter._scatter import averaged

if TYPE_CHECKING:
    from atenshim.extensions.sparse.tensor import SparseTensor


def _matrix(src: SparseTensor, other: Tensor) -> Tensor:
    if src.dim() != 2 or other.dim() < 2 or other.size(-2) != src.size(1):
        raise RuntimeError(f"cannot multiply a SparseTensor of size {src.sizes()} by a Tensor of {list(other.shape)}")
    return src.type(other.dtype).to_torch_sparse_csr_tensor(other.dtype)


def spmm_sum(src: SparseTensor, other: Tensor) -> Tensor:
    """The product with a strided matrix, or with each of a batch of them."""
    return _matrix(src, other) @ other


def spmm_mean(src: SparseTensor, other: Tensor) -> Tensor:
    """The product, with each row's terms averaged."""
    return averaged(spmm_sum(src, other), src.storage.rowcount().unsqueeze(1), "trunc")


def _terms(src: SparseTensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """The terms of the product, a row for each entry, and the pointers that group them."""
    rowptr, col, value = src.csr()
    terms = other.index_select(-2, col)
    terms = terms if value is None else terms * value.to(other.dtype).unsqueeze(1)
    return terms, rowptr.view(*(1,) * (other.dim() - 2), -1)


def spmm_min(src: SparseTensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's smallest term, and the entry that it comes from."""
    return segment_min_csr(*_terms(src, other))


def spmm_max(src: SparseTensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's largest term, and the entry that it comes from."""
    return segment_max_csr(*_terms(src, other))


def spmm(src: SparseTensor, other: Tensor, reduce: str = "sum") -> Tensor:
    """The product with a strided matrix, with each row's terms reduced by sum, mean, min or max."""
    if reduce in ("sum", "add", "mean"):
        return spmm_mean(src, other) if reduce == "mean" else spmm_sum(src, other)
    if reduce not in ("min", "max"):
        raise ValueError(f"reduce must be sum, add, mean, min or max, but is {reduce!r}")
    # A CSR tensor's gradient cannot tell repeated entries apart.
    if other.is_floating_point() and (not src.requires_grad() or src.is_coalesced()):
        return atenshim.sparse.mm(_matrix(src, other), other, f"a{reduce}")
    return (spmm_min if reduce == "min" else spmm_max)(src, other)[0]


def spspmm(src: SparseTensor, other: SparseTensor, reduce: str = "sum") -> SparseTensor:
    """The product of two SparseTensors, which has values if either has."""
    if reduce not in ("sum", "add"):
        raise NotImplementedError(f"the terms of a product of two SparseTensors can only be summed, not by {reduce!r}")
    dtype = (src if src.has_value() else other).dtype()
    product = atenshim.sparse.mm(src.to_torch_sparse_csr_tensor(dtype), other.to_torch_sparse_csr_tensor(dtype))
    return src.from_torch_sparse_csr_tensor(product, src.has_value() or other.has_value())


def matmul(src: SparseTensor, other: Tensor | SparseTensor, reduce: str = "sum") -> Any:
    """`spmm` for a strided operand, and `spspmm` for a SparseTensor."""
    if isinstance(other, Tensor):
        return spmm(src, other, reduce)
    if not isinstance(other, type(src)):
        raise ValueError(f"the other operand can be a SparseTensor or a Tensor, not a {type(other).__name__}")
    return spspmm(src, other, reduce)


spmm_add, spspmm_sum, spspmm_add = spmm_sum, spspmm, spspmm
