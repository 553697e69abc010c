"""Choosing a format by the file's suffix."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple
from zipfile import BadZipFile, is_zipfile

import scipy.sparse

from atenshim._core.tensor import Tensor
from atenshim._files import replacing
from atenshim._interop.adoption import adopted
from atenshim._interop.scipy_arrays import from_scipy
from atenshim._ops.creation.construction import as_tensor
from atenshim.c10 import Layout, ScalarType
from atenshim.io import _matrix_market

# What SciPy's readers and the decompressors raise for a damaged file, and our checks for bad indices.
_DAMAGE = (
    *(ValueError, OverflowError, TypeError, LookupError, EOFError, MemoryError, RuntimeError),
    *(BadZipFile, gzip.BadGzipFile, zlib.error),
)


class _Format(NamedTuple):
    read: Callable[[BinaryIO], Any]
    write: Callable[[BinaryIO, Tensor], None]


def _write_gzipped(file: BinaryIO, tensor: Tensor) -> None:
    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as stream:
        _matrix_market.write(stream, tensor)


def _read_npz(file: BinaryIO) -> Any:
    if not is_zipfile(file):
        raise ValueError("it is not a whole zip archive, as an .npz file is")
    file.seek(0)
    return scipy.sparse.load_npz(file)


def _write_npz(file: BinaryIO, tensor: Tensor) -> None:
    if tensor.layout is Layout.Strided:
        raise ValueError("an .npz file holds a sparse tensor; call to_sparse() first, or write an .mtx file")
    scipy.sparse.save_npz(file, tensor.to_scipy())


_FORMATS = {
    ".mtx": _Format(lambda file: _matrix_market.parse(file.read()), _matrix_market.write),
    ".mtx.gz": _Format(lambda file: _matrix_market.parse(gzip.decompress(file.read())), _write_gzipped),
    ".npz": _Format(_read_npz, _write_npz),
}


def _format_of(path: str | os.PathLike[str]) -> _Format:
    for suffix, found in _FORMATS.items():
        if os.fspath(path).lower().endswith(suffix):
            return found
    raise ValueError(f"{os.fspath(path)}: the name must end in one of {', '.join(_FORMATS)}")


def read(path: str | os.PathLike[str], *, dtype: ScalarType | None = None, layout: Layout | None = None) -> Tensor:
    """The matrix in a file, by default in the file's own dtype and layout. A damaged file raises ValueError."""
    reader = _format_of(path).read
    with open(path, "rb") as file:
        try:
            matrix = reader(file)
            tensor = from_scipy(matrix, copy=True) if scipy.sparse.issparse(matrix) else as_tensor(matrix)
        except _DAMAGE as error:
            raise ValueError(f"cannot read {os.fspath(path)}: {error}") from error
    tensor = tensor.to(dtype=dtype)
    if layout in (None, tensor.layout):
        return tensor
    return tensor.to_dense() if layout is Layout.Strided else tensor.to_sparse(layout=layout)


def write(tensor: Tensor, path: str | os.PathLike[str]) -> None:
    """Replace the file at `path` atomically. Stored zeros are kept, and repeated entries are summed."""
    if not isinstance(tensor := adopted(tensor), Tensor):
        raise TypeError(f"write(tensor, path): expected a Tensor first, but got {type(tensor).__name__}")
    writer = _format_of(path).write
    with replacing(path) as file:
        writer(file, tensor.detach())
