"""A matrix of any layout as solvers see it, and the adjoint rule that differentiates any of their solutions."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, NoReturn

import numpy as np

from atenshim._core.derivative import is_recorded, record
from atenshim._core.grad_mode import mode
from atenshim._core.graph import Gradients, Saved
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.krylov import repeated_products
from atenshim._kernels.solvers import (
    LinAlgError,
    LinearMap,
    Singular,
    factorize_general,
    factorize_strided,
    require_finite,
)
from atenshim._pattern.pattern import Pattern
from atenshim._primitives.products import matrix_entries, sddmm, spmm


class Operator(NamedTuple):
    """A coalesced pattern and its values or, with no pattern, a strided matrix. Gradients are those of `values`."""

    pattern: Pattern | None
    values: Tensor

    @classmethod
    def of(cls, matrix: Tensor) -> Operator:
        return cls(None, matrix) if matrix._sparse is None else cls(*matrix_entries(matrix).coalesced())

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values._shape if self.pattern is None else self.pattern.shape

    def times(self, x: Tensor, adjoint: bool = False) -> Tensor:
        if self.pattern is None:
            return (self.values.mH if adjoint else self.values) @ x
        return spmm(self.pattern, adjoint, self.values.conj() if adjoint else self.values, x)

    def outer(self, left: Tensor, right: Tensor) -> Tensor:
        """left @ right.T, at the matrix's entries."""
        return left @ right.mT if self.pattern is None else sddmm(self.pattern, left, right)

    def require_finite(self, name: str) -> None:
        require_finite(name, self.values._array)

    def products(self, dtype: np.dtype[Any], blas_work: int = 0) -> AbstractContextManager[LinearMap]:
        """For the many products of one solve, on arrays of `dtype`. See `repeated_products`."""
        values = self.values._array.astype(dtype, copy=False)
        if self.pattern is None:
            return nullcontext(lambda x, transposed: (values.T if transposed else values) @ x)
        return repeated_products(self.pattern.matrix, values, blas_work)

    def factorized(self, name: str) -> LinearMap:
        """The inverse."""
        values = self.values._array
        try:
            return (
                factorize_strided(values) if self.pattern is None else factorize_general(self.pattern.matrix(), values)
            )
        except Singular:
            raise singular(name) from None


def singular(name: str) -> LinAlgError:
    """The error for a matrix that has no inverse."""
    return LinAlgError(f"{name}: the matrix is singular, so there is no unique solution.")


def without_derivative(what: str, result: Array, *inputs: Tensor) -> Tensor:
    """A `result` that backward has worked out on arrays. Differentiating it raises, and does not give zero."""

    def refuse(*_: object) -> NoReturn:
        raise NotImplementedError(f"{what} has no second derivative; the op on a strided matrix in linalg has one")

    by_adjoint_rule("NotImplemented", [], inputs, [tensor := wrap(result)], refuse)
    return tensor


def solve(matrix: Operator, inverse: LinearMap, b: Tensor, transposed: bool = False, x: Array | None = None) -> Tensor:
    """The solution for the columns `b`, which is `x` if that is known already. Backward solves with the transpose."""

    def backward(g: Gradients, out: tuple[Tensor, ...], wanted: Sequence[bool]) -> Gradients:
        assert g[0] is not None
        adjoint = solve(matrix, inverse, g[0].conj(), not transposed)
        factors = (out[0], adjoint) if transposed else (adjoint, out[0])
        return [-matrix.outer(*factors).conj() if wanted[0] else None, adjoint.conj()]

    solution = wrap(inverse(b._array, transposed) if x is None else x)
    by_adjoint_rule("LinalgSolveBackward0", [matrix.values], [b], [solution], backward)
    return solution


def least_squares(
    matrix: Operator, pseudoinverse: LinearMap, b: Tensor, adjoint: bool = False, x: Array | None = None
) -> Tensor:
    """`solve` for the solution of least norm. The flag means the adjoint here. Gradients take the rank as fixed."""

    def backward(g: Gradients, out: tuple[Tensor, ...], wanted: Sequence[bool]) -> Gradients:
        assert g[0] is not None
        x, pull = out[0], least_squares(matrix, pseudoinverse, g[0], not adjoint)
        if not wanted[0]:
            return [None, pull]
        terms = [
            (-pull, x),
            (b - matrix.times(x, adjoint), least_squares(matrix, pseudoinverse, pull, adjoint)),
            (least_squares(matrix, pseudoinverse, x, not adjoint), g[0] - matrix.times(pull, not adjoint)),
        ]
        first, *rest = (matrix.outer(pair[adjoint], pair[not adjoint].conj()) for pair in terms)
        return [sum(rest, first), pull]

    solution = wrap(pseudoinverse(b._array, adjoint) if x is None else x)
    by_adjoint_rule("LinalgLstsqBackward0", [matrix.values, b], [], [solution], backward)
    return solution


def by_adjoint_rule(
    name: str,
    read: Sequence[Tensor],
    others: Sequence[Tensor],
    results: Sequence[Tensor],
    backward: Callable[[Gradients, tuple[Tensor, ...], Sequence[bool]], Gradients],
) -> None:
    """Record `results` with one rule for all the inputs, since their gradients share a solve.

    `backward(grads, results, wanted)` may use the inputs in `read`, so it is refused once one has been written to.
    """
    if not is_recorded((*read, *others)):
        return
    unchanged, saved = [Saved(input) for input in read], [Saved(result) for result in results]

    def call(grads: Gradients, wanted: Sequence[bool]) -> Gradients:
        for input in unchanged:
            input.unpack()
        own = node() if mode.recording else None
        return backward(grads, tuple(result.unpack(own, position) for position, result in enumerate(saved)), wanted)

    node = weakref.ref(record(name, [*read, *others], results, call))
