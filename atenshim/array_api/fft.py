"""The standard's fft extension: torch.fft, with `axes` for `dim`."""

from __future__ import annotations

from collections.abc import Callable

from atenshim import Tensor
from atenshim import fft as _torch_fft
from atenshim._core.types import Dims, Shape
from atenshim.array_api._naming import standing_for
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]


def _along_axis(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def transform(x: Tensor, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
        return op(x, n, axis, norm)

    return transform


def _along_axes(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def transform(x: Tensor, /, *, s: Shape | None = None, axes: Dims = None, norm: str = "backward") -> Tensor:
        return op(x, s, axes, norm)

    return transform


def _shifting(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def shift(x: Tensor, /, *, axes: Dims = None) -> Tensor:
        return op(x, axes)

    return shift


def _sampling(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def frequencies(
        n: int, /, *, d: float = 1.0, dtype: ScalarType | None = None, device: DeviceLike | None = None
    ) -> Tensor:
        return op(n, d, dtype=dtype, device=device)

    return frequencies


def _adapted(adapt: Callable[..., Callable[..., Tensor]], names: str) -> list[Callable[..., Tensor]]:
    return [standing_for(op := getattr(_torch_fft, name), adapt(op), name) for name in names.split()]


fft, ifft, rfft, irfft, hfft, ihfft = _adapted(_along_axis, "fft ifft rfft irfft hfft ihfft")
fftn, ifftn, rfftn, irfftn = _adapted(_along_axes, "fftn ifftn rfftn irfftn")
fftshift, ifftshift = _adapted(_shifting, "fftshift ifftshift")
fftfreq, rfftfreq = _adapted(_sampling, "fftfreq rfftfreq")
