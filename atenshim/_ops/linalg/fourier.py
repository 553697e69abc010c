"""Discrete Fourier transforms. One table makes the 1-D, 2-D and n-D form of each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple, Unpack

import numpy as np

from atenshim._core.arguments import int_tuple, wrap_dim, wrap_dims
from atenshim._core.derivative import primitive
from atenshim._core.registry import aten, documented
from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Dims, Shape
from atenshim._kernels.arrays import Array
from atenshim._ops.creation.construction import tensor
from atenshim._ops.shape.joining import cat
from atenshim._primitives.densifying import dense_result
from atenshim._primitives.options import Options, resolve
from atenshim.c10 import get_default_dtype


@primitive(holomorphic=True, input=lambda g, dims, inverse, norm: _transform(g, dims, inverse, norm))
def _transform(input: Tensor, dims: tuple[int, ...], inverse: bool, norm: str | None) -> Array:
    import scipy.fft

    result: Array = (scipy.fft.ifftn if inverse else scipy.fft.fftn)(input._array, axes=dims, norm=norm)
    return result


def _resized(input: Tensor, dim: int, size: int) -> Tensor:
    """Cut, or padded with zeros."""
    shape = input._shape
    if size <= shape[dim]:
        return input.narrow(dim, 0, size)
    return cat([input, input.new_zeros(*shape[:dim], size - shape[dim], *shape[dim + 1 :])], dim)


_FITTING_AND_SCALING = """The input is cut or padded with zeros to fit it.
`norm` says which direction divides by the count: "backward" (the default), "forward", or "ortho" for its root in both.
"""


class _Kind(NamedTuple):
    """`real` names the side that is real. The other side then holds half of the last dim, by symmetry."""

    name: str
    inverse: bool
    real: Literal["input", "output", None] = None

    def checked_input(self, input: Tensor, norm: str | None) -> Tensor:
        if norm not in (None, "backward", "forward", "ortho"):
            raise RuntimeError(f"{self.name}: Invalid normalization mode: {norm!r}")
        if input.dtype.opmath is not input.dtype or (self.real == "input" and input.is_complex()):
            raise RuntimeError(f"{self.name}: Unsupported dtype {input.dtype}")
        return dense_result(input if input.dtype.is_inexact else input.to(get_default_dtype()), self.name)

    def lengths(self, shape: tuple[int, ...], s: Shape | None, dim: Dims) -> dict[int, int]:
        """The signal's length along each transformed dim."""
        asked = range(-len(shape if s is None else s), 0) if dim is None else int_tuple((dim,))
        dims = [wrap_dim(axis, len(shape), scalar_ok=False) for axis in asked]
        sizes = [-1] * len(dims) if s is None else int_tuple((s,))
        if not dims or not len(set(dims)) == len(dims) == len(sizes):
            raise RuntimeError(f"{self.name}: expected distinct dims with one size each, but got dim={dim} and s={s}")
        whole = {axis: shape[axis] for axis in dims}
        if self.real == "output":
            whole[dims[-1]] = 2 * (shape[dims[-1]] - 1)
        lengths = {axis: whole[axis] if size == -1 else size for axis, size in zip(dims, sizes, strict=True)}
        if min(lengths.values()) < 1:
            raise RuntimeError(f"{self.name}: Invalid number of data points ({min(lengths.values())}) specified")
        return lengths

    def apply(self, input: Tensor, s: Shape | None, dim: Dims, norm: str | None) -> Tensor:
        signal = self.checked_input(input, norm)
        lengths = self.lengths(signal._shape, s, dim)
        last, length = list(lengths.items())[-1]
        half = length // 2 + 1
        if self.real == "output":  # each term also stands for its mirror image, unless it is its own
            copies = np.where(2 * np.arange(half) % length, 2, 1).reshape(half, *[1] * (signal.ndim - 1 - last))
            signal = _resized(signal, last, half) * wrap(copies)
        for axis, size in lengths.items():
            signal = _resized(signal, axis, size)
        result = _transform(signal, tuple(lengths), self.inverse, norm)
        if self.real is None:
            return result
        return (result.real if self.real == "output" else result.narrow(last, 0, half)).clone()

    def declare(self, summary: str) -> tuple[Callable[..., Tensor], ...]:
        def one(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
            return self.apply(input, None if n is None else [n], dim, norm)

        def two(input: Tensor, s: Shape | None = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
            return self.apply(input, s, dim, norm)

        def many(input: Tensor, s: Shape | None = None, dim: Dims = None, norm: str | None = None) -> Tensor:
            return self.apply(input, s, dim, norm)

        forms: dict[str, Callable[..., Tensor]] = {
            "": documented(one, f"{summary}, along one dim.\n\n`n` is the signal's length. {_FITTING_AND_SCALING}"),
            "2": documented(two, f"{summary}, over two dims.\n\n`s` is the signal's size. {_FITTING_AND_SCALING}"),
            "n": documented(many, f"{summary}, over many dims.\n\n`s` is the signal's size. {_FITTING_AND_SCALING}"),
        }
        return tuple(aten(name=f"fft_{self.name}{suffix}")(form) for suffix, form in forms.items())


fft, fft2, fftn = _Kind("fft", inverse=False).declare("The complex spectrum of a signal")
ifft, ifft2, ifftn = _Kind("ifft", inverse=True).declare("The complex signal that has this spectrum")
rfft, rfft2, rfftn = _Kind("rfft", inverse=False, real="input").declare("The one-sided spectrum of a real signal")
irfft, irfft2, irfftn = _Kind("irfft", inverse=True, real="output").declare("The real signal of a one-sided spectrum")
hfft, hfft2, hfftn = _Kind("hfft", inverse=False, real="output").declare("The real spectrum of half a Hermitian signal")
ihfft, ihfft2, ihfftn = _Kind("ihfft", inverse=True, real="input").declare(
    "Half the Hermitian signal of a real spectrum"
)


def _shifted(input: Tensor, dim: Dims, direction: int) -> Tensor:
    dims = wrap_dims(dim, input.ndim)
    return input.roll([direction * (input._shape[axis] // 2) for axis in dims], dims) if dims else input.clone()


@aten(name="fft_fftshift", overloads="default")
def fftshift(input: Tensor, dim: Dims = None) -> Tensor:
    """Roll a spectrum so that frequency zero is in the middle."""
    return _shifted(input, dim, 1)


@aten(name="fft_ifftshift", overloads="default")
def ifftshift(input: Tensor, dim: Dims = None) -> Tensor:
    """Undo `fftshift`, so that frequency zero comes first."""
    return _shifted(input, dim, -1)


def _frequencies(spaced: Callable[[int, float], Array], n: int, d: float, options: Options) -> Tensor:
    request = resolve(options)
    if n < 1 or not d or not request.dtype.is_inexact:
        raise RuntimeError(f"frequencies need n > 0, d != 0 and an inexact dtype, not {n}, {d} and {request.dtype}")
    return tensor(spaced(n, d), **request._asdict())


@aten(name="fft_fftfreq")
def fftfreq(n: int, d: float = 1.0, **options: Unpack[Options]) -> Tensor:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart."""
    return _frequencies(np.fft.fftfreq, n, d, options)


@aten(name="fft_rfftfreq")
def rfftfreq(n: int, d: float = 1.0, **options: Unpack[Options]) -> Tensor:
    """The frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(np.fft.rfftfreq, n, d, options)
