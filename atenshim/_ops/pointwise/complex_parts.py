"""Real and imaginary parts, and conjugation."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from atenshim._core.arguments import broadcast_shapes
from atenshim._core.conjugates import Mirror
from atenshim._core.derivative import primitive, view
from atenshim._core.registry import attach_as, function, op
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._primitives.elementwise import TO_BOOL, Elementwise, unary
from atenshim.c10 import ScalarType


@view(lambda g: g)
def _real(input: Array) -> Array:
    return input.real


@view(lambda g: g * 1j)
def _imag(input: Array) -> Array:
    return input.imag


@function
def real(input: Tensor) -> Tensor:
    """A view of the real parts, or the tensor itself if it is not complex."""
    return _real(input) if input.is_complex() else input


@function
def imag(input: Tensor) -> Tensor:
    """A view of a complex tensor's imaginary parts."""
    if not input.is_complex():
        raise RuntimeError("a real tensor has no imag")
    return _imag(input)


def _assignable(part: Callable[[Tensor], Tensor]) -> property:
    def assign(self: Tensor, source: Tensor | float) -> None:
        part(self).copy_(source)

    return property(part, assign)


attach_as("real", _assignable(real))
attach_as("imag", _assignable(imag))

isreal = unary(
    "isreal",
    lambda input: input.imag == 0,
    TO_BOOL,
    doc="True where the imaginary part is zero.",
    inplace=False,
    overloads="default",
)


@primitive(real=lambda g: g.real, imag=lambda g: g.imag)
def _complex(real: Tensor, imag: Tensor) -> Array:
    result = np.empty(broadcast_shapes(real._shape, imag._shape), real.dtype.to_complex().numpy)
    result.real, result.imag = real._array, imag._array
    return result


def _check_parts(name: str, *parts: Tensor) -> None:
    dtypes = {part.dtype for part in parts}
    if dtypes not in ({ScalarType.Float}, {ScalarType.Double}):
        raise RuntimeError(f"{name}() needs either float32 or float64 throughout, but got {sorted(map(str, dtypes))}")


@function(name="complex", elementwise=True)
def complex_(real: Tensor, imag: Tensor) -> Tensor:
    """The complex tensor `real + 1j * imag`."""
    _check_parts("complex", real, imag)
    return _complex(real, imag)


@function(elementwise=True, keeps_zero="abs")
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """The complex tensor `abs * exp(1j * angle)`."""
    _check_parts("polar", abs, angle)
    return _complex(abs * angle.cos(), abs * angle.sin())


@view(lambda g: complex_(g.select(-1, 0), g.select(-1, 1)))
def _view_as_real(input: Array) -> Array:
    return input[..., None].view(input.real.dtype)


@view(lambda g: view_as_real(resolve_conj(g)))
def _view_as_complex(input: Array) -> Array:
    return input.view(np.promote_types(input.dtype, np.complex64))[..., 0]


@function(overloads="default")
def view_as_real(input: Tensor) -> Tensor:
    """A complex tensor's memory as reals, with a new last dim that holds the two parts."""
    if not input.is_complex():
        raise RuntimeError(f"view_as_real() splits complex numbers, and the tensor is {input.dtype}")
    return _view_as_real(input)


@function(overloads="default")
def view_as_complex(input: Tensor) -> Tensor:
    """A real tensor's memory as complex numbers, whose parts come from its last dim of size 2."""
    _check_parts("view_as_complex", input)
    if input._shape[-1:] != (2,):
        raise RuntimeError(f"view_as_complex needs a last dimension of size 2, but the size is {list(input.shape)}")
    *outer, last = input.stride()
    if last != 1 or any(step % 2 and size > 1 for step, size in zip(outer, input._shape, strict=False)):
        raise RuntimeError(f"view_as_complex needs a last stride of 1 and even others, but got {input.stride()}")
    return _view_as_complex(input)


_conj_physical = Elementwise("conj", np.conjugate, holomorphic=False, takes_sparse=True, input=lambda g: conj(g))


@op(inplace=True, elementwise=True, keeps_zero=True, aliases="_conj_physical")
def conj_physical(input: Tensor) -> Tensor:
    """The conjugate, computed at once where `conj` gives a view."""
    return _conj_physical(input) if input.is_complex() else input


@view(lambda g: conj(g), takes_sparse=True)
def _conj(input: Array) -> Mirror:
    return Mirror(input, np.conjugate)


@op
def conj(input: Tensor) -> Tensor:
    """The conjugate: a view of a strided tensor, and a copy of a sparse one, as in torch."""
    if not input.is_complex():
        return input
    return _conj(input) if input._sparse is None else conj_physical(input)


def _is_flipped_by(flip: np.ufunc, input: Tensor) -> bool:
    return isinstance(input._placeholder, Mirror) and input._placeholder.flip is flip


@op(overloads="default")
def is_conj(input: Tensor) -> bool:
    """Whether this is a conjugated view."""
    return _is_flipped_by(np.conjugate, input)


@op(overloads="default")
def is_neg(input: Tensor) -> bool:
    """Whether this is a negated view, as the imaginary part of a conjugated one is."""
    return _is_flipped_by(np.negative, input)


@op(overloads="default")
def resolve_conj(input: Tensor) -> Tensor:
    """A copy of a conjugated view. Any other tensor is returned as it is."""
    return input.clone() if is_conj(input) else input


@op(overloads="default")
def resolve_neg(input: Tensor) -> Tensor:
    """A copy of a negated view. Any other tensor is returned as it is."""
    return input.clone() if is_neg(input) else input
