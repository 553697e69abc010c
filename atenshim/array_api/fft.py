"""The standard's fft extension: torch.fft, with `axes` for `dim`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim import Tensor
from atenshim import fft as _torch_fft
from atenshim._core.types import Dims
from atenshim.fft import fft, fftfreq, hfft, ifft, ihfft, irfft, rfft, rfftfreq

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


def _with_axes(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(x: Tensor, /, *, axes: Dims = None, **options: Any) -> Tensor:
        return op(x, dim=axes, **options)

    return call


fftn, ifftn = _with_axes(_torch_fft.fftn), _with_axes(_torch_fft.ifftn)
rfftn, irfftn = _with_axes(_torch_fft.rfftn), _with_axes(_torch_fft.irfftn)
fftshift, ifftshift = _with_axes(_torch_fft.fftshift), _with_axes(_torch_fft.ifftshift)
