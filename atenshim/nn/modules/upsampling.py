"""The layer that resizes its input."""

from __future__ import annotations

from collections.abc import Sequence

from atenshim.nn import functional as F
from atenshim.nn.modules._functional import calls, settings_text
from atenshim.nn.modules.module import Module


@calls(F.interpolate)
class Upsample(Module):
    """Resizes an input of size (batch, channels, ...) to `size`, or by `scale_factor`."""

    size: int | Sequence[int] | None = None
    scale_factor: float | Sequence[float] | None = None
    mode: str = "nearest"
    align_corners: bool | None = None
    recompute_scale_factor: bool | None = None

    def __post_init__(self) -> None:
        if (factor := self.scale_factor) is not None:
            self.scale_factor = tuple(map(float, factor)) if isinstance(factor, Sequence) else float(factor)

    def extra_repr(self) -> str:
        return settings_text(self, "size" if self.scale_factor is None else "scale_factor", "mode")
