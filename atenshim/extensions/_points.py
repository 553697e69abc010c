"""Searching and thinning point clouds. Pointers cut the points into examples, which never mix."""

from __future__ import annotations

from math import inf, prod
from typing import Any

import numpy as np

from atenshim import ops as at
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import TORCH_CHECK
from atenshim.extensions._graph import seeded_generator
from atenshim.extensions._indices import boundaries, groups, long_tensor, pointers_of
from atenshim.extensions._loops import Loop

_FIRST_GUESS = 64  # neighbours within a radius. Only the points that have as many are asked again for more.


def _coordinates(name: str, points: Tensor) -> Array:
    TORCH_CHECK(points.dim() > 0, name, " must have a row for each point, but has no dims")
    array = points.detach().double()._array.reshape(len(points), prod(points.shape[1:]))
    if not (finite := np.isfinite(array)).all():
        raise ValueError(f"{name} must be finite, but point {np.argwhere(~finite)[0, 0]} is not")
    return array


def _directions(points: Array) -> Array:
    """Points on the unit sphere, where distance orders them as the cosine does."""
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(float).tiny))


class _Search:
    """A KD-tree of `x`, to be asked about the points of `y`."""

    def __init__(
        self, x: Tensor, y: Tensor, ptr_x: Tensor | None, ptr_y: Tensor | None, workers: int, cosine: bool = False
    ) -> None:
        from scipy.spatial import cKDTree

        points, queries, self.reach = _coordinates("x", x), _coordinates("y", y), inf
        TORCH_CHECK(
            points.shape[1] == queries.shape[1], f"x has {points.shape[1]} coordinates, but y has {queries.shape[1]}"
        )
        if cosine:
            points, queries = _directions(points), _directions(queries)
        if ptr_x is not None or ptr_y is not None:
            # One more coordinate puts the examples out of each other's reach, so that one tree serves them all.
            largest = max(np.abs(cloud).max(initial=0) for cloud in (points, queries))
            self.reach = 3 * largest * points.shape[1] ** 0.5 + 1
            points = np.column_stack([points, 2 * self.reach * groups("ptr_x", ptr_x, len(x))])
            queries = np.column_stack([queries, 2 * self.reach * groups("ptr_y", ptr_y, len(y))])
        self.tree: Any = cKDTree(points, leafsize=32, balanced_tree=False)
        self.queries, self.workers = queries, max(workers, at.get_num_threads())
        # In the tree's own order, one query finds in the cache what the one before it read.
        self.order = self.tree.indices if x is y else np.arange(len(y))

    def closest(self, asking: Array, count: int, within: float = inf) -> Array:
        """A row of `count` points for each query in `asking`, nearest first, filled up with `tree.n`."""
        workers = self.workers if len(asking) * count >= at.internal.GRAIN_SIZE else 1
        _, found = self.tree.query(
            self.queries[asking], count, distance_upper_bound=min(within, self.reach), workers=workers
        )
        return np.reshape(found, (len(asking), count))

    def pairs(self, count: int, within: float = inf, first_count: int | None = None) -> Array:
        """The queries in order, above their nearest points: up to `count` each."""
        count, asking, rounds = min(count, self.tree.n), self.order, []
        width, totals = min(first_count or count, count), np.zeros(len(self.queries), np.int64)
        while width and len(asking):
            found = self.closest(asking, width, within)
            may_have_more = (found[:, -1] < self.tree.n) & (width < count)
            done = ~may_have_more if may_have_more.any() else slice(None)
            exists = found[done] < self.tree.n
            totals[asking[done]] = exists.sum(1)
            rounds.append((asking[done], found[done], exists))
            asking, width = asking[may_have_more], min(4 * width, count)
        pointers = pointers_of(totals)
        out = np.empty((2, pointers[-1]), np.int64)
        out[0] = np.arange(len(totals)).repeat(totals)
        for queries, found, exists in rounds:
            out[1, (pointers[queries, None] + np.arange(found.shape[1]))[exists]] = found[exists]
        return out


def knn(
    x: Tensor,
    y: Tensor,
    k: int = 1,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    cosine: bool = False,
    num_workers: int = 1,
) -> Tensor:
    """Each point of `y`, in the first row, above its `k` nearest points of `x`, nearest first."""
    TORCH_CHECK(k >= 0, "k must not be negative, but is ", k)
    return long_tensor(_Search(x, y, ptr_x, ptr_y, num_workers, cosine).pairs(k))


