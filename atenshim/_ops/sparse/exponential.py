"""The exponential of a sparse matrix. It has an entry wherever a path leads in the matrix's graph."""

from __future__ import annotations

from math import ceil, inf, isfinite, log2
from typing import Any

import numpy as np

from atenshim._core.registry import declaration_of, sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._kernels.csr import Csr
from atenshim._kernels.tuning import LAPACK_UP_TO, PATHS_PER_ENTRY
from atenshim._ops.linalg.matrices import check_matrices
from atenshim._ops.linalg.norms import linalg_matrix_norm
from atenshim._ops.linalg.powers import linalg_matrix_exp
from atenshim._ops.shape.joining import cat
from atenshim._ops.sparse.matmul import masked_matmul
from atenshim._ops.sparse.matrices import in_double_precision
from atenshim._pattern.keys import unravel
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import Entries, assemble_like
from atenshim._primitives.identity import identity_entries
from atenshim._primitives.products import matrix_entries
from atenshim._primitives.rows import place_rows, take_rows
from atenshim.c10.limits import check_implicit_dense

_SERIES_TERMS = 18  # enough for double precision at a norm of 1


def _by_blocks(graph: Csr, values: Tensor, labels: Array) -> Entries:
    """Each connected component as a strided matrix, in one batch for each size."""
    sizes = np.bincount(labels)[labels]
    place, coords, parts = np.empty(len(labels), np.int64), [], []
    for size in np.unique(sizes).tolist():
        members = np.flatnonzero(sizes == size)
        members = members[labels[members].argsort(kind="stable")]
        place[members], own = np.arange(len(members)), np.flatnonzero(sizes[graph.rows] == size)
        cells = place[graph.rows[own]] * size + place[graph.columns[own]] % size
        blocks = place_rows(take_rows(values, own), cells, len(members) * size).reshape(-1, size, size)
        parts.append(linalg_matrix_exp(blocks).reshape(-1))
        coords.append([members.repeat(size), members.reshape(-1, size).repeat(size, 0).reshape(-1)])
    rows, columns = np.concatenate(coords, 1)
    return Entries(Coo(graph.shape, (rows, columns), len(rows)), cat(parts))


def _has_few_paths(structure: Any) -> bool:
    """Whether all the powers of a matrix stay about as sparse as it is, as those of a shallow hierarchy do."""
    from scipy.sparse import eye_array

    reach = structure + eye_array(structure.shape[0], dtype=bool)
    budget = PATHS_PER_ENTRY * reach.nnz
    while np.diff(reach.indptr)[reach.indices].sum() <= budget:
        before, reach = reach.nnz, reach @ reach
        if reach.nnz == before:
            return True
    return False


def _by_series(graph: Csr, values: Tensor) -> Entries:
    """Scaling and squaring, in sparse products."""
    wide = in_double_precision(values)
    A = Entries(Coo(graph.shape, (graph.rows, graph.columns), len(wide), coalesced=True), wide).tensor()
    norm = min(float(linalg_matrix_norm(A.detach(), order)) for order in (1, inf))
    squarings = ceil(log2(norm)) if isfinite(norm) and norm > 1 else 0
    result = identity = identity_entries(A.dtype, len(A)).tensor()
    for term in range(_SERIES_TERMS, 0, -1):
        result = identity + masked_matmul(A, result) * (0.5**squarings / term)
    for _ in range(squarings):
        result = masked_matmul(result, result)
    return matrix_entries(result.to(values.dtype))


@sparse_kernel(linalg_matrix_exp)
def _linalg_matrix_exp(input: Tensor) -> Any:
    """Strided if over half of the result's cells are entries."""
    from scipy.sparse.csgraph import connected_components

    check_matrices("linalg.matrix_exp", input, square=True, halves=True)
    check_implicit_dense(input._shape[:-1], "the diagonal of matrix_exp", "leave out the empty rows and columns")
    pattern, values = matrix_entries(input).coalesced()
    graph = pattern.matrix()
    structure = graph.scipy(np.ones(pattern.count, bool))
    labels = connected_components(structure, connection="weak")[1]
    sizes = np.bincount(labels)
    if sizes.max(initial=0) ** 2 > LAPACK_UP_TO and _has_few_paths(structure):
        result = _by_series(graph, values)
    elif 0 < 2 * (cells := int(sizes @ sizes)) <= input.numel():
        check_implicit_dense(
            (cells,), "the blocks of matrix_exp", "sparse.linalg.expm_multiply applies the exponential"
        )
        result = _by_blocks(graph, values, labels)
    else:
        return declaration_of(linalg_matrix_exp).strided(input)
    rows, columns = result.pattern.coords
    coords = (*unravel(rows, pattern.shape[:-1]), columns % pattern.shape[-1])
    return assemble_like(Entries(Coo(pattern.shape, coords, len(rows)), result.values).coalesced(), input)
