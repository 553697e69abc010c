"""Putting our products under SciPy's iterative solvers."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from itertools import count
from typing import Any

import numpy as np

from atenshim._kernels import products
from atenshim._kernels.arrays import Array, ignoring_float_errors
from atenshim._kernels.csr import Csr
from atenshim._kernels.solvers import LinAlgError, LinearMap
from atenshim._kernels.tuning import POOLED_SOLVE_FROM

_STEPS_BETWEEN_TESTS = 8  # of the residual, which costs a product

_limiting = threading.Lock()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 - loads SciPy's own BLAS, so that it is found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of two solves at once only the first sets it and puts it back."""
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()


@contextmanager
def repeated_products(structure: Callable[[bool], Csr], values: Array, blas_work: int) -> Iterator[LinearMap]:
    """Products with a matrix, given by its `structure(transposed)`, whose values are arranged once for each side.

    BLAS's idle threads spin, so the cores go either to it or to our pool: to the one with more to do in a step.
    `blas_work` is the count of numbers that the solver has BLAS read for each product.
    """
    on_pool = len(values) >= max(blas_work, POOLED_SOLVE_FROM)

    @cache
    def multiplier(transposed: bool) -> Callable[[Array], Array]:
        matrix = structure(transposed)
        arranged = np.ascontiguousarray(matrix.arrange(values))
        return partial(products.spmm, matrix, arranged) if on_pool else matrix.scipy(arranged).__matmul__

    with _one_blas_thread() if on_pool else nullcontext():
        yield lambda x, transposed: multiplier(transposed)(x)


def scipy_operator(apply: LinearMap, shape: tuple[int, ...], dtype: np.dtype[Any], transposed: bool = False) -> Any:
    """A LinearOperator. It ends a solve that has broken down, which SciPy would run to its last iteration."""
    from scipy.sparse.linalg import LinearOperator

    def forward(x: Array, flip: bool = transposed) -> Array:
        if x.size and np.isnan(x.flat[0]):
            raise LinAlgError("the iteration broke down: the matrix or the preconditioner does not suit this solver")
        return apply(x.astype(dtype, copy=False), flip)

    def adjoint(x: Array) -> Array:
        return forward(x.conj(), not transposed).conj()

    return LinearOperator(shape[:: -1 if transposed else 1], forward, adjoint, forward, dtype, adjoint)


def iterate(method: str, operator: Any, b: Array, x0: Array | None, rtol: float, **options: Any) -> Array:
    """The solution by SciPy's function of that name, to a residual of `rtol` times the norm of b."""
    from scipy.linalg import norm
    from scipy.sparse import linalg

    if not (size := norm(b, check_finite=False)):
        return np.zeros_like(b)
    # Some tests for a breakdown are absolute, so b is brought to the size that they expect. A power of two is exact.
    gain = norm(operator @ (b / size), check_finite=False) if method == "minres" else 1
    unit = 2.0 ** int(np.frexp(size)[1] - np.frexp(gain)[1])
    if (report := options.get("callback")) is not None:
        options["callback"] = lambda x: report(x * unit if np.ndim(x) else x)
    solver = _minres if method == "minres" else getattr(linalg, method)
    x, info = solver(operator, b / unit, None if x0 is None else x0 / unit, rtol=rtol, **options)
    if info or not np.isfinite(x).all():
        reached = norm(operator @ x - b / unit, check_finite=False) * unit / size
        raise LinAlgError(
            f"{method} did not converge: its relative residual is {reached:.2g}, and {rtol:.2g} was asked for. "
            "The matrix may be singular or not suit this solver, or need a preconditioner M or a larger maxiter"
        )
    return np.asarray(x * unit)


