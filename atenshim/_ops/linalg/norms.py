"""Matrix norms and condition numbers. All but the spectral ones keep a sparse input sparse."""

from __future__ import annotations

from math import inf

from atenshim._core.arguments import int_tuple, wrap_dim, wrap_dims
from atenshim._core.registry import aten, op
from atenshim._core.tensor import Tensor
from atenshim._core.types import Dims, Shape
from atenshim._ops.linalg.matrices import check_matrices, strided_matrices
from atenshim._ops.linalg.solve import linalg_inv_ex
from atenshim._ops.linalg.svd import linalg_svdvals
from atenshim._ops.reduction.norms import linalg_vector_norm, norm_operand
from atenshim._ops.reduction.sums import kept_shape
from atenshim.c10 import ScalarType


def _check_order(name: str, ord: float | str) -> None:
    if ord not in ("fro", "nuc", 1, -1, 2, -2, inf, -inf):
        raise RuntimeError(f"{name}: Order {ord!r} not supported for matrices")


def _extreme(values: Tensor, ord: float, dims: tuple[int, ...]) -> Tensor:
    if ord > 0 and not values.numel():  # the norm of nothing is 0
        return values.sum(dims)
    return values.amax(dims) if ord > 0 else values.amin(dims)


@aten(overloads="default str_ord out str_ord_out")
def linalg_matrix_norm(
    input: Tensor,
    ord: float | str = "fro",
    dim: Shape = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: ScalarType | None = None,
) -> Tensor:
    """A norm of each matrix over the two dims `dim`: "fro", "nuc", or plus or minus 1, 2 or inf."""
    check_matrices("linalg.matrix_norm", input, halves=True)
    _check_order("linalg.matrix_norm", ord)
    dims = tuple(wrap_dim(axis, input.ndim) for axis in int_tuple((dim,)))
    if len(dims) != 2 or dims[0] == dims[1]:
        raise RuntimeError(f"linalg.matrix_norm: dim must be two different dims, but is {dim}")
    A = norm_operand(input, dtype)
    if ord == "fro":
        result = linalg_vector_norm(A, 2, dims)
    elif isinstance(ord, str) or abs(ord) == 2:
        values = linalg_svdvals(strided_matrices("linalg.matrix_norm", A.movedim(dims, (-2, -1)), halves=True))
        result = values.sum(-1) if isinstance(ord, str) else _extreme(values, ord, (-1,))
    else:
        result = _extreme(A.abs().sum(dims[abs(ord) == inf], keepdim=True), ord, dims)
    return result.reshape(kept_shape(A._shape, dims)) if keepdim else result


@aten(overloads="default ord_str out ord_str_out")
def linalg_norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: ScalarType | None = None,
) -> Tensor:
    """`vector_norm` over one dim or `matrix_norm` over two. By default, the 2-norm of all the elements."""
    dims = tuple(range(input.ndim)) if dim is None else int_tuple((dim,))
    if len(dims) not in (1, 2) and (dim is not None or ord is not None):
        raise RuntimeError(f"linalg.norm: expected a vector or a matrix, but got the {len(dims)} dims {list(dims)}")
    if isinstance(ord, str) or (ord is not None and len(dims) == 2):
        return linalg_matrix_norm(input, ord, dims, keepdim, dtype=dtype)
    return linalg_vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype=dtype)


@aten(overloads="default p_str out p_str_out")
def linalg_cond(input: Tensor, p: float | str | None = None) -> Tensor:
    """The norm of a matrix times that of its inverse. By default, the ratio of its extreme singular values."""
    p = 2 if p is None else p
    _check_order("linalg.cond", p)
    A = strided_matrices("linalg.cond", input, square=p not in (2, -2))
    if not A.numel():
        return A.real.sum((-2, -1))
    if p in (2, -2):
        values = linalg_svdvals(A)
        largest, smallest = values.select(-1, 0), values.select(-1, -1)
        return largest / smallest if p == 2 else smallest / largest
    inverse, info = linalg_inv_ex(A)
    regular = info == 0
    inverse = inverse.where(regular.reshape(*regular._shape, 1, 1), 0)
    return (linalg_matrix_norm(A, p) * linalg_matrix_norm(inverse, p)).where(regular, inf)


@op(overloads="Scalar ScalarOpt_dim ScalarOpt_dtype ScalarOpt_dim_dtype out dtype_out")
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    dtype: ScalarType | None = None,
) -> Tensor:
    """The p-norm over `dim`, or of all the elements. `p` may also be "fro" or "nuc"."""
    if p == "nuc":
        return _nuclear_norm(norm_operand(input, dtype), dim, keepdim)
    if isinstance(p, str) and p != "fro":
        raise RuntimeError(f"norm(): the order must be a number, 'fro' or 'nuc', not {p!r}")
    return linalg_vector_norm(input, 2 if p is None or isinstance(p, str) else p, dim, keepdim, dtype=dtype)


def _nuclear_norm(input: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    if len(dims := wrap_dims(dim, input.ndim)) != 2:
        raise RuntimeError(f"the nuclear norm needs two dims, but got {list(dims)}")
    total = linalg_svdvals(input.movedim(dims, (-2, -1))).sum(-1)
    return total.reshape(kept_shape(input._shape, dims)) if keepdim else total
