"""Padding the last dims."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import atenshim
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array


def _sources(mode: str, size: int, before: int, after: int) -> Array:
    """The position that each cell of a padded dim copies. Negative padding crops."""
    start, stop = max(-before, 0), size + min(after, 0)
    limit = {"replicate": np.inf, "reflect": size - 1, "circular": stop - start}[mode]
    if not size or max(before, after) > limit or before + size + after < (mode != "circular"):
        raise RuntimeError(f"{mode} padding of ({before}, {after}) does not fit a dim of size {size}")
    positions = np.arange(-before, size + after)
    if mode == "replicate":
        return positions.clip(0, size - 1)
    if mode == "reflect":
        return np.minimum(np.abs(positions), 2 * (size - 1) - positions)
    return (positions - start) % max(stop - start, 1) + start


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """`pad` holds the amounts before and after the last dim, then those of the dim before it, and so on."""
    if mode == "constant":
        return atenshim.constant_pad_nd(input, pad, value or 0)
    if mode not in ("reflect", "replicate", "circular"):
        raise NotImplementedError(f"Unrecognised padding mode {mode!r}")
    if len(pad) % 2 or value:
        raise RuntimeError(f"{mode} padding takes pairs of amounts and no value, but got {list(pad)} and {value}")
    if not pad or input.ndim - len(pad) // 2 not in (1, 2):
        raise NotImplementedError(f"{mode} padding of {list(pad)} must leave out 1 or 2 dims of {list(input.shape)}")
    for back, (before, after) in enumerate(zip(pad[::2], pad[1::2], strict=True), 1):
        input = input.index_select(-back, wrap(_sources(mode, input.size(-back), before, after)))
    return input
