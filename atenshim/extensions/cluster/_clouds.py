"""Point clouds whose examples are given by a sorted batch vector."""

from __future__ import annotations

import numpy as np

import atenshim
from atenshim import Tensor
from atenshim.extensions import _points
from atenshim.extensions._indices import UNBOUNDED, ascending, indices, long_tensor, pointers_of


def _pointers(name: str, batch: Tensor | None, points: Tensor, batch_size: int | None) -> Tensor | None:
    if batch is None:
        return None
    if batch.is_floating_point() and batch.equal(batch.floor()):  # programs pass `torch.zeros(n)` for one example
        batch = batch.long()
    examples = ascending(name, indices(name, batch, UNBOUNDED if batch_size is None else batch_size))
    if len(examples) != len(points):
        raise ValueError(f"{name} has {len(examples)} entries, for {len(points)} points")
    return long_tensor(pointers_of(np.bincount(examples, minlength=batch_size or 0)))


def _directed(pairs: Tensor, flow: str) -> Tensor:
    if flow not in ("source_to_target", "target_to_source"):
        raise ValueError(f"flow must be source_to_target or target_to_source, but is {flow!r}")
    return pairs.flip(0) if flow == "source_to_target" else pairs


def knn(
    x: Tensor,
    y: Tensor,
    k: int,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """Each point of `y`, in the first row, above its `k` nearest points of `x`, nearest first."""
    ptr_x, ptr_y = _pointers("batch_x", batch_x, x, batch_size), _pointers("batch_y", batch_y, y, batch_size)
    return _points.knn(x, y, k, ptr_x, ptr_y, cosine, num_workers)


def knn_graph(
    x: Tensor,
    k: int,
    batch: Tensor | None = None,
    loop: bool = False,
    flow: str = "source_to_target",
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """The edges to each point from its `k` nearest, among which it counts itself only with `loop`."""
    pairs = knn(x, x, k + (not loop), batch, batch, cosine, num_workers, batch_size)
    return _directed(pairs if loop else long_tensor(_points.without_loops(pairs._array, k)), flow)


def radius(
    x: Tensor,
    y: Tensor,
    r: float,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    batch_size: int | None = None,
    ignore_same_index: bool = False,
) -> Tensor:
    """Each point of `y`, in the first row, above the points of `x` closer than `r`. Of too many, the nearest stay."""
    ptr_x, ptr_y = _pointers("batch_x", batch_x, x, batch_size), _pointers("batch_y", batch_y, y, batch_size)
    return _points.radius(x, y, r, ptr_x, ptr_y, max_num_neighbors, num_workers, ignore_same_index)


def radius_graph(
    x: Tensor,
    r: float,
    batch: Tensor | None = None,
    loop: bool = False,
    max_num_neighbors: int = 32,
    flow: str = "source_to_target",
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """The edges to each point from those closer than `r`."""
    return _directed(radius(x, x, r, batch, batch, max_num_neighbors, num_workers, batch_size, not loop), flow)


def nearest(x: Tensor, y: Tensor, batch_x: Tensor | None = None, batch_y: Tensor | None = None) -> Tensor:
    """For each point of `x`, the nearest point of `y` in the same example."""
    return _points.nearest(x, y, _pointers("batch_x", batch_x, x, None), _pointers("batch_y", batch_y, y, None))


def fps(
    src: Tensor,
    batch: Tensor | None = None,
    ratio: float | Tensor | None = None,
    random_start: bool = True,
    batch_size: int | None = None,
    ptr: Tensor | list[int] | None = None,
) -> Tensor:
    """A `ratio` of each example's points, half by default, each in turn the farthest from those before it."""
    cuts = _pointers("batch", batch, src, batch_size) if ptr is None else atenshim.as_tensor(ptr)
    ratios = atenshim.as_tensor(
        0.5 if ratio is None else ratio, dtype=atenshim.promote_types(src.dtype, atenshim.float32)
    )
    return _points.fps(src, cuts, ratios, random_start)
