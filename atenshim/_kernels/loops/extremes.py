"""The loop behind `_kernels.cells`."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def keep_extremes(values: Array, index: Array, width: int, largest: bool, out: Array) -> None:
    """np.maximum.at or np.minimum.at over rows. A NaN wins, and stays."""
    if width == 1:
        for k in range(unsigned(len(index))):
            old, new = out[unsigned(index[k])], values[k]
            out[unsigned(index[k])] = (new if new > old else old) if largest else (new if new < old else old)
            if new != new:
                out[unsigned(index[k])] = new
        return
    for k in range(len(index)):
        source, target = unsigned(k * width), unsigned(index[k] * width)
        for lane in range(unsigned(width)):
            old, new = out[target + lane], values[source + lane]
            beats = new > old if largest else new < old
            out[target + lane] = new if beats | (new != new) else old
