"""ATen's checks of tensor arguments. Each takes first the name of the op that checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from atenshim._core.base import TensorBase
from atenshim.c10 import Device, DeviceType, Layout, ScalarType

__all__ = [
    "TensorArg",
    "checkAllContiguous",
    "checkAllDefined",
    "checkAllSameNumel",
    "checkAllSameSize",
    "checkAllSameType",
    "checkContiguous",
    "checkDefined",
    "checkDeviceType",
    "checkDim",
    "checkDimRange",
    "checkLayout",
    "checkNumel",
    "checkSameDim",
    "checkSameNumel",
    "checkSameSize",
    "checkSameType",
    "checkScalarType",
    "checkScalarTypes",
    "checkSize",
]


class TensorArg(NamedTuple):
    """A tensor with its name and position among the arguments, for the messages of the `check` functions."""

    tensor: TensorBase
    name: str
    pos: int  # from 1; 0 stands for self or a result

    def __str__(self) -> str:
        return f"argument #{self.pos} '{self.name}'" if self.pos else f"'{self.name}'"


def _expect(holds: bool, c: str, t: object, wanted: str, found: object) -> None:
    if not holds:
        raise RuntimeError(f"Expected tensor for {t} to {wanted}, but got {found} (while checking arguments for {c})")


def _is_defined(t: TensorArg) -> bool:
    return t.tensor is not None and t.tensor.defined()


def checkDefined(c: str, t: TensorArg) -> None:
    """Raise if the argument is an undefined tensor."""
    _expect(_is_defined(t), c, t, "be defined", "an undefined one")


def checkAllDefined(c: str, ts: Iterable[TensorArg]) -> None:
    """Raise if any of the arguments is an undefined tensor."""
    for t in ts:
        checkDefined(c, t)


def checkContiguous(c: str, t: TensorArg) -> None:
    """Raise unless the argument is contiguous."""
    _expect(t.tensor.is_contiguous(), c, t, "be contiguous", "a non-contiguous one")


def checkAllContiguous(c: str, ts: Iterable[TensorArg]) -> None:
    """Raise unless all the arguments are contiguous."""
    for t in filter(_is_defined, ts):
        checkContiguous(c, t)


def checkDim(c: str, *args: Any) -> None:
    """`(c, arg, dim)` or `(c, tensor, name, pos, dim)`."""
    t, dim = args if len(args) == 2 else (TensorArg(*args[:-1]), args[-1])
    _expect(t.tensor.ndim == dim, c, t, f"have {dim} dims", t.tensor.ndim)


def checkDimRange(c: str, t: TensorArg, dim_start: int, dim_end: int) -> None:
    """Raise unless the argument's number of dims is in the range, whose end is excluded."""
    _expect(dim_start <= t.tensor.ndim < dim_end, c, t, f"have {dim_start} to {dim_end - 1} dims", t.tensor.ndim)


def checkSize(c: str, t: TensorArg, sizes_or_dim: Sequence[int] | int, size: int | None = None) -> None:
    """`(c, arg, sizes)` or `(c, arg, dim, size)`."""
    found = list(t.tensor.shape)
    if isinstance(sizes_or_dim, Sequence):
        _expect(found == list(sizes_or_dim), c, t, f"have size {list(sizes_or_dim)}", found)
    else:
        _expect(t.tensor.size(sizes_or_dim) == size, c, t, f"have size {size} at dim {sizes_or_dim}", found)


def checkNumel(c: str, t: TensorArg, numel: int) -> None:
    """Raise unless the argument has this many elements."""
    _expect(t.tensor.numel() == numel, c, t, f"have {numel} elements", t.tensor.numel())


def checkScalarTypes(c: str, t: TensorArg, dtypes: Sequence[ScalarType]) -> None:
    """Raise unless the argument has one of these dtypes."""
    wanted = " or ".join(dtype.name for dtype in dtypes)
    _expect(t.tensor.dtype in dtypes, c, t, f"have scalar type {wanted}", t.tensor.dtype.name)


def checkScalarType(c: str, t: TensorArg, dtype: ScalarType) -> None:
    """Raise unless the argument has this dtype."""
    checkScalarTypes(c, t, [dtype])


def checkLayout(c: str, tensors: TensorBase | Iterable[TensorBase], layout: Layout) -> None:
    """Raise unless the tensors have this layout."""
    for tensor in [tensors] if isinstance(tensors, TensorBase) else tensors:
        if tensor.defined():
            _expect(tensor.layout is layout, c, "an argument", f"have layout {layout}", tensor.layout)


def checkDeviceType(c: str, tensors: Iterable[TensorBase], device_type: DeviceType) -> None:
    """Raise unless the tensors are on this type of device."""
    wanted = Device(device_type).type
    for tensor in tensors:
        if tensor.defined():
            _expect(tensor.device.type == wanted, c, "an argument", f"be on {wanted}", tensor.device)


_PairCheck = Callable[[str, TensorArg, TensorArg], None]


def _same(what: str, measure: Callable[[TensorBase], object]) -> _PairCheck:
    def check(c: str, t1: TensorArg, t2: TensorArg) -> None:
        first, second = measure(t1.tensor), measure(t2.tensor)
        _expect(first == second, c, t1, f"have the same {what} as tensor for {t2}", f"{first} and {second}")

    return check


def _all(check_pair: _PairCheck) -> Callable[[str, Iterable[TensorArg]], None]:
    def check(c: str, ts: Iterable[TensorArg]) -> None:
        defined = list(filter(_is_defined, ts))
        for other in defined[1:]:
            check_pair(c, defined[0], other)

    return check


checkSameDim = _same("number of dims", TensorBase.dim)
checkSameNumel = _same("number of elements", TensorBase.numel)
checkSameSize = _same("size", lambda tensor: list(tensor.shape))
checkSameType = _same("type", lambda tensor: f"{tensor.dtype.name} ({tensor.layout}, {tensor.device})")
checkAllSameNumel, checkAllSameSize, checkAllSameType = map(_all, (checkSameNumel, checkSameSize, checkSameType))
