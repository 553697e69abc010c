"""The summary of a sparse tensor that a notebook shows."""

from __future__ import annotations

from math import prod

import numpy as np

from atenshim._core.registry import attach
from atenshim._core.tensor import Tensor
from atenshim._pattern.pattern import Pattern
from atenshim._pattern.picture import binned, picture_shape
from atenshim._primitives.footprint import stored_bytes

_BINS, _PIXELS, _SHADES = 64, 128, 4


def _thumbnail(pattern: Pattern) -> str:
    """As SVG, which needs no plotting library."""
    height, width = picture_shape(pattern, _PIXELS)
    counts = binned(pattern, picture_shape(pattern, _BINS))
    shades = np.ceil(_SHADES * np.log1p(counts) / np.log1p(counts.max(initial=1)))
    paths = "".join(
        f'<path opacity="{(shade + 1) / (_SHADES + 1)}" d="'
        + "".join(f"M{column} {row}h1v1h-1z" for row, column in np.argwhere(shades == shade))
        + '"/>'
        for shade in range(1, _SHADES + 1)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {counts.shape[1]} {counts.shape[0]}" preserveAspectRatio="none" shape-rendering="crispEdges" '
        f'fill="#2171b5" style="border: 1px solid #888; background: white">{paths}</svg>'
    )


@attach
def _repr_html_(self: Tensor) -> str | None:
    """None, for a tensor that is not sparse, makes the notebook show its repr."""
    if (storage := self._sparse) is None:
        return None
    pattern = storage.pattern
    facts = {
        "shape": " \N{MULTIPLICATION SIGN} ".join(f"{size:,}" for size in self.shape) or "scalar",
        "layout": f"{self.layout}",
        "dtype": f"{self.dtype}",
        "stored values": f"{storage.values.size:,}",
        "density": f"{100 * storage.values.size / max(prod(self.shape), 1):.3g}%",
        "bytes": f"{stored_bytes(self):,}",
    }
    rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in facts.items())
    return f'<div style="display: flex; gap: 1em; align-items: center"><table>{rows}</table>{_thumbnail(pattern)}</div>'
