"""A pattern reduced to a small grid, for drawing."""

from math import prod

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._pattern.pattern import Pattern

_THINNEST = 4  # a picture's long side is at most this many times its short one


def plane(pattern: Pattern) -> tuple[int, int]:
    """The rows and columns that a picture shows: the last two indexed dims, with any batches on top of each other."""
    *_, rows, columns = 1, 1, *pattern.shape
    return max(rows, 1), max(columns, 1)


def picture_shape(pattern: Pattern, longest: int) -> tuple[int, ...]:
    sizes = plane(pattern)
    return tuple(max(longest * size // max(sizes), longest // _THINNEST) for size in sizes)


def binned(pattern: Pattern, bins: tuple[int, ...]) -> Array:
    """How many entries fall in each cell of a grid that has at most `bins` rows and columns."""
    grid = tuple(map(min, plane(pattern), bins))
    cells = np.zeros(pattern.count, np.intp)
    for dim, step in ((-1, 1), (-2, grid[1]))[: len(pattern.shape)]:
        line = (pattern.coords[dim] + 0.5) * (grid[dim] / plane(pattern)[dim])
        cells += np.minimum(line.astype(np.intp), grid[dim] - 1) * step
    return np.bincount(cells, minlength=prod(grid)).reshape(grid)
