"""Giving an Origin to the results of the ops that are views on strided tensors."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from atenshim._core.arguments import int_tuple
from atenshim._core.origin import Origin, Step
from atenshim._core.registry import OPS
from atenshim._core.tensor import Tensor
from atenshim._ops.shape.views import permutation
from atenshim._ops.sparse import diagonals, shapes, slicing  # noqa: F401 - their kernels are wrapped here
from atenshim._ops.sparse.assignment import with_slice
from atenshim._primitives.index_keys import BasicIndex, narrow_key


def _track(name: str, put: Callable[..., Tensor], takes_every_write: Callable[..., bool]) -> None:
    """`put` takes the whole, the new part and the op's other arguments."""
    kernel = OPS[name].sparse
    assert kernel is not None

    def tracking(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        result: Tensor = kernel(input, *args, **kwargs)
        if result is input or result._sparse is None:
            return result
        step = Step(lambda whole: kernel(whole, *args, **kwargs), lambda whole, part: put(whole, part, *args, **kwargs))
        origin, every = input._origin, takes_every_write(*args, **kwargs)
        if origin is None or origin.root() is None:
            result._origin = Origin(weakref.ref(input), input._version, (step,), every)
        else:
            result._origin = Origin(*origin[:2], (*origin.steps, step), every and origin.takes_every_write)
        return result

    OPS[name].sparse = tracking


def _always(*_args: Any, **_kwargs: Any) -> bool:
    return True


def _never(*_args: Any, **_kwargs: Any) -> bool:
    return False


def _is_beyond_torch(key: BasicIndex) -> bool:
    """torch selects in a sparse tensor, giving a copy, but does not slice it."""
    return any(isinstance(item, slice) and item != slicing.WHOLE for item in key) or int not in map(type, key)


def _reshaped(whole: Tensor, part: Tensor, *_args: Any, **_kwargs: Any) -> Tensor:
    return part.reshape(whole.shape)


def _unpermuted(_whole: Tensor, part: Tensor, *order: Any, dims: Any = None) -> Tensor:
    forward = permutation(int_tuple(order, dims), part.ndim)
    return part.permute([forward.index(dim) for dim in range(part.ndim)])


def _with_narrowed(whole: Tensor, part: Tensor, dim: int, start: int, length: int) -> Tensor:
    return with_slice(whole, narrow_key(whole._shape, dim, start, length), part)


_track("basic_index", lambda whole, part, key: with_slice(whole, key, part), _is_beyond_torch)
_track("narrow", _with_narrowed, _always)
_track("diagonal", Tensor.diagonal_scatter, _always)
_track("reshape", _reshaped, _always)
_track("view", _reshaped, _always)
_track("unsqueeze", _reshaped, _never)
_track("transpose", lambda _, part, dim0, dim1: part.transpose(dim0, dim1), _never)
_track("permute", _unpermuted, _never)
