"""The LU factorisation with row pivoting, and what is solved with it."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, function, op
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._ops.linalg.matrices import (
    identity,
    lapack,
    no_failures,
    per_matrix,
    raise_on_failure,
    strided_matrices,
)
from atenshim._ops.linalg.solve import SINGULAR, check_system, linalg_solve_triangular, substituted
from atenshim._primitives.densifying import dense_result
from atenshim.c10 import ScalarType


class PackedLU(NamedTuple):
    LU: Tensor
    pivots: Tensor


class CheckedLU(NamedTuple):
    LU: Tensor
    pivots: Tensor
    info: Tensor


class PLU(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor


def row_order(LU: Tensor, pivots: Tensor) -> Array:
    """Which row of A each row of L @ U is. `pivots` are LAPACK's successive swaps, counted from 1."""
    *batch, rows, columns = LU._shape
    if pivots.dtype is not ScalarType.Int or pivots._shape != (*batch, min(rows, columns)):
        raise RuntimeError(
            f"pivots must be int32 of size {[*batch, min(rows, columns)]}, as lu_factor gives them, "
            f"but are {pivots.dtype} of size {list(pivots.shape)}"
        )
    swaps = pivots._array.reshape(prod(batch), min(rows, columns)) - 1
    if (invalid := (swaps < 0) | (swaps >= rows)).any():
        raise RuntimeError(f"pivots must be between 1 and {rows}, but one is {swaps[invalid][0] + 1}")
    order, each = np.tile(np.arange(rows), (len(swaps), 1)), np.arange(len(swaps))
    if len(swaps) < swaps.shape[1]:  # whichever of the two loops is shorter
        for one, own_swaps in zip(order, swaps, strict=True):
            one[:] = lapack("laswp", column := one[:, None].astype(float))(column, own_swaps)[:, 0]
    else:
        for row in np.flatnonzero((swaps != np.arange(swaps.shape[1])).any(0)):
            order[each, row], order[each, swaps[:, row]] = order[each, swaps[:, row]], order[each, row]
    return order.reshape(*batch, rows)


def swaps_columns(LU: Tensor, pivots: Tensor) -> bool:
    """Whether `pivots` has a second row, of column swaps, as those of a large sparse matrix can."""
    return pivots._shape == (*LU._shape[:-2], 2, LU._shape[-1])


def _rows_at(B: Tensor, order: Array) -> Tensor:
    return B.gather(-2, wrap(order[..., None]).expand(B._shape))


def _lu_gradient(g: Tensor, LU: Tensor, pivots: Tensor) -> Tensor:
    """L and U are completed to square matrices by the identity, so that one formula serves every shape."""
    (rows, columns), rank = LU._shape[-2:], min(LU._shape[-2:])
    lower = LU.tril(-1) @ identity(LU.dtype, columns, rows) + identity(LU.dtype, rows)
    upper = identity(LU.dtype, columns, rows) @ LU.triu() + wrap(np.diag(np.arange(columns) >= rank))
    lower, upper = lower.mH, upper.mH
    middle = linalg_solve_triangular(lower, (lower @ g).tril(-1) + (g @ upper).triu(), upper=True)
    return _rows_at(linalg_solve_triangular(upper, middle, upper=False, left=False), row_order(LU, pivots).argsort())


@primitive(A=lambda g, out: _lu_gradient(g, out[0], out[1]))
def _lu_factor(A: Tensor) -> tuple[Array, ...]:
    a = A._array
    results = [np.empty_like(a), np.zeros((*a.shape[:-2], min(a.shape[-2:])), np.int32), no_failures(a)]
    packed, swaps, info = per_matrix(lapack("getrf", a), results, a)
    return packed, swaps + 1, info


@aten
def linalg_lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> CheckedLU:
    """`lu_factor` with an `info` code in place of an error. It is 0 unless a pivot is zero."""
    if not pivot:
        raise RuntimeError("linalg.lu_factor: pivot=False needs a GPU")
    result = CheckedLU(*_lu_factor(strided_matrices("linalg.lu_factor", A)))
    if check_errors:
        raise_on_failure("linalg.lu_factor", result.info, SINGULAR)
    return result


@aten
def linalg_lu_factor(A: Tensor, *, pivot: bool = True) -> PackedLU:
    """L and U packed in one matrix, and the row swaps counted from 1, for `lu_solve`."""
    return PackedLU(*linalg_lu_factor_ex(A, pivot=pivot, check_errors=True)[:2])


@function
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> PLU:
    """The result of `lu_factor` as separate matrices P, L and U."""
    LU = strided_matrices("lu_unpack", LU_data)
    (rows, _), rank = LU._shape[-2:], min(LU._shape[-2:])
    P, L, U = (LU.new_zeros(0) for _ in range(3))
    if unpack_pivots:
        P = wrap(np.eye(rows, dtype=LU.dtype.numpy)[row_order(LU, LU_pivots).argsort()])
    if unpack_data:
        L, U = LU.narrow(-1, 0, rank).tril(-1) + identity(LU.dtype, rows, rank), LU.narrow(-2, 0, rank).triu()
    return PLU(P, L, U)


@aten
def linalg_lu(A: Tensor, *, pivot: bool = True) -> PLU:
    """A permutation P, a unit lower triangular L and an upper triangular U with `P @ L @ U = A`."""
    return lu_unpack(*linalg_lu_factor_ex(A, pivot=pivot)[:2])


@op(overloads="default")
def lu(A: Tensor, pivot: bool = True, get_infos: bool = False) -> tuple[Tensor, ...]:
    """The older spelling of `linalg.lu_factor`. `get_infos` adds the `info` code."""
    return linalg_lu_factor_ex(A, pivot=pivot)[: 3 if get_infos else 2]


@aten
def linalg_lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False) -> Tensor:
    """The X with `A @ X = B`, or `X @ A = B` if not `left`, from the result of `lu_factor(A)`."""
    batch = check_system("linalg.lu_solve", LU, B, left)
    if not left:
        return linalg_lu_solve(LU, pivots, B.mH, adjoint=not adjoint).mH
    both = pivots.unbind(-2) if swaps_columns(LU, pivots) else (pivots, None)
    before, after = (None if swaps is None else row_order(LU, swaps) for swaps in both[:: -1 if adjoint else 1])
    X = dense_result(B, "linalg.lu_solve").expand(*batch, -1, -1)
    X = X if before is None else _rows_at(X, before)
    for upper in (adjoint, not adjoint):
        X = substituted(LU, X, upper=upper, adjoint=adjoint, unit=not upper)
    return X if after is None else _rows_at(X, after.argsort())


@op
def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    """The older spelling of `linalg.lu_solve`, with the right-hand side first."""
    return linalg_lu_solve(LU_data, LU_pivots, input)
