"""Random sparse tensors, each with a strided twin that is built without any sparse code."""

from dataclasses import dataclass
from math import prod

import numpy as np
from hypothesis import strategies as st

import atenshim as torch

LAYOUTS = (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc)


@dataclass
class Twins:
    sparse: torch.Tensor
    strided: torch.Tensor
    values: torch.Tensor  # the leaf that both come from


def _values(rng, shape, dtype):
    """Small whole numbers, so that zeros, ties and cancelling duplicates are common."""
    array = rng.integers(-2, 4, shape) + (1j * rng.integers(-1, 2, shape) if dtype.is_complex else 0)
    return torch.tensor(np.asarray(array)).to(dtype).requires_grad_(dtype.is_inexact)


def _scattered(values, coords, shape):
    keys = (
        np.ravel_multi_index([coord.ravel() for coord in coords], shape[: len(coords)])
        if coords
        else np.zeros(len(values), int)
    )
    rows = values.reshape(len(keys), *shape[len(coords) :])
    return (
        values.new_zeros(prod(shape[: len(coords)]), *rows.shape[1:])
        .index_add(0, torch.tensor(keys), rows)
        .reshape(shape)
    )


def twins(rng, shape, layout=None, dtype=torch.float64):
    """Any split into batch, sparse and hybrid dims, with unsorted and repeated indices."""
    layout = layout or LAYOUTS[rng.integers(5)]
    if layout is torch.sparse_coo or len(shape) < 2:
        indexed = len(shape) if rng.random() < 0.6 else rng.integers(min(len(shape), 1), len(shape) + 1)
        nnz = rng.integers(0, prod(shape[:indexed]) + 3) if prod(shape[:indexed]) else 0
        coords = [rng.integers(0, max(size, 1), nnz) for size in shape[:indexed]]
        values = _values(rng, (nnz, *shape[indexed:]), dtype)
        sparse = torch.sparse_coo_tensor(np.array(coords, int).reshape(indexed, nnz), values, shape)
        return Twins(sparse.coalesce() if rng.random() < 0.4 else sparse, _scattered(values, coords, shape), values)
    indexed = len(shape) if rng.random() < 0.6 else rng.integers(2, len(shape) + 1)
    batch, matrix = shape[: indexed - 2], shape[indexed - 2 : indexed]
    block = [int(rng.choice([n for n in (1, 2, 3) if size % n == 0])) if layout.is_blocked else 1 for size in matrix]
    lines, span = [size // n for size, n in zip(matrix, block, strict=True)][:: -1 if layout.by_column else 1]
    nnz = rng.integers(0, lines * span + 1) if prod(batch) else 0
    cells = [np.sort(rng.choice(lines * span, nnz, replace=rng.random() < 0.2)) for _ in range(prod(batch))]
    line, plain = np.divmod(np.array(cells, int).reshape(*batch, nnz), max(span, 1))
    if rng.random() < 0.2 and span:
        plain = rng.permutation(span)[plain]
    pointers = (line[..., None] < np.arange(lines + 1)).sum(-2)
    values = _values(rng, (*batch, nnz, *(block if layout.is_blocked else ()), *shape[indexed:]), dtype)
    index_dtype = (torch.int32, torch.int64)[rng.integers(2)]
    indices = [torch.tensor(array).to(index_dtype) for array in (pointers, plain)]
    *batch_coords, _, inner_row, inner_column = np.indices((*batch, nnz, *block))
    row, column = (plain, line) if layout.by_column else (line, plain)
    coords = [
        *batch_coords,
        row[..., None, None] * block[0] + inner_row,
        column[..., None, None] * block[1] + inner_column,
    ]
    sparse = torch.sparse_compressed_tensor(*indices, values, shape, layout=layout)
    return Twins(sparse, _scattered(values, coords, shape), values)


seeds = st.integers(0, 2**32 - 1)


def random_shape(rng, least_dims=0):
    ndim = max(rng.choice([0, 1, 2, 2, 2, 2, 3, 3, 4]), least_dims)
    return tuple(rng.choice([0, 1, 2, 3, 4, 6], ndim, p=[0.04, 0.16, 0.25, 0.2, 0.25, 0.1]).tolist())
