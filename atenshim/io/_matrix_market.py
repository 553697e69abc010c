"""Matrix Market text, through SciPy.

On each line SciPy's reader takes what looks like numbers and drops the rest: "1,5" is 1 to it, and so is "1e+05" in an
integer file. So the text is checked, and respelled where need be, on its way there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from io import BytesIO
from itertools import chain
from types import SimpleNamespace
from typing import IO, Any, NamedTuple

import numpy as np
import scipy.io

from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout, ScalarType
from atenshim.io._plain_lines import Column, count_plain_lines

_CHUNK = 1 << 19  # bytes, which stay in the cache while they are checked

BANNER = re.compile(rb"(?:\xef\xbb\xbf)?\s*+%%?MatrixMarket\b([^\r\n]*+)", re.IGNORECASE)
_SIZES = re.compile(rb"(?:\s++|%[^\r\n]*+)*+([^\r\n%]++)[^\r\n]*+(?:\r\n?|\n)")
_REAL = rb"(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+|(?i:inf(?:inity)?+|nan))"
_SPELLINGS = {"natural": rb"\d++", "integer": rb"-?+\d++", "real": rb"-?+" + _REAL}  # those that SciPy reads right
_NUMBER = re.compile(rb"[-+]?+" + _REAL)
_FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"ee")
_VALUES: dict[str, list[Column]] = {
    "pattern": [],
    "integer": ["integer"],
    "unsigned-integer": ["natural"],
    "complex": ["real", "real"],
}
_DTYPES = {"integer": np.int64, "unsigned-integer": np.uint64, "complex": np.complex128}


class _Header(NamedTuple):
    text: bytes  # with blank lines in place of the comments, which keeps SciPy's line numbers right
    rows: int
    columns: int
    entries: int
    kind: str
    field: str
    symmetry: str


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Whole lines."""
    while chunk := file.read(_CHUNK) + file.readline():
        yield chunk if chunk.endswith(b"\n") else chunk + b"\n"


