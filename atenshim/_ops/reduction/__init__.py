"""Ops along dims: reductions, scans and sorts."""

from atenshim._ops.reduction import (
    binning,
    extrema,
    finite_differences,
    moments,
    norms,
    order_statistics,
    scans,
    softmax,
    sorting,
    sums,
    truth,
    unique,
)
