"""Linear systems and least squares, by SciPy's iterative solvers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from atenshim._core.derivative import is_recorded
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels import krylov
from atenshim._kernels.arrays import Array
from atenshim._kernels.krylov import by_column, iterate, scipy_operator
from atenshim._kernels.solvers import LinAlgError, require_finite
from atenshim._ops.shape.joining import cat
from atenshim._primitives.entries import Entries
from atenshim._primitives.identity import identity_entries
from atenshim._primitives.linear_operator import Operator, least_squares, solve
from atenshim.sparse.linalg._arguments import checked_columns, checked_matrix, shaped_like
from atenshim.sparse.linalg._preconditioners import Preconditioner, as_linear_map

Callback = Callable[[Any], object]

_DEFAULT_RESTART, _DEFAULT_RTOL = 20, 1e-5  # SciPy's


def _checked_problem(
    name: str, matrix: Operator, b: Tensor, x0: Tensor | None, maxiter: int | None
) -> tuple[Tensor, Tensor | None]:
    """The right-hand sides and the first guesses, as columns."""
    columns = checked_columns(name, "b", b, matrix)
    start = None if x0 is None else checked_columns(name, "x0", x0, matrix, side=1)
    if start is not None and start.size(1) != columns.size(1):
        raise RuntimeError(f"{name}: x0 has {start.size(1)} columns, but b has {columns.size(1)}")
    if maxiter is not None and maxiter < 1:
        raise ValueError(f"{name}: maxiter must be at least 1, but is {maxiter}")
    require_finite(name, columns._array)
    return columns, start


@contextmanager
def _blaming_non_finite(name: str, matrix: Operator) -> Iterator[None]:
    """Such a value ends a solve within two steps. Looking for one beforehand would cost as much as those."""
    try:
        yield
    except LinAlgError:
        matrix.require_finite(name)
        raise


def _solve(
    method: str,
    A: Tensor,
    b: Tensor,
    x0: Tensor | None,
    tolerances: tuple[float, float],
    M: Preconditioner | None,
    callback: Callback | None,
    shift: float = 0.0,
    **options: Any,
) -> Tensor:
    matrix, (rtol, atol) = checked_matrix(method, A), tolerances
    columns, start = _checked_problem(method, matrix, b, x0, options["maxiter"])
    if not (rtol >= 0 and atol >= 0):
        raise ValueError(f"{method}: tolerances must not be negative, but got rtol={rtol} and atol={atol}")
    own, size = A.dtype.numpy, len(A)
    # These two test the true residual, which single precision seldom brings down to the default tolerance.
    dtype = np.promote_types(own, np.float64) if method in ("gmres", "minres") else own
    blas_work = size * (options["restart"] or _DEFAULT_RESTART) if method == "gmres" else 0

    def run(b: Array, transposed: bool, x0: Array | None, rtol: float, atol: float, **more: Any) -> Array:
        def solve_one(b: Array, x0: Array | None) -> Array:
            tolerance = max(rtol, atol / float(np.linalg.norm(b))) if atol and b.any() else rtol
            return iterate(method, operator, b, x0, tolerance, M=preconditioner, **options, **more)

        with matrix.products(dtype, blas_work) as product, as_linear_map(method, M, matrix, dtype) as inverse:
            shifted = (lambda x, flip: product(x, flip) - shift * x) if shift else product
            operator = scipy_operator(shifted, matrix.shape, dtype, transposed)
            preconditioner = inverse and scipy_operator(inverse, matrix.shape, dtype, transposed)
            x = by_column(solve_one, size, b.astype(dtype, copy=False), None if x0 is None else x0.astype(dtype))
        return x.astype(own, copy=False)

    def adjoint_solve(g: Array, transposed: bool) -> Array:
        """`atol` is in the units of b, so it counts only where `rtol` is 0, and then as a share of b."""
        return run(g, transposed, None, rtol or min(atol / (float(columns.detach().norm()) or 1), _DEFAULT_RTOL), 0)

    report = callback and (lambda x: callback(wrap(x.astype(own)) if np.ndim(x) else float(x)))
    with _blaming_non_finite(method, matrix):
        x = run(columns._array, False, None if start is None else start._array, rtol, atol, callback=report)
    return shaped_like(b, solve(matrix, adjoint_solve, columns, x=x))


def cg(
    A: Tensor,
    b: Tensor,
    x0: Tensor | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Preconditioner | None = None,
    callback: Callback | None = None,
) -> Tensor:
    """The x with A @ x = b for a Hermitian positive-definite A, by conjugate gradients.

    It stops at a residual of `max(rtol * norm(b), atol)`, or raises LinAlgError. `M` is near the inverse of A: a
    matrix, or a function of a vector. `callback` gets x after each step.

    Absent cells count as zeros, and x is strided. One more solve gives the gradients of b and of A's stored entries.

    >>> torch.sparse.linalg.cg(torch.tensor([[4.0, 1], [1, 3]]).to_sparse_csr(), torch.tensor([1.0, 2]))
    tensor([0.0909, 0.6364])
    """
    return _solve("cg", A, b, x0, (rtol, atol), M, callback, maxiter=maxiter)


def bicgstab(
    A: Tensor,
    b: Tensor,
    x0: Tensor | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Preconditioner | None = None,
    callback: Callback | None = None,
) -> Tensor:
    """The x with A @ x = b for any square A, by stabilised biconjugate gradients.

    The arguments, the strided result and the gradients are as in `cg`.

    >>> torch.sparse.linalg.bicgstab(torch.tensor([[4.0, 1], [0, 3]]).to_sparse_csr(), torch.tensor([1.0, 2]))
    tensor([0.0833, 0.6667])
    """
    return _solve("bicgstab", A, b, x0, (rtol, atol), M, callback, maxiter=maxiter)


def minres(
    A: Tensor,
    b: Tensor,
    x0: Tensor | None = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Preconditioner | None = None,
    callback: Callback | None = None,
    show: bool = False,
    check: bool = False,
) -> Tensor:
    """The x with (A - shift * I) @ x = b for a Hermitian A that need not be definite, by MINRES.

    `check` tests the symmetry. The other arguments, the strided result and the gradients are as in `cg`.

    >>> torch.sparse.linalg.minres(torch.tensor([[0.0, 4], [4, 0]]).to_sparse_csr(), torch.tensor([1.0, 2]))
    tensor([0.5000, 0.2500])
    """
    return _solve("minres", A, b, x0, (rtol, 0.0), M, callback, shift, maxiter=maxiter, show=show, check=check)


def gmres(
    A: Tensor,
    b: Tensor,
    x0: Tensor | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Preconditioner | None = None,
    callback: Callback | None = None,
    callback_type: str | None = None,
) -> Tensor:
    """The x with A @ x = b for any square A, by GMRES in at most `maxiter` cycles of `restart` steps.

    `callback` gets the relative residual after each step or, with `callback_type="x"`, x after each cycle.
    The other arguments, the strided result and the gradients are as in `cg`.

    >>> torch.sparse.linalg.gmres(torch.tensor([[4.0, 1], [0, 3]]).to_sparse_csr(), torch.tensor([1.0, 2]))
    tensor([0.0833, 0.6667])
    """
    options = {"restart": restart, "maxiter": maxiter, "callback_type": callback_type or "pr_norm"}
    return _solve("gmres", A, b, x0, (rtol, atol), M, callback, **options)  # type: ignore[arg-type]


def lsmr(
    A: Tensor,
    b: Tensor,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
    show: bool = False,
    x0: Tensor | None = None,
    *,
    M: Tensor | None = None,
) -> Tensor:
    """The x nearest to `x0` that minimises `norm(A @ x - b)**2 + damp**2 * norm(x - x0)**2`.

    `atol` and `btol` are the relative errors in A and b that count as none. `M` is a matrix for which A @ M is better
    conditioned, such as the inverse norms of A's columns on a diagonal. Raises LinAlgError if it does not converge.

    Absent cells count as zeros. x is strided, and its gradient reaches b and the stored entries of A.

    >>> torch.sparse.linalg.lsmr(torch.tensor([[1.0], [1], [0]]).to_sparse_csr(), torch.tensor([1.0, 2, 9]))
    tensor([1.5000])
    """
    matrix = checked_matrix("lsmr", A, square=False)
    columns, start = _checked_problem("lsmr", matrix, b, x0, maxiter)
    matrix.require_finite("lsmr")
    dtype, width = A.dtype.numpy, A.size(1)
    options = {"atol": atol, "btol": btol, "conlim": conlim, "maxiter": maxiter or 10 * min(A.shape) + 1}
    scaling = None if M is None else checked_matrix("lsmr", M, like=Operator(*identity_entries(A.dtype, width)))

    def run(system: Operator, b: Array, adjoint: bool, x0: Array | None = None, **more: Any) -> Array:
        with system.products(dtype) as product, as_linear_map("lsmr", M, scaling or system, dtype) as scale:
            operator = scipy_operator(product, system.shape, dtype)
            if scale is not None:
                right = scipy_operator(scale, (width, width), dtype)
                operator, b = operator @ right, right.H @ b if adjoint else b
            operator = operator.H if adjoint else operator
            x = by_column(
                lambda one, x0: krylov.lsmr(operator, one, x0=x0, **options, **more), operator.shape[1], b, x0
            )
            return x if scale is None or adjoint else scale(x, False)

    x = None
    if M is None:
        x = run(matrix, columns._array, False, None if start is None else start._array, damp=damp, show=show)
        if not is_recorded((matrix.values, columns, start)):
            return shaped_like(b, wrap(x))
    # The same problem without `x0` and `damp`, for the gradient and for M.
    if start is not None:
        columns, x = columns - matrix.times(start), None if x is None else x - start._array
    if damp:
        penalty = identity_entries(A.dtype, width).tensor() * damp
        whole = A if matrix.pattern is None else Entries(matrix.pattern, matrix.values).tensor()
        matrix = Operator.of(cat([whole, penalty.to_dense() if matrix.pattern is None else penalty]))
        columns = cat([columns, columns.new_zeros(width, columns.size(1))])
    x = run(matrix, columns._array, False, show=show) if x is None else x
    step = least_squares(matrix, lambda b, adjoint: run(matrix, b, adjoint), columns, x=x)
    return shaped_like(b, step if start is None else start + step)
