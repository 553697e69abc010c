"""Matrix Market text, through SciPy.

SciPy's reader allocates what the header claims, and on each line takes what looks like numbers and drops the rest:
"1,5" is 1 to it. So the text is held to its header first.
"""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterable
from io import BufferedIOBase, BytesIO
from typing import Any, BinaryIO

import numpy as np
import scipy.io

from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout, ScalarType

_HEADER = re.compile(rb"\s*+(%%?MatrixMarket\b[^\r\n]*+)(?:\s++|%[^\r\n]*+)*+([^\r\n]*+)", re.IGNORECASE)
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_CHUNK = 1 << 18  # bytes, which stay in cache

_INDEX = rb"\+?+\d++"
_INTEGER = rb"[-+]?+\d++"
_REAL = rb"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:[eEdD][-+]?+\d++)?+|(?i:inf(?:inity)?+|nan))"
_VALUES = {"pattern": [], "integer": [_INTEGER], "unsigned-integer": [_INDEX], "complex": [_REAL, _REAL]}
_FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"ee")


def _line_forms(text: bytes, start: int) -> Counter[bytes]:
    """The lines from `start` on, with each run of digits cut to one 0. A file has few of these, however long it is."""

    def forms_between(start: int, stop: int) -> list[bytes]:
        codes = np.frombuffer(text[start:stop].translate(_DIGITS_AS_ZERO), np.uint8)
        is_digit = codes == ord("0")
        return codes.compress(np.append(True, ~(is_digit[1:] & is_digit[:-1]))).tobytes().split(b"\n")

    forms: Counter[bytes] = Counter()
    while start < len(text):
        stop = text.find(b"\n", start + _CHUNK) + 1 or len(text)
        forms.update(forms_between(start, stop))
        start = stop
    return forms


def _check_lines(text: bytes, start: int, forms: Iterable[bytes], kind: str, field: str) -> None:
    numbers = [_INDEX, _INDEX][: 2 * (kind == "coordinate")] + _VALUES.get(field, [_REAL])
    entries = re.compile(rb"(?:\s*+" + rb"[ \t]++".join(numbers) + rb"[ \t]*+(?:\n|\Z))*+\s*+")
    if all(map(entries.fullmatch, forms)):
        return
    valid = entries.match(text, start)
    assert valid is not None
    end = valid.end()
    number, line = text.count(b"\n", 0, end) + 1, text[end : end + 80].split(b"\n")[0].decode(errors="replace")
    raise ValueError(f"line {number} is {line!r}, but an entry of this {field} matrix is {len(numbers)} numbers")


def parse(text: bytes) -> Any:
    """A COO array, or an ndarray for the `array` format."""
    text = text.removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (found := _HEADER.match(text)) is None:
        raise ValueError("it does not start with a '%%MatrixMarket' line in ASCII or UTF-8")
    header = b"%%MatrixMarket" + found[1].lower().partition(b"matrixmarket")[2] + b"\n" + found[2] + b"\n"
    try:
        rows, columns, count, kind, field, symmetry = scipy.io.mminfo(BytesIO(header))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"its header {header[:160].decode(errors='replace')!r} is invalid ({error})") from None
    if symmetry != "general" and rows != columns:
        raise ValueError(f"a {symmetry} matrix must be square, but the header says {rows} x {columns}")
    if kind == "array":
        count = {"general": rows * columns, "skew-symmetric": rows * (rows - 1) // 2}.get(
            symmetry, rows * (rows + 1) // 2
        )
    forms = _line_forms(text, found.end())
    _check_lines(text, found.end(), forms, kind, field)
    if count != (lines := sum(number for form, number in forms.items() if form.strip())):
        raise ValueError(f"the header claims {count} entries, but the file holds {lines}")
    if kind == "array" and not rows * columns:
        return np.zeros((rows, columns))
    # Blank lines in place of the comments keep SciPy's line numbers right.
    header = header.replace(b"\n", b"\n" * text.count(b"\n", 0, found.end()), 1)
    body: bytes | memoryview = memoryview(text)[found.end() + 1 :]
    if any(re.search(rb"[dD]|(?<![eE])\+", form) for form in forms):
        body = bytes(body).translate(_FORTRAN_EXPONENTS, delete=b"+")
    matrix = scipy.io.mmread(BytesIO(b"".join([header, body, b"\n"])), spmatrix=False)
    if kind == "coordinate" and symmetry != "general":
        _refuse_both_triangles(matrix, count, symmetry)
    return matrix


def _refuse_both_triangles(matrix: Any, count: int, symmetry: str) -> None:
    """SciPy puts the file's `count` entries first, then their mirror images, which would double such a pair."""
    rows, columns = (coord[:count] for coord in matrix.coords)
    below, above = rows > columns, rows < columns
    if below.any() and above.any():
        lower = set(zip(rows[below].tolist(), columns[below].tolist(), strict=True))
        if twice := lower.intersection(zip(columns[above].tolist(), rows[above].tolist(), strict=True)):
            row, column = (index + 1 for index in min(twice))
            raise ValueError(
                f"it lists both ({row}, {column}) and ({column}, {row}), but a {symmetry} file holds one triangle; "
                "if it is the whole matrix, its header should say 'general'"
            )


def write(file: BinaryIO | BufferedIOBase, tensor: Tensor) -> None:
    if tensor.ndim != 2:
        raise ValueError(f"a Matrix Market file holds a matrix, but the tensor has size {list(tensor.shape)}")
    # The format has no narrower types, so these are the values that a reader will get.
    widest = [ScalarType.Long, ScalarType.Long, ScalarType.Double, ScalarType.ComplexDouble][tensor.dtype.category]
    wide = tensor if tensor.dtype is ScalarType.UInt64 else tensor.to(widest)
    matrix = wide.numpy() if tensor.layout is Layout.Strided else wide.to_sparse_coo().to_scipy()
    scipy.io.mmwrite(file, matrix, symmetry="general")