def _with_unix_line_ends(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _respelled(word: bytes, column: Column) -> bytes:
    """A number as SciPy needs it. ValueError if it is none, or does not suit its column."""
    if not _NUMBER.fullmatch(plain := word.translate(_FORTRAN_EXPONENTS)):
        raise ValueError(f"{word[:40].decode(errors='replace')!r} is not a number")
    if column == "real":
        return plain.removeprefix(b"+")
    if not abs(float(plain)) <= 2**64 or (exact := Decimal(plain.decode())) != int(exact):
        raise ValueError(f"{word[:40].decode()!r} is not a whole number of 64 bits")
    if exact < 0 and column == "natural":
        raise ValueError(f"{word[:40].decode()!r} is negative")
    return b"%d" % int(exact)


def _read_header(chunks: Iterator[bytes]) -> tuple[_Header, bytes]:
    """The header, and the text that was read past it."""
    if (banner := BANNER.match(text := next(chunks, b""))) is None:
        raise ValueError("it does not start with a '%%MatrixMarket' line in ASCII or UTF-8")
    while (sizes := _SIZES.match(text, banner.end())) is None:
        if not (more := next(chunks, b"")):
            raise ValueError("its header has no line with the matrix's size")
        text += more
    first, gap = b"%%MatrixMarket" + banner[1].lower(), _with_unix_line_ends(text[: sizes.start(1)]).count(b"\n")
    try:
        clean = first + b"\n" * gap + b" ".join(_respelled(word, "natural") for word in sizes[1].split()) + b"\n"
        header = _Header(clean, *scipy.io.mminfo(BytesIO(clean)))
    except (ValueError, OverflowError) as error:
        shown = (first + b"\n" + sizes[1])[:160].decode(errors="replace")
        raise ValueError(f"its header {shown!r} is invalid ({error})") from None
    if header.symmetry != "general" and header.rows != header.columns:
        raise ValueError(
            f"a {header.symmetry} matrix must be square, but the header says {header.rows} x {header.columns}"
        )
    if header.kind == "array":
        triangle = header.rows * (header.rows + (-1 if header.symmetry == "skew-symmetric" else 1)) // 2
        header = header._replace(entries=header.rows * header.columns if header.symmetry == "general" else triangle)
    return header, text[sizes.end() :]


def _mended(text: bytes, columns: Sequence[Column], first_line: int) -> tuple[bytes, int]:
    """The text with its odd lines respelled and its comments blanked, and its number of entries."""
    readable = re.compile(rb"(?:[ \t]*+%b[ \t]*+\n)*+" % rb"[ \t]++".join(map(_SPELLINGS.__getitem__, columns)))
    parts, entries, start = [], text.count(b"\n"), 0
    while (end := readable.match(text, start).end()) < len(text):  # type: ignore[union-attr]
        line = text[end : (after := text.index(b"\n", end))]
        words = line.partition(b"%")[0].split()
        try:
            if words and len(words) != len(columns):
                raise ValueError(f"an entry of this matrix is {len(columns)} numbers")
            parts += [text[start:end], b" ".join(map(_respelled, words, columns)), b"\n"]
        except ValueError as error:
            number = first_line + text.count(b"\n", 0, end)
            raise ValueError(f"line {number} is {line[:80].decode(errors='replace')!r}, but {error}") from None
        entries, start = entries - (not words), after + 1
    return b"".join([*parts, text[start:]]), entries


def _checked(header: _Header, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The file as SciPy may read it. It never gives more entries than the header claims."""
    indices: list[Column] = ["natural", "natural"] if header.kind == "coordinate" else []
    columns, line, entries = indices + _VALUES.get(header.field, ["real"]), header.text.count(b"\n") + 1, 0
    yield header.text
    for chunk in filter(None, chunks):
        if (count := count_plain_lines(chunk, columns)) is not None:
            line += count
        else:
            chunk, count = _mended(_with_unix_line_ends(chunk), columns, line)
            line += chunk.count(b"\n")
        entries += count
        if entries <= header.entries:
            yield chunk
    if entries != header.entries:
        raise ValueError(f"the header claims {header.entries} entries, but the file holds {entries}")


class _Feed:
    """A file for SciPy's reader, which takes chunks of any size. An error ends it, so as not to pass through C++."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks = chunks
        self.error: BaseException | None = None

    def read(self, _size: int = -1) -> bytes:
        try:
            return next(self.chunks, b"")
        except BaseException as error:
            self.error = error
            return b""

    def finish(self) -> None:
        """Raise what is wrong with the text, which says more than SciPy's error about it would."""
        while self.read():
            pass
        if self.error is not None:
            raise self.error from None


def read(file: IO[bytes]) -> Any:
    """A COO array, or an ndarray for the `array` format."""
    header, rest = _read_header(chunks := _chunks(file))
    feed = _Feed(_checked(header, chain([rest], chunks)))
    try:
        if header.kind == "array" and not header.rows * header.columns:
            return np.zeros((header.rows, header.columns), _DTYPES.get(header.field, np.float64))
        matrix = scipy.io.mmread(feed, spmatrix=False)
    finally:
        feed.finish()
    if header.kind == "coordinate" and header.symmetry != "general":
        _refuse_both_triangles(matrix, header.entries, header.symmetry)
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


def write(file: IO[bytes], tensor: Tensor) -> None:
    if tensor.ndim != 2:
        raise ValueError(f"a Matrix Market file holds a matrix, but the tensor has size {list(tensor.shape)}")
    # The format has no narrower types, so these are the values that a reader will get.
    widest = [ScalarType.Long, ScalarType.Long, ScalarType.Double, ScalarType.ComplexDouble][tensor.dtype.category]
    wide = tensor if tensor.dtype is ScalarType.UInt64 else tensor.to(widest)
    matrix = wide.numpy() if tensor.layout is Layout.Strided else wide.to_sparse_coo().to_scipy()
    if matrix.size:
        # With nothing but `write`, since SciPy would seek, which a compressor cannot.
        scipy.io.mmwrite(SimpleNamespace(write=file.write), matrix, symmetry="general")
    else:  # SciPy would lose the field of a matrix without entries, or crash
        field = next((name for name, dtype in _DTYPES.items() if matrix.dtype == dtype), "real")
        kind, count = ("array", "") if tensor.layout is Layout.Strided else ("coordinate", " 0")
        file.write(f"%%MatrixMarket matrix {kind} {field} general\n{len(tensor)} {tensor.size(1)}{count}\n".encode())
