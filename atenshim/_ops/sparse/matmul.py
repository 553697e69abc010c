"""Products with a sparse operand."""

from __future__ import annotations

from math import prod

from atenshim._core.derivative import primitive
from atenshim._core.registry import sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._kernels import products as kernels
from atenshim._kernels.arrays import Array
from atenshim._ops.matmul import check_product, matmul
from atenshim._ops.sparse.entries import entries
from atenshim._pattern.pattern import Pattern


@primitive(
    holomorphic=True,
    values=lambda g, pattern, transposed, x: sddmm(pattern, *((x, g) if transposed else (g, x))),
    x=lambda g, pattern, transposed, values: spmm(pattern, not transposed, values, g),
)
def spmm(pattern: Pattern, transposed: bool, values: Tensor, x: Tensor) -> Array:
    """The pattern's matrix, or its transpose, times a strided matrix. Batches are stacked along the rows."""
    matrix = pattern.matrix(transposed)
    return kernels.spmm(matrix, matrix.arrange(values._array), x._array)


@primitive(
    holomorphic=True,
    left=lambda g, pattern, right: spmm(pattern, False, g, right),
    right=lambda g, pattern, left: spmm(pattern, True, g, left),
)
def sddmm(pattern: Pattern, left: Tensor, right: Tensor) -> Array:
    """left @ right.T, at the pattern's entries only."""
    transposed = pattern.layout.by_column
    matrix, (a, b) = pattern.matrix(transposed), (right, left) if transposed else (left, right)
    return matrix.restore(kernels.sddmm(matrix, a._array, b._array))


@sparse_kernel(matmul)
def _matmul(input: Tensor, other: Tensor) -> Tensor:
    check_product(input, other)
    pattern, values = entries(input)
    return spmm(pattern, False, values, other.reshape(len(other), prod(other.shape[1:]))).reshape(
        len(input), *other.shape[1:]
    )
