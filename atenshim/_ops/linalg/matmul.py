"""Matrix products. Each one checks its own shapes and calls `matmul`, so all take sparse operands."""

from __future__ import annotations

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import primitive
from atenshim._core.registry import op
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Number
from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._kernels.stacked_products import multiply_stacks
from atenshim._primitives.checks import check_product, require_dims


@primitive(holomorphic=True, input=lambda g, other: _mm(g, other.mT), other=lambda g, input: _mm(input.mT, g))
def _mm(input: Tensor, other: Tensor) -> Array:
    a, b = input._array, other._array
    multiply = np.matmul if a.ndim == b.ndim == 2 else multiply_stacks
    if a.itemsize == 2:
        return multiply(upcast_halves(a), upcast_halves(b)).astype(a.dtype, copy=False)
    return multiply(a, b)


@op
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """`input @ other`: a matrix product in which vectors are allowed and leading dims broadcast.

    Absent cells count as zeros. Two sparse operands give a sparse result, and a strided operand gives a strided one.
    Beside a strided operand, a sparse leaf gets a dense gradient; `sparse.mm` keeps it on the stored entries.

    >>> a = torch.tensor([[0.0, 2], [3, 0]]).to_sparse_csr()
    >>> (a @ torch.ones(2)).tolist(), (a @ a).layout
    ([2.0, 3.0], torch.sparse_csr)
    """
    check_product(input, other)
    if not input.dtype.category:
        raise NotImplementedError("\"matmul\" not implemented for 'Bool'")
    left, right = input._shape, other._shape
    if len(right) == 1:
        return matmul(input, other.unsqueeze(1)).reshape(left[:-1])
    if len(left) == 1:
        return _mm(input.unsqueeze(0), other).squeeze(-2)
    if len(left) > 2 and len(right) == 2:  # one large product, and no batch of gradients to sum
        return _mm(input.reshape(input.shape[:-1].numel(), left[-1]), other).reshape(*left[:-1], right[1])
    return _mm(input, other)


@op(aliases="spmm dsmm")
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices, without broadcasting. Sparse layouts and gradients are as in `matmul`.

    >>> a = torch.eye(2).to_sparse().requires_grad_()
    >>> torch.mm(a, torch.ones(2, 3)).sum().backward()
    >>> a.grad.tolist()
    [[3.0, 3.0], [3.0, 3.0]]
    """
    require_dims("mm", input=(input, 2), mat2=(mat2, 2))
    return matmul(input, mat2)


@op
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """A matrix times a vector. With a strided vector the result is strided."""
    require_dims("mv", input=(input, 2), vec=(vec, 1))
    return matmul(input, vec)


@op
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """The sum of two vectors' products, with neither conjugated."""
    require_dims("dot", input=(input, 1), tensor=(tensor, 1))
    return matmul(input, tensor)


@op
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of each pair from two equally long stacks of matrices."""
    require_dims("bmm", input=(input, 3), mat2=(mat2, 3))
    if len(input) != len(mat2):
        raise RuntimeError(f"bmm(): the batch sizes must match, but are {len(input)} and {len(mat2)}")
    return matmul(input, mat2)


def add_product(input: Tensor, product: Tensor, beta: Number, alpha: Number) -> Tensor:
    """beta * input + alpha * product. With beta 0 the input is not read, so its NaNs do not spread."""
    if input.dtype is not product.dtype:
        raise RuntimeError(f"a {input.dtype} input cannot be added to a {product.dtype} product: give them one dtype")
    if input._shape != product._shape and broadcast_shapes(input._shape, product._shape) != product._shape:
        raise RuntimeError(
            f"input of size {list(input.shape)} does not broadcast to the product's {list(product.shape)}"
        )
    if not product.dtype.is_inexact:
        beta, alpha = int(beta.real), int(alpha.real)
    scaled = product if alpha == 1 else product * alpha
    if beta == 0 and scaled._sparse is None and not input.requires_grad:
        return scaled
    addend = input if beta == 1 else unread(input) if beta == 0 else input * beta
    return scaled + addend if scaled.layout is input.layout else addend + scaled


def unread(input: Tensor) -> Tensor:
    """Zeros in the input's place, on its entries, which pass it a gradient of zeros."""
    return input.masked_fill(wrap(np.ones((), bool)), 0)


@op(inplace=True)
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)`. With `beta=0`, NaNs in `input` are left out."""
    return add_product(input, mm(mat1, mat2), beta, alpha)


@op(inplace=True)
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * (mat @ vec)`."""
    return add_product(input, mv(mat, vec), beta, alpha)


@op(inplace=True)
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""
    return add_product(input, bmm(batch1, batch2), beta, alpha)
