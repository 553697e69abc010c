"""The loop behind `_kernels.messages`. Dense operands are flat, with rows of `width` values."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import prefetch

_AHEAD = 6  # entries between asking for a row and needing it


@loop
def add_at_ties(
    start: int,
    stop: int,
    pointers: Array,
    columns: Array,
    weights: Array,
    factors: Array,
    own: Array,
    other: Array,
    shares: Array,
    is_count: bool,
    width: int,
    out: Array,
) -> None:
    """For a count `own` holds the extremes, and `other` the rows that were sent. For shares it is the other way."""
    zero, one = out.dtype.type(0), out.dtype.type(1)
    for row in range(start, stop):
        here = unsigned(row * width)
        for k in range(pointers[row], pointers[row + 1]):
            there, weight, factor = unsigned(columns[k] * width), weights[k], factors[k]
            ahead = columns[min(k + _AHEAD, len(columns) - 1)] * width
            for line in range(0, width, 64 // out.itemsize):
                prefetch(other, ahead + line)
                prefetch(shares, ahead + line)
            if is_count:
                for lane in range(unsigned(width)):
                    out[here + lane] += one if weight * other[there + lane] == own[here + lane] else zero
            else:
                for lane in range(unsigned(width)):
                    share = shares[there + lane]
                    out[here + lane] += factor * (share if weight * own[here + lane] == other[there + lane] else zero)
