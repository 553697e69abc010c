"""Reading SuperLU's factors as LAPACK would give them."""

from bisect import bisect_left
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.solvers import WITHOUT_PIVOTING, Singular, superlu


def packed(factors: Any, with_upper: bool = True) -> Any:
    """A csr_array of L below the diagonal and of U, or only its diagonal, from there on."""
    from scipy.sparse import diags_array

    lower, upper = factors.L, factors.U
    lower.setdiag(0)
    return (lower + (upper if with_upper else diags_array(upper.diagonal(), format="csc"))).tocsr()


def is_odd(factors: Any) -> bool:
    """Whether the rows and columns were swapped an odd number of times."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    size, rows, columns = factors.shape[0], factors.perm_r, factors.perm_c
    if np.array_equal(rows, columns):
        return False
    cycles = connected_components(csr_array((np.ones(size), (rows, columns)), factors.shape), connection="strong")[0]
    return bool((size - cycles) % 2)


def successive_swaps(destinations: Array) -> Array:
    """LAPACK's pivots, counted from 1, for the permutation that sends each line to its destination."""
    # Both lists are by destination: the line that is at each place, and the place of each line.
    lines, places = destinations.tolist(), destinations.argsort().tolist()
    for place, source in enumerate(places):
        displaced = lines[place]
        lines[source], places[displaced] = displaced, source
    return np.array(places, np.int32) + 1


def definite_factors(hermitian: Any) -> tuple[Any, int]:
    """LU factors without swaps, and LAPACK's `info`: the order of the first minor that is not positive, or 0."""

    def attempt(minor: Any) -> tuple[Any, int]:
        try:
            factors = superlu(minor, **WITHOUT_PIVOTING) if np.isfinite(minor.data).all() else None
        except Singular:
            factors = None
        if factors is None:
            return None, minor.shape[0]
        is_bad = ~(factors.U.diagonal().real > 0) | (factors.perm_r != np.arange(minor.shape[0]))
        return factors, int(is_bad.argmax()) + 1 if is_bad.any() else 0

    factors, info = attempt(hermitian)
    if factors is None:  # SuperLU does not say where it stopped
        info = bisect_left(range(info), True, 1, key=lambda order: attempt(hermitian[:order, :order])[1] > 0)
    return factors, info