def _minres(operator: Any, b: Array, x0: Array | None, rtol: float, **options: Any) -> tuple[Array, int]:
    """SciPy's MINRES, for complex matrices too, and stopped as its other solvers are.

    Its own test is against the norms of A, b and x together, and can pass far from the solution.
    """
    from scipy.sparse.linalg import LinearOperator, minres

    real, report, steps, tolerance = b.real.dtype, options.pop("callback", None), count(1), rtol * np.linalg.norm(b)

    def on_pairs(hermitian: Any) -> Any:  # a Hermitian matrix is a symmetric one on real and imaginary parts
        if hermitian is None or b.dtype == real:
            return hermitian
        return LinearOperator((2 * len(b),) * 2, lambda x: (hermitian @ x.view(b.dtype)).view(real), dtype=real)

    def is_solution(x: Array) -> bool:
        return bool(np.linalg.norm(operator @ x.view(b.dtype) - b) <= tolerance)

    def watch(x: Array) -> None:
        if report is not None:
            report(x.view(b.dtype))
        if next(steps) % _STEPS_BETWEEN_TESTS == 0 and is_solution(x):
            raise StopIteration(x)

    start, options["M"] = None if x0 is None else x0.view(real), on_pairs(options.get("M"))
    try:
        x, _ = minres(on_pairs(operator), b.view(real), start, rtol=0, callback=watch, **options)
    except StopIteration as stop:
        return stop.value.view(b.dtype), 0
    except ValueError as error:
        raise LinAlgError("minres needs a Hermitian matrix and a positive-definite preconditioner") from error
    return x.view(b.dtype), int(not is_solution(x))


def lsmr(operator: Any, b: Array, **options: Any) -> Array:
    """SciPy's least-squares solution, if it converges."""
    from scipy.sparse.linalg import lsmr as scipy_lsmr

    x, reason, steps, *_ = scipy_lsmr(operator, b, **options)
    if reason in (3, 6):
        raise LinAlgError("lsmr did not converge: the condition number is past conlim; damp lowers it")
    if reason == 7 or not np.isfinite(x).all():
        raise LinAlgError(f"lsmr did not converge in {steps} iterations; it needs a larger maxiter, or damp")
    return np.asarray(x, b.dtype)


def by_column(solve: Callable[..., Array], rows: int, b: Array, *others: Array | None) -> Array:
    """The solutions, of `rows` each, from a solver that takes one column of each array at a time."""
    solutions = np.empty((rows, b.shape[1]), b.dtype)
    for column in range(b.shape[1]):
        parts = (None if array is None else np.ascontiguousarray(array[:, column]) for array in (b, *others))
        solutions[:, column] = ignoring_float_errors().run(solve, *parts)
    return solutions


@contextmanager
def arpack_failures(name: str) -> Iterator[None]:
    """Raise ARPACK's errors as ours."""
    from scipy.sparse.linalg import ArpackError

    try:
        yield
    except (ArpackError, np.linalg.LinAlgError) as error:
        raise LinAlgError(f"{name} did not converge ({error})") from None


def expm_multiply(matrix: Any, b: Array, trace: complex | None) -> Array:
    """exp(matrix) @ b, for a csr_array or an ndarray."""
    from scipy.sparse.linalg import expm_multiply as scipy_expm_multiply

    if isinstance(matrix, np.ndarray):
        return np.asarray(scipy_expm_multiply(matrix, b, traceA=trace), b.dtype)
    with _one_blas_thread() if matrix.nnz >= POOLED_SOLVE_FROM else nullcontext():
        return np.asarray(scipy_expm_multiply(_csr_on_our_kernel()(matrix), b, traceA=trace), b.dtype)


@cache
def _csr_on_our_kernel() -> Any:
    """For a solver that reads a matrix's entries too. Of a LinearOperator it could only estimate the norm."""
    from scipy.sparse import csr_array

    class OnOurKernel(csr_array):  # type: ignore[misc]
        def __matmul__(self, x: Any) -> Any:
            if isinstance(x, np.ndarray) and x.dtype == self.dtype and self.nnz >= POOLED_SOLVE_FROM:
                return products.spmm(Csr(self.shape, self.indptr, self.indices), self.data, x)
            return super().__matmul__(x)

    return OnOurKernel
