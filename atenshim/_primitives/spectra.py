"""The gradient of a few eigenpairs or singular triplets, from products with the matrix alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from atenshim._core.graph import Gradients
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.krylov import arpack_failures, iterate, scipy_operator
from atenshim._kernels.solvers import LinAlgError, LinearMap
from atenshim._primitives.linear_operator import Operator, by_adjoint_rule, without_derivative

Apply = Callable[[Array], Array]

_GMRES_RESTARTS = 100


def basis_size(k: int, ncv: int | None) -> int:
    """How many vectors ARPACK keeps."""
    return ncv or max(2 * k + 1, 20)


def _wide(tensor: Tensor) -> np.dtype[Any]:
    return np.promote_types(tensor.dtype.numpy, np.float64)


def _outside_span(A: Apply, M: Apply, shifted_inverse: Apply | None, values: Tensor, X: Tensor, g: Tensor) -> Tensor:
    """For each pair, the solution of (A - value * M) y = g among the eigenvectors that X lacks."""
    dtype, shape = _wide(X), (len(X),) * 2
    basis, pulls = X._array.astype(dtype), g._array.astype(dtype)
    dual, result = M(basis), np.zeros_like(basis)
    rtol = max(100 * float(np.finfo(X.dtype.numpy).eps), 1e-8)

    def between_projections(apply: Apply, inner: Array, outer: Array) -> Any:
        inner_adjoint, outer_adjoint = inner.conj().T, outer.conj().T

        def projected(x: Array, _: bool) -> Array:
            image = apply(x - inner @ (outer_adjoint @ x))
            return np.asarray(image - outer @ (inner_adjoint @ image))

        return scipy_operator(projected, shape, dtype)

    method, options = "minres", {}
    if shifted_inverse is not None:
        method, options = "gmres", {"M": between_projections(shifted_inverse, dual, basis), "maxiter": _GMRES_RESTARTS}
    for column, (value, pull) in enumerate(zip(values.tolist(), pulls.T, strict=True)):
        b = pull - dual @ (basis.conj().T @ pull)
        if (tolerance := rtol * np.linalg.norm(pull)) < (size := np.linalg.norm(b)):
            operator = between_projections(lambda x, value=value: A(x) - value * M(x), basis, dual)  # type: ignore[misc]
            try:
                result[:, column] = iterate(method, operator, b, None, float(tolerance / size), **options)
            except LinAlgError:
                raise LinAlgError(
                    f"the gradient of vector {column} did not converge: its value may equal one that was not asked for"
                ) from None
    result -= basis @ (dual.conj().T @ result)
    return without_derivative("the gradient of an eigenvector", result.astype(X.dtype.numpy), values, X, g)


def _within_span(values: Tensor, X: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    """How the vectors turn towards each other, and the overlaps with `g` of those whose values are equal."""
    overlaps, gaps = X.mH @ g, values - values.unsqueeze(1)
    apart = gaps.abs() > 100 * float(np.finfo(X.dtype.numpy).eps) * values.abs().max()
    return X @ (overlaps / gaps.where(apart, 1)).where(apart, 0), overlaps.where(~apart, 0)


def _hermitian_outer(matrix: Operator, left: Tensor, right: Tensor) -> Tensor:
    return (matrix.outer(left, right.conj()) + matrix.outer(right, left.conj())) / 2


def record_eigenpairs(
    A: Operator, M: Operator | None, values: Tensor, vectors: Tensor, shifted_inverse: Apply | None = None
) -> None:
    """Give solutions of A x = value * M x, with x.mH @ M @ x = 1, their gradient, which is Hermitian.

    `shifted_inverse` applies the inverse of A - sigma * M for a sigma near the values, as a preconditioner.
    """

    def backward(g: Gradients, out: tuple[Tensor, ...], wanted: Sequence[bool]) -> Gradients:
        (g_values, g_vectors), (values, X) = g, out
        pull, stretch = X * (0 if g_values is None else g_values), X * 0
        if g_vectors is not None:
            identity: LinearMap = lambda x, _: x  # noqa: E731
            with A.products(_wide(X)) as a, nullcontext(identity) if M is None else M.products(_wide(X)) as m:
                outside = _outside_span(
                    lambda x: a(x, False), lambda x: m(x, False), shifted_inverse, values, X, g_vectors
                )
            turns, overlaps = _within_span(values, X, g_vectors)
            pull, stretch = pull + turns - outside, X @ overlaps / 2
        sides = [(A, pull)] if M is None else [(A, pull), (M, -(pull * values + stretch))]
        return [_hermitian_outer(*side, X) if want else None for side, want in zip(sides, wanted, strict=True)]

    matrices = [A.values] if M is None else [A.values, M.values]
    by_adjoint_rule("EigenpairsBackward0", matrices, [], [values, vectors], backward)


def singular_triplets(A: Operator, k: int, ncv: int | None = None, **options: Any) -> tuple[Tensor, ...]:
    """U, S and V from SciPy's `svds`, with the values rising."""
    from scipy.sparse.linalg import svds

    dtype = A.values.dtype.numpy
    with A.products(dtype, basis_size(k, ncv) * min(A.shape)) as product, arpack_failures("svds"):
        if A.values.any():
            left, values, right = svds(scipy_operator(product, A.shape, dtype), k, ncv, **options)
        else:  # ARPACK cannot start
            left, values, right = np.eye(A.shape[0], k), np.zeros(k), np.eye(k, A.shape[1])
    order = values.argsort(kind="stable")
    U, V = (wrap(np.ascontiguousarray(side.take(order, 1), dtype)) for side in (left, right.conj().T))
    record_singular_triplets(A, U, S := wrap(values[order].astype(A.values.dtype.to_real().numpy)), V)
    return U, S, V


def record_singular_triplets(A: Operator, *triplets: Tensor) -> None:
    """Give some of A's U, S and V their gradient."""

    def backward(g: Gradients, out: tuple[Tensor, ...], _wanted: Sequence[bool]) -> Gradients:
        (gU, gS, gV), (U, S, V) = g, out
        pull = U * (0 if gS is None else gS)
        if gU is not None:  # U is A @ V / S
            across = (gU - U * (U.conj() * gU).real.sum(0)) / S.where(S != 0, 1)
            pull, gV = pull + across, A.times(across, adjoint=True) + (0 if gV is None else gV)
        if gV is None:
            return [A.outer(pull, V.conj())]
        with A.products(_wide(V)) as product:  # V holds eigenvectors of A.mH @ A
            gram = lambda x: product(product(x, False).conj(), True).conj()  # noqa: E731
            turns = _within_span(S * S, V, gV)[0] - _outside_span(gram, lambda x: x, None, S * S, V, gV)
        return [A.outer(pull + A.times(turns), V.conj()) + A.outer(U * S, turns.conj())]

    by_adjoint_rule("SingularTripletsBackward0", [A.values], [], triplets, backward)
