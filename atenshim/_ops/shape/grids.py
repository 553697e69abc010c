"""Every pairing of the elements of some vectors."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from math import comb

import numpy as np

from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._ops.shape.joining import check_some, stack
from atenshim._ops.shape.reshaping import unpacked
from atenshim._primitives.densifying import dense_result
from atenshim.c10 import ScalarType


@function(overloads="default indexing")
def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str | None = None) -> tuple[Tensor, ...]:
    """Expand each of n vectors over their n-dimensional grid. `indexing="xy"` swaps its first two dims."""
    check_some("meshgrid", vectors := unpacked(tensors))
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f"meshgrid() has the indexing orders 'ij' and 'xy', and no {indexing!r}")
    if any(vector.ndim > 1 or vector.dtype is not vectors[0].dtype for vector in vectors):
        given = ", ".join(f"{vector.dtype} {list(vector.shape)}" for vector in vectors)
        raise RuntimeError(f"meshgrid expects 0D or 1D tensors of the same dtype, but got {given}")
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = dims[1::-1]
    shape = [vectors[dim].numel() for dim in dims]
    return tuple(
        vector.reshape(vector.numel(), *[1] * (len(dims) - 1 - dim)).expand(shape)
        for vector, dim in zip(vectors, dims, strict=True)
    )


def _require_vector(op_name: str, input: Tensor) -> None:
    if input.ndim != 1:
        raise RuntimeError(f"{op_name}() takes vectors, and one operand has size {list(input.shape)}")


@function
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for every way to pick one element from each vector."""
    for vector in (vectors := unpacked(tensors)):
        _require_vector("cartesian_prod", vector)
    return vectors[0] if len(vectors) == 1 else stack(meshgrid(vectors), -1).flatten(0, -2)


@function
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """A row for every way to choose `r` elements of a vector, regardless of order."""
    _require_vector("combinations", input)
    if operator.index(r) < 0:
        raise RuntimeError(f"combinations(): Expect a non-negative r, but got {r}")
    if not r:
        return input.new_zeros(0)
    input, size = dense_result(input, "the input of combinations()"), len(input)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    positions = input.new_zeros(comb(size + r - 1 if with_replacement else size, r), r, dtype=ScalarType.Long)
    if len(positions):
        positions._array[:] = np.fromiter(choose(range(size), r), (np.int64, (r,)))
    return input[positions]
