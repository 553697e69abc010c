"""The benchmark inputs, as canonical SciPy CSR arrays. A name is `kind:size:dtype`, or a Matrix Market file."""

from functools import cache

import numpy as np
import scipy.io
import scipy.sparse as sp


def _graph(entries, rng):
    """Degrees follow a power law, with 14 entries a row on average, and node numbers carry no locality."""
    nodes = max(entries // 14, 16)
    weights = rng.permutation(np.arange(1, nodes + 1) ** -0.5)
    rows, columns = rng.choice(nodes, (2, entries), p=weights / weights.sum())
    return sp.coo_array((np.ones(entries), (rows, columns)), shape=(nodes, nodes))


def _uniform(entries, rng):
    nodes = max(entries // 33, 16)
    return sp.coo_array((np.ones(entries), tuple(rng.integers(0, nodes, (2, entries)))), shape=(nodes, nodes))


def _grid(entries, dims):
    side = max(round((entries / (2 * dims + 1)) ** (1 / dims)), 2)
    line = sp.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    return line if dims == 1 else sp.kronsum(line, _grid((2 * dims - 1) * side ** (dims - 1), dims - 1))


KINDS = {
    "graph": _graph,
    "uniform": _uniform,
    "stencil": lambda entries, _: _grid(entries, 3),
    "mesh": lambda entries, _: _grid(entries, 2),
}


@cache
def matrix(name):
    rng = np.random.default_rng(0)
    if name.endswith(".mtx"):
        pattern, dtype = scipy.io.mmread(name), "float64"
    else:
        kind, size, dtype = name.split(":")
        pattern = KINDS[kind](int(float(size)), rng)
    pattern = sp.csr_array(pattern)
    pattern.sum_duplicates()
    values = rng.uniform(0.5, 1.5, pattern.nnz).astype(dtype)
    return sp.csr_array((values, pattern.indices.astype(np.int32), pattern.indptr.astype(np.int32)), pattern.shape)


@cache
def partner(name):
    """A matrix of the same shape that shares about half of its entries."""
    own, rng = matrix(name).tocoo(), np.random.default_rng(1)
    columns = (own.col + 2 * (rng.random(own.nnz) < 0.5)) % own.shape[1]
    return sp.csr_array((own.data, (own.row, columns.astype(np.int32))), own.shape)