def radius(
    x: Tensor,
    y: Tensor,
    r: float = 1.0,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    ignore_same_index: bool = False,
) -> Tensor:
    """Each point of `y`, in the first row, above the points of `x` closer than `r`. Of too many, the nearest stay."""
    TORCH_CHECK(
        r >= 0 and max_num_neighbors >= 0, f"r is {r} and max_num_neighbors {max_num_neighbors}: one is below 0"
    )
    search = _Search(x, y, ptr_x, ptr_y, num_workers)
    pairs = search.pairs(max_num_neighbors + ignore_same_index, float(r), _FIRST_GUESS)
    return long_tensor(without_loops(pairs, max_num_neighbors) if ignore_same_index else pairs)


def without_loops(pairs: Array, limit: int) -> Array:
    """Up to `limit` pairs for each query, from up to one more, none of which joins a point to itself."""
    keep, counts = pairs[0] != pairs[1], np.bincount(pairs[0])
    one_too_many = counts - np.bincount(pairs[0, ~keep], minlength=len(counts)) > limit
    keep[counts.cumsum()[one_too_many] - 1] = False
    return pairs.compress(keep, axis=1)


def nearest(x: Tensor, y: Tensor, ptr_x: Tensor | None = None, ptr_y: Tensor | None = None) -> Tensor:
    """For each point of `x`, the nearest point of `y`."""
    found = _Search(y, x, ptr_y, ptr_x, 1).closest(np.arange(len(x)), 1)[:, 0]
    if (alone := found == len(y)).any():
        raise ValueError(f"point {alone.argmax()} of x is in an example for which y has no points")
    return long_tensor(found)


@Loop
def _farthest(begin: int, end: int, axes: Array, cuts: Array, out_cuts: Array, firsts: Array, out: Array) -> None:
    for example in range(begin, end):
        start, stop, pick = cuts[example], cuts[example + 1], firsts[example]
        gaps, squares = np.full(stop - start, np.inf), np.empty(stop - start)
        for at_out in range(out_cuts[example], out_cuts[example + 1]):
            out[at_out] = start + pick
            squares[:] = 0
            for axis in range(len(axes)):
                line = axes[axis, start:stop]
                origin = line[pick]
                for point in range(len(line)):
                    squares[point] += (line[point] - origin) * (line[point] - origin)
            widest = -1.0
            for point in range(len(gaps)):
                gaps[point] = min(gaps[point], squares[point])
                if gaps[point] > widest:
                    widest, pick = gaps[point], point


def fps(src: Tensor, ptr: Tensor | None, ratio: float | Tensor = 0.5, random_start: bool = True) -> Tensor:
    """A `ratio` of each example's points, each in turn the farthest from those before it."""
    axes, cuts = np.ascontiguousarray(_coordinates("src", src).T), boundaries("ptr", ptr, len(src))
    # Counts are rounded up in the packages' own precision, which for a plain number is float32.
    sizes, ratios = np.diff(cuts), np.ravel(ratio.tolist() if isinstance(ratio, Tensor) else ratio)
    ratios = ratios.astype(np.float64 if getattr(ratio, "dtype", None) is at.kDouble else np.float32)
    TORCH_CHECK(((ratios > 0) & (ratios <= 1)).all(), "ratio must be in (0, 1], but is ", ratio)
    TORCH_CHECK(len(ratios) in (1, len(sizes)), f"there are {len(ratios)} ratios for {len(sizes)} examples")
    counts = np.minimum(np.ceil(sizes.astype(ratios.dtype) * ratios).astype(np.int64), sizes)
    firsts = seeded_generator().integers(np.maximum(sizes, 1)) if random_start else np.zeros_like(sizes)
    out, steps = np.empty(counts.sum(), np.int64), int(counts @ sizes) * len(axes)
    grain = at.internal.GRAIN_SIZE * len(sizes) // max(steps, 1)
    captured = axes, np.ascontiguousarray(cuts), pointers_of(counts), firsts, out
    at.parallel_for(0, len(sizes), grain, _farthest.sized(steps), *captured)
    return long_tensor(out)


def grid_cluster(pos: Tensor, size: Tensor, start: Tensor | None = None, end: Tensor | None = None) -> Tensor:
    """The number of each point's voxel, in a grid from `start` to `end` whose first axis counts fastest."""
    points = pos.detach().reshape(len(pos), prod(pos.shape[1:]))
    for name, given in (("size", size), ("start", start), ("end", end)):
        TORCH_CHECK(given is None or given.numel() == points.size(1), f"{name} needs {points.size(1)} coordinates")
    TORCH_CHECK(bool((size > 0).all()), "size must be positive, but is ", size.tolist())
    if not len(points):
        return at.empty([0], at.kLong)  # type: ignore[no-any-return]
    start, end = points.amin(0) if start is None else start, points.amax(0) if end is None else end
    voxels = (((end - start) / size).long() + 1).reshape(-1).tolist()
    TORCH_CHECK(prod(voxels) < 2**63, f"a grid of {voxels} voxels is too large to number")
    return (((points - start) / size).long() * long_tensor(np.cumprod([1, *voxels[:-1]]))).sum(1)
