"""Resampling the dims after the channels, one dim at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._ops.nn.pooling import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d
from atenshim._primitives.densifying import dense_result

_RANKS: dict[str, tuple[int, ...]] = {"linear": (1,), "bilinear": (2,), "bicubic": (2,), "trilinear": (3,)}
_RANKS |= dict.fromkeys(("nearest", "nearest-exact", "area"), (1, 2, 3))


def _tent(distance: Array) -> Array:
    return (1 - distance).clip(0)


def _cubic(a: float, distance: Array) -> Array:
    """The cubic convolution kernel of Keys (1981), whose slope at distance 1 is `a`."""
    near, far = (distance - 1) * ((a + 2) * distance**2 - distance - 1), a * (distance - 1) * (distance - 2) ** 2
    weights: Array = np.select([distance < 1, distance < 2], [near, far])
    return weights


def _nearest(size: int, count: int, step: float, is_exact: bool) -> Array:
    if not is_exact and count in (size, 2 * size):
        step = size / count
    # torch rounds to float32 here, which decides where a cell lies on a border.
    cells = (np.arange(count, dtype=np.float32) + np.float32(is_exact / 2)) * np.float32(step)
    return cells.astype(np.int64).clip(0, size - 1)


def _taps(
    size: int, count: int, step: float, is_cubic: bool, align_corners: bool, antialias: bool
) -> tuple[Array, Array]:
    """The cells that each output cell (row) is mixed from, and their weights."""
    if align_corners:
        step = (size - 1) / (count - 1) if count > 1 else 0
    centres = np.arange(count)[:, None] * step + (0 if align_corners and not antialias else (step - 1) / 2)
    kernel: Callable[[Array], Array] = partial(_cubic, -0.5 if antialias else -0.75) if is_cubic else _tent
    stretch = max(step, 1) if antialias else 1
    reach = math.ceil((1 + is_cubic) * stretch)
    cells = np.floor(centres).astype(np.int64) + np.arange(1 - reach, reach + 1)
    weights = kernel(np.abs(cells - centres) / stretch)
    if antialias:  # what lies past the edge is left out, where otherwise the edge repeats
        weights *= (cells >= 0) & (cells < size)
        weights /= weights.sum(1, keepdims=True)
    return cells.clip(0, size - 1), weights


def _for_each_dim(name: str, setting: float | Sequence[float], rank: int) -> list[float]:
    if isinstance(setting, Sequence) and len(setting) != rank:
        raise ValueError(f"the input has {rank} dims after the channels, but {name} is {list(setting)}")
    return list(setting) if isinstance(setting, Sequence) else [setting] * rank


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize an input of size (batch, channels, ...) to `size`, or by `scale_factor`."""
    grid, is_mixed = input.shape[2:], mode.endswith(("linear", "cubic"))
    if len(grid) not in _RANKS.get(mode, ()):
        raise NotImplementedError(f"mode {mode!r} cannot resize size {list(input.shape)}; the modes are {list(_RANKS)}")
    if (align_corners is not None and not is_mixed) or (antialias and not mode.startswith("bi")):
        raise ValueError(f"mode {mode!r} does not go with align_corners={align_corners} and antialias={antialias}")
    if size is not None and scale_factor is None and not recompute_scale_factor:
        counts, factors = list(map(int, _for_each_dim("size", size, len(grid)))), None
    elif size is None and scale_factor is not None:
        factors = _for_each_dim("scale_factor", scale_factor, len(grid))
        counts = [math.floor(length * factor) for length, factor in zip(grid, factors, strict=True)]
    else:
        raise ValueError("give either size, or scale_factor with an optional recompute_scale_factor")
    if min(*grid, *counts) < 1:
        raise RuntimeError(f"sizes must be positive, but the input has {list(grid)} and the output {counts}")
    if mode == "area":
        return (adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d)[len(grid) - 1](input, counts)
    if is_mixed and not input.is_floating_point():
        raise NotImplementedError(f"mode {mode!r} mixes cells, so it needs floating point input, not {input.dtype}")
    result = dense_result(input, "the input of interpolate()").to(input.dtype.opmath)
    for dim, (length, count) in enumerate(zip(grid, counts, strict=True), 2):
        step = length / count if factors is None or recompute_scale_factor else 1 / factors[dim - 2]
        if not is_mixed:
            result = result.index_select(dim, wrap(_nearest(length, count, step, mode == "nearest-exact")))
        elif count != length or mode == "bicubic":
            cells, weights = _taps(length, count, step, mode == "bicubic", bool(align_corners), antialias)
            result = (
                (result.movedim(dim, -1)[..., wrap(cells)] * wrap(weights).to(result.dtype)).sum(-1).movedim(-1, dim)
            )
    return result.to(input.dtype, copy=result is input).contiguous()
