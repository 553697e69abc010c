"""The action of a matrix's exponential."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from math import ceil, sqrt

import numpy as np

from atenshim._core.graph import Gradients
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels import krylov
from atenshim._ops.shape.joining import stack
from atenshim._primitives.linear_operator import Operator, by_adjoint_rule
from atenshim.sparse.linalg._arguments import checked_columns, checked_matrix, shaped_like

# Gauss's rule reaches double precision with this many nodes, and so many more for each unit of time * norm.
_LEAST_NODES, _NODES_PER_NORM = 8, 0.75
_NORM_PER_PANEL = 32  # a longer span is cut, to bound the states that are held at once


def _advanced(matrix: Operator, time: float, adjoint: bool, x: Tensor, trace: complex | None = None) -> Tensor:
    """exp(time * A) @ x, or the same with A's adjoint."""
    if not time or not x.numel():
        return x.clone()
    scaled = time * (matrix.values._array.conj() if adjoint else matrix.values._array)
    if matrix.pattern is None:
        operand = scaled.T if adjoint else scaled
    else:
        structure = matrix.pattern.matrix(adjoint)
        operand = structure.scipy(structure.arrange(scaled))
    result = wrap(krylov.expm_multiply(operand, x._array, None if trace is None else time * trace))

    def backward(g: Gradients, _out: tuple[Tensor, ...], wanted: Sequence[bool]) -> Gradients:
        assert g[0] is not None
        return [
            _matrix_gradient(matrix, time, *((g[0], x) if adjoint else (x, g[0]))) if wanted[0] else None,
            _advanced(matrix, time, not adjoint, g[0]) if wanted[1] else None,
        ]

    by_adjoint_rule("ExpmMultiplyBackward0", [matrix.values, x], [], [result], backward)
    return result


def _norm_bound(matrix: Operator) -> float:
    magnitudes = matrix._replace(values=matrix.values.detach().abs())
    ones = magnitudes.values.new_ones(matrix.shape[0])
    return sqrt(magnitudes.times(ones).max() * magnitudes.times(ones, adjoint=True).max())


def _matrix_gradient(matrix: Operator, time: float, x: Tensor, g: Tensor) -> Tensor:
    """The integral over s from 0 to `time` of (exp((time - s) * A.mH) @ g) @ (exp(s * A) @ x).mH, at A's entries."""
    from scipy.special import roots_legendre

    norm = abs(time) * _norm_bound(matrix)
    panels = max(ceil(norm / _NORM_PER_PANEL), 1)
    nodes, weights = roots_legendre(_LEAST_NODES + ceil(_NODES_PER_NORM * norm / panels))
    span = time / panels
    *steps, last_step = (np.diff(nodes, prepend=-1, append=1) * span / 2).tolist()  # the same from either end

    def states(start: Tensor, times: list[float]) -> list[Tensor]:
        return list(accumulate(times, lambda state, step: _advanced(matrix, step, False, state), initial=start))

    total = matrix.values.new_zeros(matrix.values.shape)
    for start in reversed(states(x, [span] * (panels - 1))):
        for step, weight, state in zip(steps, weights.tolist(), reversed(states(start, steps)[1:]), strict=True):
            g = _advanced(matrix, step, True, g)
            total = total + matrix.outer(g * (weight * span / 2), state.conj())
        g = _advanced(matrix, last_step, True, g)
    return total


def expm_multiply(
    A: Tensor,
    B: Tensor,
    start: float | None = None,
    stop: float | None = None,
    num: int | None = None,
    endpoint: bool | None = None,
    traceA: complex | None = None,
) -> Tensor:
    """`matrix_exp(A) @ B`, without the exponential itself.

    With `start` and `stop`, a stack of `matrix_exp(t * A) @ B` for each t of `numpy.linspace` with those arguments.

    Absent cells count as zeros. The result is strided, and its gradient reaches B and the stored entries of A.

    >>> torch.sparse.linalg.expm_multiply(torch.tensor([[0.0, 0.5], [0, 0]]).to_sparse(), torch.ones(2))
    tensor([1.5000, 1.0000])
    """
    matrix = checked_matrix("expm_multiply", A)
    state = checked_columns("expm_multiply", "B", B, matrix, side=1)
    matrix.require_finite("expm_multiply")
    if start is None and stop is None and num is None and endpoint is None:
        return shaped_like(B, _advanced(matrix, 1.0, False, state, traceA))
    if start is None or stop is None or (num is not None and num < 1):
        raise ValueError(f"expm_multiply: times need a start, a stop and num >= 1, but got {start}, {stop} and {num}")
    times = np.linspace(float(start), float(stop), num or 50, endpoint is None or endpoint)
    states = [state := _advanced(matrix, step, False, state, traceA) for step in np.diff(times, prepend=0).tolist()]
    return shaped_like(B, stack(states))
