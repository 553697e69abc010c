"""The differentiable products of a Pattern's values."""

from __future__ import annotations

from math import prod

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.derivative import Derivative, is_recorded, primitive
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels import products as kernels
from atenshim._kernels import sparse_products
from atenshim._kernels.arrays import Array
from atenshim._kernels.csr import Csr
from atenshim._kernels.rows import upcast_halves
from atenshim._pattern.pattern import Compressed, Pattern
from atenshim._primitives.broadcasting import broadcast_entries
from atenshim._primitives.checks import check_product
from atenshim._primitives.entries import Entries, assemble_like, entries
from atenshim._primitives.rows import add_rows, take_rows
from atenshim.c10 import Layout


@primitive(
    holomorphic=True,
    values=lambda g, pattern, transposed, x: sddmm(pattern, *((x, g) if transposed else (g, x))),
    x=lambda g, pattern, transposed, values: spmm(pattern, not transposed, values, g),
)
def spmm(pattern: Pattern, transposed: bool, values: Tensor, x: Tensor) -> Array:
    """The pattern's matrix, or its transpose, times a strided matrix or vector. Batches are stacked by rows."""
    a, b = values._array, x._array
    if kernels.may_stay_ungrouped(a, b) and pattern.is_first_grouping(transposed):
        return kernels.ungrouped_spmm(pattern.ungrouped(transposed, upcast_halves(a)), b)
    matrix = pattern.matrix(transposed)
    return kernels.spmm(matrix, matrix.arrange(a), b)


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


def _term_gradients(g: Tensor, operands: tuple[Csr, Csr], result: Pattern, factor: Tensor, side: int) -> Tensor:
    """The gradient of one operand's values: over the multiplications that each took part in."""
    total = g.new_zeros(len(operands[side].columns))
    for block in sparse_products.row_blocks(sparse_products.terms_before_rows(*operands)):
        *positions, keys = sparse_products.terms(*operands, block)
        own, other = (
            at if matrix.order is None else matrix.order[at] for at, matrix in zip(positions, operands, strict=True)
        )
        own, other = (other, own) if side else (own, other)
        cells = result.keys.searchsorted(keys.astype(result.keys.dtype))
        total = total + add_rows(take_rows(g, cells) * take_rows(factor, other), own, len(total))
    return total


_SPGEMM = Derivative(
    "SparseSparseMatmulBackward0",
    ["left", "right", "operands", "result"],
    {
        "left": lambda g, operands, result, right: _term_gradients(g, operands, result, right, 0),
        "right": lambda g, operands, result, left: _term_gradients(g, operands, result, left, 1),
    },
    holomorphic=True,
)


def spgemm(a: Entries, b: Entries) -> Entries:
    """The product of two sparse matrices, as canonical CSR."""
    operands = (a.pattern.matrix(), b.pattern.matrix())
    left, right = (matrix.arrange(stored.values._array) for matrix, stored in zip(operands, (a, b), strict=True))
    product, array = sparse_products.spgemm(operands[0], left, operands[1], right)
    pattern = Compressed(Layout.SparseCsr, product.shape, product.pointers, product.columns, canonical=True)
    values = wrap(array)
    if is_recorded((a.values, b.values)):
        _SPGEMM.attach((a.values, b.values, operands, pattern), values)
    return Entries(pattern, values)


def matrix_entries(tensor: Tensor, batch: tuple[int, ...] | None = None) -> Entries:
    """One value per entry, with the batch dims broadcast to `batch`."""
    stored = entries(tensor)
    if stored.values._array.ndim > 1:
        stored = stored.scalars()
    return stored if batch is None else broadcast_entries(stored, batch + tensor._shape[-2:])


def stacked_rows(dense: Tensor, batch: tuple[int, ...]) -> Tensor:
    """A strided tensor's matrices, broadcast to `batch`, one below the other."""
    if not batch:
        return dense
    rows, width = dense._shape[-2:]
    return dense.expand(*batch, rows, width).reshape(prod(batch) * rows, width)


def sampled_entries(mask: Tensor, left: Tensor, right: Tensor) -> tuple[Entries, Tensor]:
    """The mask's entries over the broadcast batch, and left @ right at each."""
    check_product(left, right)
    if min(mask.ndim, left.ndim, right.ndim) < 2 or mask._shape[-2:] != (left._shape[-2], right._shape[-1]):
        raise RuntimeError(
            f"a mask of size {list(mask.shape)} does not fit the product of {list(left.shape)} and {list(right.shape)}"
        )
    batch = broadcast_shapes(mask._shape[:-2], left._shape[:-2], right._shape[:-2])
    stored = matrix_entries(mask, batch).distinct()
    return stored, sddmm(stored.pattern, stacked_rows(left, batch), stacked_rows(right.mT, batch))


def sampled_product(mask: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """mask * (left @ right), computed at the mask's entries only."""
    stored, products = sampled_entries(mask, left, right)
    return assemble_like(Entries(stored.pattern, stored.values * products), mask)
