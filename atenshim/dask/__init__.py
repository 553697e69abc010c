"""Tensors as the blocks of a `dask.array`. Importing this module registers them with Dask.

While Dask computes, each tensor is inside a `Block`, which follows NumPy's rules. Dask plans with ndarrays.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._extras import required
from atenshim._interop.numpy_functions import FUNCTIONS
from atenshim._primitives.footprint import stored_bytes
from atenshim.c10 import ScalarType
from atenshim.dask._block import Block

required("dask.array", "atenshim.dask", install="atenshim[dask]")

import dask.array  # noqa: E402
from dask.array.dispatch import concatenate_lookup, tensordot_lookup  # noqa: E402
from dask.delayed import delayed  # noqa: E402
from dask.sizeof import sizeof  # noqa: E402

__all__ = ["Block", "from_loaders", "from_tensor"]

Block.__module__ = __name__
for _kind in (Tensor, Block):
    dask.array.register_chunk_type(_kind)
concatenate_lookup.register(Tensor, FUNCTIONS[np.concatenate])
tensordot_lookup.register(Tensor, FUNCTIONS[np.tensordot])
sizeof.register(Tensor, stored_bytes)
sizeof.register(Block, lambda block: stored_bytes(block.tensor))
_dasks_postcompute: Callable[..., Any] = dask.array.Array.__dask_postcompute__


def _finalize(blocks: Any, finalize: Callable[..., Any], *args: Any) -> Any:
    result = finalize(blocks, *args)
    return result.tensor if isinstance(result, Block) else result


def _postcompute(array: dask.array.Array) -> tuple[Any, ...]:
    finalize, args = _dasks_postcompute(array)
    return _finalize, (finalize, *args)


# So that `compute()` gives a tensor. Dask has no hook by which a type of block could ask for this last step.
dask.array.Array.__dask_postcompute__ = _postcompute  # type: ignore[method-assign]


def _loaded(load: Callable[[], Tensor], shape: tuple[int, ...], dtype: ScalarType) -> Block:
    """Runs on a worker, which imports this module to do so."""
    block = load()
    if not isinstance(block, Tensor):
        raise TypeError(f"a loader must return a Tensor, but {load!r} returned a {type(block).__name__}")
    if (block._shape, block.dtype) != (shape, dtype):
        raise ValueError(f"{load!r} returned {block.dtype} of size {list(block.shape)}, not {dtype} of {list(shape)}")
    return Block(block.detach())


def from_loaders(
    loaders: Sequence[Callable[[], Tensor]], rows: Sequence[int], columns: int, dtype: ScalarType
) -> dask.array.Array:
    """A matrix whose k-th block of `rows[k]` rows is what `loaders[k]()` returns, when a worker calls it."""
    if len(loaders) != len(rows) or not rows:
        raise ValueError(
            f"expected a row count for each of one or more loaders, but got {len(rows)} for {len(loaders)}"
        )
    shapes = [(count, columns) for count in rows]
    return _stacked(
        [delayed(_loaded)(load, shape, dtype) for load, shape in zip(loaders, shapes, strict=True)], shapes, dtype
    )


def from_tensor(tensor: Tensor, rows: int) -> dask.array.Array:
    """A tensor in any layout, cut into blocks of `rows` rows."""
    blocks = tensor.detach().split(rows)
    return _stacked([delayed(Block(block)) for block in blocks], [block._shape for block in blocks], tensor.dtype)


def _stacked(blocks: Sequence[Any], shapes: Sequence[tuple[int, ...]], dtype: ScalarType) -> dask.array.Array:
    arrays = [dask.array.from_delayed(block, shape, dtype.numpy) for block, shape in zip(blocks, shapes, strict=True)]
    stacked: dask.array.Array = dask.array.concatenate(arrays)
    return stacked
