"""Checks and normal forms for the arguments that many ops share."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from atenshim._core.types import Dims

_SEQUENCES = (tuple, list, range)  # a union written in place would be built at every call


def wrap_dim(dim: int, ndim: int, scalar_ok: bool = True) -> int:
    """A dim in [0, ndim). Most ops let a 0-dim tensor pass for one of a single dim."""
    if type(dim) is not int:
        dim = operator.index(dim)
    if 0 <= dim < ndim:
        return dim
    if not ndim and not scalar_ok:
        raise IndexError(f"a 0-dim tensor has no dim {dim}")
    bound = ndim or 1
    if not -bound <= dim < bound:
        raise IndexError(f"dim {dim} is out of range: it must lie between {-bound} and {bound - 1}")
    return dim % bound


def wrap_dims(dims: Dims, ndim: int) -> tuple[int, ...]:
    """The distinct dims that a reduction covers, in order. None and () mean all; a 0-dim tensor has none."""
    if dims is None:
        return tuple(range(ndim))
    if type(dims) is int and ndim:
        return (wrap_dim(dims, ndim),)
    wrapped = [wrap_dim(dim, ndim) for dim in (dims if isinstance(dims, _SEQUENCES) else (dims,))]
    if len(set(wrapped)) < len(wrapped):
        repeated = next(dim for dim in wrapped if wrapped.count(dim) > 1)
        raise RuntimeError(f"dim {repeated} is named more than once")
    return tuple(sorted(wrapped)) if wrapped and ndim else tuple(range(ndim))


def int_tuple(args: Sequence[Any], keyword: Sequence[int] | None = None) -> tuple[int, ...]:
    """The ints of `f(2, 3)`, `f((2, 3))` or `f(size=(2, 3))`."""
    if keyword is not None:
        if args:
            raise TypeError("got the sizes both by position and by keyword")
        if not hasattr(keyword, "__iter__"):
            raise TypeError(f"sizes and dims are given as a sequence of ints, not as a {type(keyword).__name__}")
        args = keyword
    elif len(args) == 1 and isinstance(args[0], _SEQUENCES):
        args = args[0]
    for size in args:
        if type(size) is not int:
            return tuple(map(operator.index, args))
    return tuple(args)


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    if shapes and shapes.count(shapes[0]) == len(shapes):
        return tuple(shapes[0])
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for dim, size in enumerate(shape, len(result) - len(shape)):
            if result[dim] == 1:
                result[dim] = size
            elif size not in (1, result[dim]):
                raise RuntimeError(
                    f"sizes {result[dim]} and {size} do not broadcast, at dim {dim} of {[*map(list, shapes)]}"
                )
    return tuple(result)
