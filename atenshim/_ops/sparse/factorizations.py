"""LU and Cholesky factors, and determinants, of sparse matrices. Small or nearly full ones go to LAPACK."""

from __future__ import annotations

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np

from atenshim._core.derivative import is_recorded
from atenshim._core.graph import Gradients
from atenshim._core.registry import declaration_of, sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels import elimination
from atenshim._kernels.arrays import Array
from atenshim._kernels.csr import Csr
from atenshim._kernels.factors import definite_factors, is_odd, packed, successive_swaps
from atenshim._kernels.solvers import IN_COLUMN_ORDER, Singular, superlu
from atenshim._ops.linalg.cholesky import INDEFINITE, linalg_cholesky_ex
from atenshim._ops.linalg.determinant import linalg_det, linalg_slogdet
from atenshim._ops.linalg.lu import linalg_lu, linalg_lu_factor_ex, lu_unpack, row_order, swaps_columns
from atenshim._ops.linalg.matrices import check_matrices, raise_on_failure
from atenshim._ops.sparse.matrices import each_matrix, is_nearly_dense
from atenshim._pattern.keys import unravel
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import Entries, assemble_like, values_at
from atenshim._primitives.identity import identity_entries
from atenshim._primitives.linear_operator import by_adjoint_rule, singular, without_derivative
from atenshim._primitives.products import matrix_entries
from atenshim._primitives.rows import take_rows
from atenshim.c10.limits import check_implicit_dense

# lu_factor keeps the columns in order, as LAPACK does, while the band that can fill is within either of these.
# They decide the form of the result, so they are no matter of tuning.
_BAND_CELLS, _BAND_PER_ENTRY = 1 << 22, 8


def _as_scipy(stored: Entries) -> Any:
    return stored.pattern.matrix().scipy(stored.values._array)


def _pattern_of(matrix: Csr) -> Coo:
    return Coo(matrix.shape, (matrix.rows, matrix.columns), len(matrix.columns), coalesced=True)


def _packed_factors(stored: Entries, factors: Any, with_upper: bool = True) -> Entries:
    """SuperLU's L and U in one matrix, as a differentiable function of the matrix that they are of."""
    needs_gradient = is_recorded((stored.values,))
    found = packed(factors, with_upper or needs_gradient)
    result = Entries(_pattern_of(Csr(found.shape, found.indptr, found.indices)), wrap(found.data))
    if not needs_gradient:
        return result
    (rows, columns), shape = stored.pattern.coords, found.shape
    coords = (factors.perm_r[rows], factors.perm_c[columns])
    permuted = Entries(Coo(shape, coords, len(rows)), stored.values).coalesced()
    filled = elimination.filled_structure(permuted.pattern.matrix())
    pattern = _pattern_of(filled)

    def backward(g: Gradients, out: tuple[Tensor, ...], _wanted: Sequence[bool]) -> Gradients:
        assert g[0] is not None
        gradient = elimination.lu_gradient(filled, out[0]._array.conj(), g[0]._array)
        return [without_derivative("a sparse factorisation", gradient, g[0], out[0])]

    values = values_at(result.tensor(), pattern)
    by_adjoint_rule("SparseLuBackward0", [], [values_at(permuted.tensor(), pattern)], [values], backward)
    return Entries(pattern, values)


def _diagonal(stored: Entries) -> Tensor:
    rows, columns = stored.pattern.coords
    return take_rows(stored.values, np.flatnonzero(rows == columns))


def _in_layout(factor: Tensor, A: Tensor, cells: Array | bool = True) -> Tensor:
    """A strided factor in A's layout. Under autograd all its `cells` are kept, since a zero can have a gradient."""
    kept = np.broadcast_to(cells, factor._shape) if is_recorded((factor,)) else factor._array
    keys = np.flatnonzero(kept)
    return assemble_like(Entries(Coo.from_keys(factor._shape, keys, True), take_rows(factor.reshape(-1), keys)), A)


def _info(code: int) -> Tensor:
    return wrap(np.array(code, np.int32))


def _sign_and_log(A: Tensor) -> tuple[Tensor, Tensor]:
    stored = matrix_entries(A).coalesced()
    try:
        factors = superlu(_as_scipy(stored)) if np.isfinite(stored.values._array).all() else None
    except Singular:
        zero = (stored.values * 0).sum()
        return zero, zero.real.log()  # with a gradient that is not finite
    if factors is None:
        undefined = stored.values.sum() * nan
        return undefined, undefined.real
    needs_gradient = is_recorded((stored.values,))
    pivots = _diagonal(_packed_factors(stored, factors)) if needs_gradient else wrap(factors.U.diagonal())
    sign = pivots.sgn().prod().sgn()
    return -sign if is_odd(factors) else sign, pivots.abs().log().sum()


@sparse_kernel(linalg_slogdet)
def _linalg_slogdet(A: Tensor) -> tuple[Tensor, ...]:
    if is_nearly_dense(A):
        return tuple(declaration_of(linalg_slogdet).strided(A))
    check_matrices("linalg.slogdet", A, square=True)
    return each_matrix(_sign_and_log, A)


@sparse_kernel(linalg_det)
def _linalg_det(A: Tensor) -> Any:
    if is_nearly_dense(A):
        return declaration_of(linalg_det).strided(A)
    sign, logarithm = linalg_slogdet(A)
    return sign * logarithm.exp()


