"""Loops behind `_kernels.reductions`."""

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned


@loop
def running_sum(values: Array, out: Array) -> None:
    total = -0.0  # adding anything to this one leaves it as it was
    for k in range(unsigned(len(values))):
        total += values[k]
        out[k] = total
