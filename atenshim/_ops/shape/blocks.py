"""Matrices made of blocks."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from atenshim._core.derivative import is_recorded, record
from atenshim._core.graph import Gradients
from atenshim._core.registry import function, op
from atenshim._core.tensor import Tensor
from atenshim._ops.creation.factories import zeros
from atenshim._ops.shape.joining import common_dtype
from atenshim._ops.shape.reshaping import atleast, unpacked


def as_matrices(tensors: Sequence[Tensor]) -> list[Tensor]:
    blocks = unpacked(tensors)
    for position, block in enumerate(blocks):
        if block.ndim > 2:
            raise RuntimeError(f"block_diag: inputs must have at most 2 dims, but input {position} has {block.ndim}")
    return [atleast(block, 2) for block in blocks]


@function
def block_diag(*tensors: Tensor) -> Tensor:
    """One matrix with the given ones corner to corner down its diagonal, and zeros elsewhere."""
    if not (blocks := as_matrices(tensors)):
        return zeros(1, 0)
    keys, rows, columns = [], 0, 0
    for block in blocks:
        keys.append((slice(rows, rows := rows + block._shape[0]), slice(columns, columns := columns + block._shape[1])))
    result = zeros(rows, columns, dtype=common_dtype(blocks))
    for key, block in zip(keys, blocks, strict=True):
        result._array[key] = block._array
    if is_recorded(blocks):

        def backward(grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
            assert grads[0] is not None
            return [grads[0][key] for key in keys]

        record("BlockDiagBackward0", blocks, [result], backward).holds_tensors = False
    return result


@op
def kron(input: Tensor, other: Tensor) -> Tensor:
    """The Kronecker product: a block `input[i, j] * other` for each cell of `input`."""
    ndim = max(input.ndim, other.ndim)
    outer, inner = ((1,) * (ndim - tensor.ndim) + tensor._shape for tensor in (input, other))
    left = input.reshape([*chain.from_iterable((size, 1) for size in outer)])
    right = other.reshape([*chain.from_iterable((1, size) for size in inner)])
    return (left * right).reshape([blocks * size for blocks, size in zip(outer, inner, strict=True)])
