"""torch's `assert_close`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._pattern.validation import index_names
from atenshim._primitives.meta import components
from atenshim.c10 import Layout, ScalarType

# Relative and absolute. Other dtypes must be equal.
_TOLERANCES = {
    ScalarType.Half: (1e-3, 1e-5),
    ScalarType.BFloat16: (1.6e-2, 1e-5),
    ScalarType.Float: (1.3e-6, 1e-5),
    ScalarType.Double: (1e-7, 1e-7),
    ScalarType.ComplexFloat: (1.3e-6, 1e-5),
    ScalarType.ComplexDouble: (1e-7, 1e-7),
}
_BOOLS, _NUMBERS = bool | np.bool_, int | float | complex | np.number


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _pairs(actual: Any, expected: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if _is_sequence(actual) and _is_sequence(expected):
        if len(actual) != len(expected):
            raise AssertionError(f"the sequences differ in length, {len(actual)} against {len(expected)}{_at(path)}")
        for position, pair in enumerate(zip(actual, expected, strict=True)):
            yield from _pairs(*pair, f"{path}[{position}]")
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if actual.keys() != expected.keys():
            raise AssertionError(
                f"the mappings differ in their keys, {list(actual)} against {list(expected)}{_at(path)}"
            )
        for key in expected:
            yield from _pairs(actual[key], expected[key], f"{path}[{key!r}]")
    else:
        yield path, actual, expected


def _at(path: str) -> str:
    return f"\n\nThe failure occurred for item {path}" if path else ""


def _number_as_tensor(number: Any) -> Tensor:
    return atenshim.from_numpy(np.asarray(number.item() if isinstance(number, np.generic) else number))


@dataclass
class _Closeness:
    allow_subclasses: bool
    tolerances: tuple[float, float] | None
    equal_nan: bool
    attributes: list[str]  # those that must be equal

    def differences(self, actual: Any, expected: Any) -> Iterator[str]:
        if actual is None or expected is None:
            if actual is not expected:
                yield f"None mismatch: {actual} is not {expected}"
        elif isinstance(actual, _BOOLS) and isinstance(expected, _BOOLS):
            if actual != expected:
                yield f"Booleans mismatch: {actual} is not {expected}"
        elif isinstance(actual, _NUMBERS) and isinstance(expected, _NUMBERS):
            yield from self._tensors(_number_as_tensor(actual), _number_as_tensor(expected))
        elif self._are_related(actual, expected) and isinstance(actual, Tensor | np.ndarray):
            yield from self._tensors(atenshim.as_tensor(actual).detach(), atenshim.as_tensor(expected).detach())
        else:
            raise TypeError(f"a {type(actual).__name__} cannot be compared with a {type(expected).__name__}")

    def _are_related(self, actual: object, expected: object) -> bool:
        if not self.allow_subclasses:
            return type(actual) is type(expected)
        return isinstance(actual, type(expected)) or isinstance(expected, type(actual))

    def _tensors(self, actual: Tensor, expected: Tensor) -> Iterator[str]:
        for name in self.attributes:
            ours, theirs = getattr(actual, name), getattr(expected, name)
            if name == "stride":
                ours, theirs = (ours(), theirs()) if actual.layout is expected.layout is Layout.Strided else ((), ())
            if ours != theirs:
                yield f"The values for attribute '{name}' do not match: {ours} != {theirs}."
        if actual.is_meta or expected.is_meta:
            return
        defaults = [_TOLERANCES.get(tensor.dtype, (0.0, 0.0)) for tensor in (actual, expected)]
        rtol, atol = self.tolerances or map(max, *defaults)
        if actual.layout is Layout.Strided or actual.layout is not expected.layout:
            kind = "Tensor-likes" if actual.ndim else "Scalars"
            yield from self._arrays(kind, actual.to_dense()._array, expected.to_dense()._array, rtol, atol)
            return
        names = ("indices",) if actual.is_sparse else index_names(actual.layout)
        for name, *parts in zip((*names, "values"), components(actual), components(expected), strict=True):
            title = f"Sparse {actual.layout.row.python_name.removeprefix('sparse_').upper()} {name}"
            if parts[0].shape != parts[1].shape:
                yield f"{title} differ in size: {list(parts[0].shape)} != {list(parts[1].shape)}"
            tolerances = (rtol, atol) if name == "values" else (0, 0)
            yield from self._arrays(title, parts[0]._array, parts[1]._array, *tolerances)

    def _arrays(self, title: str, actual: Array, expected: Array, rtol: float, atol: float) -> Iterator[str]:
        exact = rtol == atol == 0
        with np.errstate(all="ignore"):
            wide = [array.astype(complex if array.dtype.kind == "c" else float) for array in (actual, expected)]
            close = np.isclose(wide[0], wide[1], rtol, atol, self.equal_nan)
            if exact and actual.dtype.kind in "iu" and expected.dtype.kind in "iu":
                close = actual == expected  # float64 cannot tell large integers apart
            if close.all():
                return
            absolute = np.abs(wide[0] - wide[1])
            errors = {"absolute": (absolute, atol), "relative": (absolute / np.abs(wide[1]), rtol)}
        wrong = close.size - np.count_nonzero(close)
        lines = [f"{title} are not {'equal' if exact else 'close'}!\n"]
        if actual.ndim:
            lines.append(f"Mismatched elements: {wrong} / {close.size} ({wrong / close.size:.1%})")
        else:
            lines.append(f"Expected {expected} but got {actual}.")
        for kind, (error, allowed) in errors.items():
            at = tuple(map(int, np.unravel_index(np.where(close, -1, error).argmax(), close.shape)))
            where = f" at index {at}" if at else ""
            lines.append(f"Greatest {kind} difference: {error[at]}{where} (up to {allowed} allowed)")
        yield "\n".join(lines)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Require `|actual - expected| <= atol + rtol * |expected|` of tensors, arrays, numbers, or containers of them.

    Sparse tensors of one layout must store the same entries in the same order.
    """
    if (rtol is None) != (atol is None):
        raise ValueError(f"give rtol and atol together or not at all; here rtol is {rtol!r} and atol {atol!r}")
    checked = {"layout": check_layout, "stride": check_stride, "device": check_device, "dtype": check_dtype}
    attributes = ["shape", *(name for name, wanted in checked.items() if wanted)]
    tolerances = None if rtol is None or atol is None else (rtol, atol)
    closeness = _Closeness(allow_subclasses, tolerances, equal_nan, attributes)
    for path, *pair in list(_pairs(actual, expected)):
        for difference in closeness.differences(*pair):
            message = difference + _at(path)
            raise AssertionError(msg(message) if callable(msg) else message if msg is None else msg)


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """The older, looser check, which torch deprecates."""
    warnings.warn("assert_allclose() is deprecated; use assert_close() instead", FutureWarning, stacklevel=2)
    actual = actual if isinstance(actual, Tensor) else atenshim.tensor(actual)
    expected = expected if isinstance(expected, Tensor) else atenshim.tensor(expected, dtype=actual.dtype)
    if rtol is None and atol is None:
        defaults = {ScalarType.Half: (1e-3, 1e-3), ScalarType.Float: (1e-4, 1e-5), ScalarType.Double: (1e-5, 1e-8)}
        rtol, atol = map(max, *(defaults.get(tensor.dtype, (0.0, 0.0)) for tensor in (actual, expected)))
    assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan, check_dtype=False, msg=msg or None)
