"""Tensors to test with. They are the same on every machine, and need no torch.

Values are small multiples of an eighth, which every floating dtype holds exactly.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from math import ceil, prod
from typing import Any

import numpy as np

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim._kernels.arrays import Array
from atenshim._ops.sparse.constructors import check_blocksize
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.limits import check_shape

SPARSE_LAYOUTS = (Layout.Sparse, Layout.SparseCsr, Layout.SparseCsc, Layout.SparseBsr, Layout.SparseBsc)


def _values(random: np.random.RandomState, shape: Shape, dtype: ScalarType) -> Tensor:
    """None of them is zero."""

    def draw() -> Array:
        magnitude = random.randint(1, 17 if dtype.is_inexact else 6, shape, np.int64)
        return magnitude * (random.randint(0, 2, shape, np.int64) * 2 - 1 if dtype.is_signed else 1)

    drawn = (draw() + 1j * draw()) / 8 if dtype.is_complex else draw() / 8 if dtype.is_inexact else draw()
    return atenshim.tensor(np.asarray(drawn)).to(dtype)


def _distinct_cells(random: np.random.RandomState, cells: int, count: int) -> Array:
    """Sorted. The cost follows `count`, however many cells there are."""
    if 2 * count > cells:
        return np.sort(random.permutation(cells)[:count]).astype(np.int64)
    chosen = np.empty(0, np.int64)
    while len(chosen) < count:
        chosen = np.union1d(chosen, random.randint(0, cells, count - len(chosen), np.int64))
    return chosen


def _coo_indices(keys: Array, shape: Shape) -> Array:
    return np.array(
        np.unravel_index(keys, shape) if shape and len(keys) else np.empty((len(shape), len(keys))), np.int64
    )


def make_sparse(
    shape: Shape,
    layout: Layout = Layout.Sparse,
    *,
    nnz: int | None = None,
    dtype: ScalarType = ScalarType.Float,
    dense_dim: int = 0,
    blocksize: tuple[int, int] | None = None,
    index_dtype: ScalarType = ScalarType.Long,
    duplicates: bool = False,
    stored_zeros: bool = False,
    requires_grad: bool = False,
    seed: int = 0,
) -> Tensor:
    """A sparse tensor whose last `dense_dim` dims are dense. In a compressed layout, leading dims are batches.

    `nnz` counts distinct entries or blocks in a batch, and defaults to two fifths of them, but at most 1000.
    `duplicates`, for COO, repeats some entries and shuffles them all. `stored_zeros` zeroes every third value.
    """
    check_shape(shape)
    indexed_dim = len(shape) - dense_dim
    if layout not in SPARSE_LAYOUTS or not 2 * layout.is_compressed <= indexed_dim <= len(shape):
        raise ValueError(f"there is no sparse tensor of layout {layout}, size {list(shape)} and dense_dim {dense_dim}")
    if layout.is_blocked != (blocksize is not None):
        raise ValueError(f"BSR and BSC need a blocksize and the others take none, but {layout} got {blocksize}")
    if (duplicates and layout.is_compressed) or (index_dtype is not ScalarType.Long and not layout.is_compressed):
        raise ValueError(f"only COO has duplicates, and only compressed layouts have an index_dtype; got {layout}")
    indexed, block = tuple(shape[:indexed_dim]), blocksize or ()
    check_blocksize(indexed, block)
    batch, grid = (indexed[:-2], indexed[-2:]) if layout.is_compressed else ((), indexed)
    grid = tuple(size // step for size, step in zip(grid, block, strict=True)) if block else grid
    cells, random = prod(grid), np.random.RandomState(seed)  # whose stream NumPy never changes
    nnz = min(ceil(cells * 2 / 5), 1000) if nnz is None else nnz
    if not 0 <= nnz <= cells:
        raise ValueError(f"nnz must be from 0 to {cells} for size {list(shape)}, but is {nnz}")
    keys = np.array([_distinct_cells(random, cells, nnz) for _ in range(prod(batch))], np.int64).reshape(*batch, nnz)
    if duplicates:
        keys = random.permutation(np.concatenate([keys, keys[::2], keys[:1]]))
    values = _values(random, (*keys.shape, *block, *shape[indexed_dim:]), dtype)
    if stored_zeros:
        np.moveaxis(values._array, len(batch), 0)[::3] = 0
    if not layout.is_compressed:
        indices = _coo_indices(keys, grid)
        return atenshim.sparse_coo_tensor(
            indices, values, shape, is_coalesced=not duplicates, requires_grad=requires_grad
        )
    lines, width = grid[::-1] if layout.by_column else grid
    compressed, plain = np.divmod(keys, max(width, 1))
    starts = [line.searchsorted(np.arange(lines + 1)) for line in compressed.reshape(prod(batch), nnz)]
    pointers = atenshim.tensor(np.reshape(starts, (*batch, lines + 1)), dtype=index_dtype)
    return atenshim.sparse_compressed_tensor(
        pointers, atenshim.tensor(plain, dtype=index_dtype), values, shape, layout=layout, requires_grad=requires_grad
    )


def _variations(layout: Layout, batched: bool, hybrid: bool, edge_shapes: bool) -> Iterator[dict[str, Any]]:
    unit = {"blocksize": (1, 1)} if layout.is_blocked else {}
    usual: dict[str, Any] = {"shape": (4, 6)} | ({"blocksize": (2, 3)} if layout.is_blocked else {})
    for batch, dense in itertools.product([(), (2,), (2, 3)][: 1 + 2 * batched], [(), (3,), (2, 2)][: 1 + 2 * hybrid]):
        if len(batch) + len(dense) < 3:
            yield usual | {"shape": (*batch, 4, 6, *dense), "dense_dim": len(dense)}
    yield usual | {"shape": (6, 6), "stored_zeros": True}
    yield usual | {"nnz": 0}
    yield usual | {"nnz": 4 if layout.is_blocked else 24}
    if layout.is_compressed:
        yield usual | {"index_dtype": ScalarType.Int}
    else:
        yield usual | {"duplicates": True}
        if hybrid:
            yield {"shape": (4, 6, 3), "dense_dim": 1, "duplicates": True, "stored_zeros": True}
    if edge_shapes:
        yield from (unit | {"shape": shape} for shape in ((1, 1), (1, 5), (5, 1), (0, 3), (3, 0), (0, 0)))
        if not layout.is_compressed:
            yield from ({"shape": shape} for shape in ((), (5,), (0,)))


def sparse_samples(
    layouts: Iterable[Layout] = SPARSE_LAYOUTS,
    dtypes: Iterable[ScalarType] = (ScalarType.Float,),
    *,
    batched: bool = True,
    hybrid: bool = True,
    edge_shapes: bool = True,
    requires_grad: bool = False,
) -> list[Tensor]:
    """For each layout and dtype: plain, empty and full matrices, stored zeros, duplicates and int32 indices.

    With the three switches off, every sample is a matrix with four or more rows and six columns.
    """
    return [
        make_sparse(layout=layout, dtype=dtype, requires_grad=requires_grad, seed=seed, **variation)
        for layout, dtype in itertools.product(layouts, dtypes)
        for seed, variation in enumerate(_variations(layout, batched, hybrid, edge_shapes))
    ]


def dense_samples(
    dtypes: Iterable[ScalarType] = (ScalarType.Float,), *, edge_shapes: bool = True, requires_grad: bool = False
) -> list[Tensor]:
    """For each dtype: contiguous, transposed, stepped and expanded matrices of size (4, 6), then other shapes."""
    samples = []
    for dtype in dtypes:
        random = np.random.RandomState(0)
        plain, tall, wide, row = (_values(random, shape, dtype) for shape in ((4, 6), (6, 4), (4, 12), (1, 6)))
        samples += [plain, tall.t(), wide[:, ::2], row.expand(4, 6)]
        if edge_shapes:
            samples += [_values(random, shape, dtype) for shape in ((), (5,), (0,), (1, 1), (0, 3), (3, 0), (2, 3, 4))]
    return [sample.detach().requires_grad_(requires_grad) for sample in samples]
