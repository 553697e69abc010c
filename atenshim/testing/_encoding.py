"""Neutral values as JSON. Decoding builds only the types listed here, and runs no code."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim.testing._neutral import Constant, NeutralTensor
from atenshim.testing._outcome import Failure


def _encode_array(array: Array) -> list[Any]:
    if array.dtype.kind not in "biufc":
        raise TypeError(f"an array of dtype {array.dtype} cannot be recorded")
    little = array.astype(array.dtype.newbyteorder("<"))
    return [little.dtype.str, list(array.shape), base64.b64encode(little.tobytes()).decode()]


def _decode_array(dtype: str, shape: list[int], data: str) -> Array:
    array = np.frombuffer(base64.b64decode(data, validate=True), dtype).reshape(shape)
    return array.astype(array.dtype.newbyteorder("="))


def _fields(value: Any) -> list[Any]:
    return list(vars(value).values())


# A tag's type, the parts of such a value, and the value made from those parts.
_TAGS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "array": (np.ndarray, _encode_array, _decode_array),
    "scalar": (np.generic, lambda value: [np.asarray(value)], lambda array: array[()]),
    "float": (float, lambda value: [repr(value)], float),
    "complex": (complex, lambda value: [value.real, value.imag], complex),
    "tuple": (tuple, list, lambda *items: items),
    "dict": (dict, lambda value: list(value.items()), lambda *items: dict(items)),
    "slice": (slice, lambda value: [value.start, value.stop, value.step], slice),
    "range": (range, lambda value: [value.start, value.stop, value.step], range),
    "ellipsis": (type(...), lambda _: [], lambda: ...),
    "constant": (Constant, _fields, Constant),
    "tensor": (NeutralTensor, _fields, NeutralTensor),
    "failure": (Failure, _fields, Failure),
}


def _refuse(value: object) -> Any:
    raise TypeError(f"a {type(value).__name__} cannot be recorded; return tensors, numbers, or containers of them")


def encode(value: Any, otherwise: Callable[[Any], Any] = _refuse) -> Any:
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, list):
        return [encode(item, otherwise) for item in value]
    for tag, (kind, parts, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: encode(parts(value), otherwise)}
    return otherwise(value)


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(decode, data))
    if isinstance(data, dict):
        [(tag, parts)] = data.items()
        return _TAGS[tag][2](*decode(parts))
    return data
