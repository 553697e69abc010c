"""The loop behind `_kernels.rows.combine_rows_into`."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def _extreme(old: float, new: float, largest: bool) -> float:
    return old if (old > new if largest else old < new) | (old != old) else new


@loop
def keep_extremes(values: Array, index: Array, width: int, largest: bool, out: Array) -> None:
    """np.maximum.at or np.minimum.at over rows. A NaN wins, and stays. Of two zeros the later wins."""
    if width == 1:
        for k in range(unsigned(len(index))):
            out[unsigned(index[k])] = _extreme(out[unsigned(index[k])], values[k], largest)
        return
    for k in range(len(index)):
        source, target = unsigned(k * width), unsigned(index[k] * width)
        for lane in range(unsigned(width)):
            out[target + lane] = _extreme(out[target + lane], values[source + lane], largest)