def _lower_cholesky(A: Tensor) -> tuple[Tensor, Tensor]:
    from scipy.sparse import diags_array

    below = A.detach().tril(-1)
    lower = _as_scipy(matrix_entries(below).coalesced())
    longest = int(np.bincount(lower.indices, minlength=1).max())
    way_out = "sparse.linalg.factorized and logdet reorder the matrix to keep its factors sparse"
    check_implicit_dense((longest, longest), "part of this Cholesky factor", way_out)
    diagonal = diags_array(A.detach().diagonal().to_dense().real._array, format="csr")
    factors, info = definite_factors(lower + lower.conj().T + diagonal)
    if info:
        return A.tril() * nan, _info(info)
    # The numbers come from one triangle, but as on a strided matrix the gradient is Hermitian.
    whole = matrix_entries((A + A.mH) / 2 if is_recorded((A,)) else A).coalesced()
    both = _packed_factors(whole, factors, with_upper=False)
    pattern, values = both.where(both.pattern.coords[0] >= both.pattern.coords[1])
    rows, columns = pattern.coords
    scaled = values.where(wrap(rows != columns), 1) * take_rows(_diagonal(both).real.sqrt(), columns)
    return Entries(pattern, scaled).tensor(), _info(0)


@sparse_kernel(linalg_cholesky_ex)
def _linalg_cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> tuple[Tensor, Tensor]:
    if is_nearly_dense(input):
        factor, info = declaration_of(linalg_cholesky_ex).strided(input, upper=upper, check_errors=check_errors)
        triangle = np.tri(input._shape[-1], dtype=bool)
        return _in_layout(factor, input, triangle.T if upper else triangle), info
    check_matrices("linalg.cholesky", input, square=True)
    A = matrix_entries(input).coalesced().tensor()
    factor, info = each_matrix(_lower_cholesky, A.mH if upper else A)
    if check_errors:
        raise_on_failure("linalg.cholesky", info, INDEFINITE)
    return assemble_like(matrix_entries(factor.mH if upper else factor).coalesced(), input), info


def _has_narrow_band(A: Tensor) -> bool:
    pattern = matrix_entries(A).pattern
    (rows, columns), reach = pattern.coords[-2:], np.zeros(pattern.shape[-1], pattern.coords[-1].dtype)
    np.maximum.at(reach, np.maximum(rows, columns), np.abs(rows - columns))
    return bool(reach.sum() <= max(_BAND_CELLS, _BAND_PER_ENTRY * pattern.count))


def _lu_factors(A: Tensor, pivot: bool, check_errors: bool, may_swap_columns: bool) -> tuple[Tensor, ...]:
    def factor(matrix: Tensor) -> tuple[Tensor, ...]:
        stored = matrix_entries(matrix).coalesced()
        factors = superlu(_as_scipy(stored), **(IN_COLUMN_ORDER if in_order else {}))
        swaps = successive_swaps(factors.perm_r)
        pivots = swaps if in_order else np.stack([swaps, successive_swaps(factors.perm_c)])
        return _packed_factors(stored, factors).tensor(), wrap(pivots), _info(0)

    check_matrices("linalg.lu_factor", A)
    values = matrix_entries(A).values._array
    if pivot and not is_nearly_dense(A) and A._shape[-2] == A._shape[-1] and np.isfinite(values).all():
        in_order = not may_swap_columns or _has_narrow_band(A)
        try:
            LU, *rest = each_matrix(factor, A)
            return assemble_like(matrix_entries(LU).coalesced(), A), *rest
        except Singular:  # only LAPACK goes on past a zero pivot
            if check_errors:
                raise singular("linalg.lu_factor") from None
    LU, *rest = declaration_of(linalg_lu_factor_ex).strided(A, pivot=pivot, check_errors=check_errors)
    return _in_layout(LU, A), *rest


@sparse_kernel(linalg_lu_factor_ex)
def _linalg_lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> tuple[Tensor, ...]:
    """Where a wide band would fill, the columns are swapped too, and `pivots` has a second row for that."""
    return _lu_factors(A, pivot, check_errors, may_swap_columns=True)


@sparse_kernel(linalg_lu)
def _linalg_lu(A: Tensor, *, pivot: bool = True) -> tuple[Tensor, ...]:
    LU, pivots, _ = _lu_factors(A, pivot, check_errors=False, may_swap_columns=False)
    return lu_unpack(LU, pivots)


@sparse_kernel(lu_unpack)
def _lu_unpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> tuple[Tensor, ...]:
    check_matrices("lu_unpack", LU_data)
    if swaps_columns(LU_data, LU_pivots):
        raise RuntimeError("lu_unpack: these factors have swapped columns, which P cannot show; linalg.lu swaps none")
    (*batch, rows, _), rank, dtype = LU_data._shape, min(LU_data._shape[-2:]), LU_data.dtype
    P, L, U = (wrap(np.empty(0, dtype.numpy)) for _ in range(3))
    if unpack_pivots:
        order = row_order(LU_data, LU_pivots).argsort().reshape(-1)
        pattern = Coo((*batch, rows, rows), (*unravel(np.arange(len(order)), (*batch, rows)), order), len(order), True)
        P = assemble_like(Entries(pattern, wrap(np.ones(len(order), dtype.numpy))), LU_data)
    if unpack_data:
        L = LU_data.narrow(-1, 0, rank).tril(-1) + identity_entries(dtype, rows, rank).tensor().expand(*batch, -1, -1)
        U = LU_data.narrow(-2, 0, rank).triu()
    return P, L, U
