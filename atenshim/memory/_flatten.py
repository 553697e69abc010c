"""Packing many tensors into a few flat chunks, so that one call can scale, send or save them all."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import aligned_empty
from atenshim._primitives.buffers import address
from atenshim.c10 import Layout, ScalarType
from atenshim.memory._offload import require_tensor

Tensor._chunk = None  # type: ignore[attr-defined]  # declared on the class, so that copies and pickles leave it out


def _dtype_order(tensor: Tensor) -> tuple[int, bool, bool, int]:
    """Bool, signed, unsigned, floating and complex, each from narrow to wide, but bfloat16 after float64."""
    dtype = tensor.dtype
    return dtype.category, not dtype.is_signed, dtype is ScalarType.BFloat16, dtype.itemsize


def _listed(tensors: Iterable[Tensor]) -> list[Tensor]:
    if isinstance(tensors, Tensor):
        raise TypeError("expected an iterable of Tensors, not a Tensor")
    return list(dict.fromkeys(map(require_tensor, tensors)))


def _check_packable(tensors: list[Tensor], fusion_size: int) -> None:
    if fusion_size < 0:
        raise ValueError(f"fusion_size must be a number of bytes, or 0 for no limit, not {fusion_size}")
    for position, tensor in enumerate(tensors):
        if tensor.layout is not Layout.Strided or tensor.is_meta or not tensor.is_leaf:
            raise ValueError(f"tensor {position} must be a strided leaf on the CPU")
        if not tensor.numel():
            raise ValueError(f"tensor {position} is empty, so it has no place in a chunk")
        if 0 < fusion_size < tensor.nbytes:
            raise ValueError(f"tensor {position} has {tensor.nbytes} bytes, more than the fusion_size of {fusion_size}")
    spans = sorted((np.lib.array_utils.byte_bounds(tensor._array), position) for position, tensor in enumerate(tensors))
    for ((_, end), one), ((start, _), other) in pairwise(spans):
        if start < end:
            raise ValueError(f"tensors {one} and {other} overlap in memory, and packing would part them")


def flatten_tensors(tensors: Iterable[Tensor], fusion_size: int = 0) -> list[Tensor]:
    """Move the tensors into 1-D chunks of one dtype and at most `fusion_size` bytes each, and return the chunks.

    Each tensor is left as after `tensor.data = <its part of a chunk>`.
    """
    listed, fusion_size = _listed(tensors), operator.index(fusion_size)
    _check_packable(listed, fusion_size)
    groups: list[list[Tensor]] = []
    used = 0
    for tensor in sorted(listed, key=_dtype_order):
        if not groups or groups[-1][0].dtype is not tensor.dtype or 0 < fusion_size < used + tensor.nbytes:
            groups.append([])
            used = 0
        groups[-1].append(tensor)
        used += tensor.nbytes
    chunks = [wrap(aligned_empty((sum(map(Tensor.numel, group)),), group[0].dtype.numpy)) for group in groups]
    for chunk, group in zip(chunks, groups, strict=True):
        start = 0
        for tensor in group:
            part = chunk._array[start : (start := start + tensor.numel())].reshape(tensor._shape)
            part[...] = tensor._array
            tensor.data = wrap(part)
            vars(tensor)["_chunk"] = chunk
    return chunks


def get_chunk_offset(input: Tensor) -> tuple[Tensor | None, int]:
    """The tensor's chunk and its offset there in bytes, or (None, 0)."""
    chunk, array = vars(require_tensor(input)).get("_chunk"), vars(input).get("_array")
    if chunk is None or array is None or not np.may_share_memory(array, chunk._array):  # it may have moved since
        return None, 0
    return chunk, address(array) - address(chunk._array)


def is_flattened(tensors: Iterable[Tensor]) -> bool:
    """Whether every one of the tensors lies in a chunk that `flatten_tensors` made."""
    return all(get_chunk_offset(tensor)[0] is not None for tensor in _listed(tensors))


def get_flattened_tensors(tensors: Iterable[Tensor]) -> list[Tensor]:
    """The tensors' chunks, by dtype and then by first use. Empty unless every tensor is in one."""
    found = [get_chunk_offset(tensor)[0] for tensor in _listed(tensors)]
    chunks = [chunk for chunk in found if chunk is not None]
    return sorted(_listed(chunks), key=_dtype_order) if len(chunks) == len(found) else []


def get_fusion_size(chunks: Iterable[Tensor]) -> int:
    """0 if each dtype has one chunk, and otherwise the bytes of the largest."""
    listed = _listed(chunks)
    return 0 if len({chunk.dtype for chunk in listed}) == len(listed) else max(chunk.nbytes for chunk in listed)
