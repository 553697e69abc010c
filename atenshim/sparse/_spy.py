"""Plotting where a tensor's entries are."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._extras import required
from atenshim._interop.adoption import adopted
from atenshim._pattern.picture import binned, picture_shape, plane
from atenshim._primitives.entries import storage_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def spy(input: Tensor, *, ax: Axes | None = None, resolution: int = 256) -> Axes:
    """Plot a sparse tensor's stored entries, or a dense one's nonzeros, on `ax` or a new figure.

    A matrix with more than `resolution` rows or columns is drawn in bins, which darken with their entries.
    """
    pyplot = required("matplotlib.pyplot", "sparse.spy", install="atenshim[plot]")
    from matplotlib.colors import ListedColormap, LogNorm
    from matplotlib.ticker import MaxNLocator

    if not isinstance(input := adopted(input), Tensor):
        raise TypeError(f"spy(): expected a Tensor, but got {type(input).__name__}")
    if resolution < 4:
        raise ValueError(f"spy(): resolution must be at least 4, but is {resolution}")
    pattern = storage_of(input.detach().to_sparse() if input._sparse is None else input).pattern
    (rows, columns), (height, width) = plane(pattern), picture_shape(pattern, resolution)
    counts = binned(pattern, (height, width))
    axes: Axes = pyplot.subplots(layout="constrained")[1] if ax is None else ax
    fullest = int(counts.max(initial=1))
    image = axes.imshow(
        np.ma.masked_equal(counts, 0),
        # From mid-blue, so that a lone entry shows.
        cmap=ListedColormap(pyplot.colormaps["Blues"](np.linspace(0.45 if fullest > 1 else 0.9, 1))),
        norm=LogNorm(1, max(fullest, 2)),
        extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
        aspect=(height / rows) / (width / columns),
        interpolation="nearest",
    )
    if fullest > 1:
        ticks = np.unique(np.geomspace(1, fullest, 5).round())
        bar = axes.inset_axes((1.04, 0, 0.04 * max(height / width, 1), 1))
        axes.figure.colorbar(image, cax=bar, label="entries per bin", ticks=ticks, format="{x:,.0f}").minorticks_off()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    size = " \N{MULTIPLICATION SIGN} ".join(f"{size:,}" for size in input.shape)
    axes.set(title=f"{size}, {pattern.count:,} entries", xlabel="column", ylabel="row")
    return axes
