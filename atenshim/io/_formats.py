"""Choosing a format, and turning what its reader gives into a tensor."""

from __future__ import annotations

import os
import re
from contextlib import nullcontext
from io import StringIO
from pathlib import PurePath
from typing import IO, Any, Literal, TypeAlias, get_args

import numpy as np
import scipy.io
import scipy.sparse

from atenshim._core.tensor import Tensor
from atenshim._files import replacing
from atenshim._interop.adoption import adopted
from atenshim._interop.scipy_arrays import taken_from_scipy
from atenshim._kernels.tuning import fits_pointers
from atenshim._ops.creation.construction import as_tensor
from atenshim.c10 import Layout, ScalarType
from atenshim.io import _matlab, _matrix_market, _npz
from atenshim.io._streams import COMPRESSIONS, compressing, peek, plain_bytes

Format: TypeAlias = Literal["mtx", "npz", "mat", "hb"]
Path: TypeAlias = str | os.PathLike[str]

_SUFFIXES = {f".{name}": name for name in get_args(Format)} | {".mm": "mtx", ".rb": "hb", ".rua": "hb"}
_SIGNATURES = {
    "mtx": _matrix_market.BANNER,
    "npz": re.compile(rb"PK"),
    "mat": re.compile(rb"MATLAB \d"),
    "hb": re.compile(rb".*\n[ \d]+\r?\n[RCIP][SUHZR][AE] ", re.IGNORECASE),
}
_WRITERS = {"mtx": _matrix_market.write, "npz": _npz.write}


def _name_of(target: Path | IO[Any], action: str) -> str:
    if isinstance(target, str | os.PathLike):
        return os.fsdecode(target)
    if not hasattr(target, action):
        raise TypeError(f"{action}() takes a path or a file object, not {type(target).__name__}")
    return name if isinstance(name := getattr(target, "name", None), str) and name else "the file"


def _named_format(name: str, format: str | None) -> tuple[str | None, str]:
    """The format that the argument or else the name gives, and the name's suffix of compression."""
    if format not in (None, *get_args(Format)):
        raise ValueError(f"format must be one of {', '.join(get_args(Format))}, not {format!r}")
    path = PurePath(name.lower())
    compression = path.suffix if path.suffix in COMPRESSIONS else ""
    return format or _SUFFIXES.get(PurePath(path.stem).suffix if compression else path.suffix), compression


def _detected_format(start: bytes) -> str:
    for format, signature in _SIGNATURES.items():
        if signature.match(start):
            return format
    raise ValueError(f"neither its name nor its start shows a format; pass format= one of {', '.join(_SIGNATURES)}")


def _read_harwell_boeing(file: IO[bytes]) -> Any:
    lines = file.read().decode("utf-8-sig", "replace").splitlines()
    if len(lines) > 2 and (kind := lines[2][:3].upper()) not in ("RUA", "IUA"):
        raise ValueError(f"SciPy reads Harwell-Boeing files of the types RUA and IUA, but this one says {kind!r}")
    return scipy.io.hb_read(StringIO("\n".join([*lines, ""])), spmatrix=False)


def _read_matrix(file: IO[bytes], format: str, variable: str | None, layout: Layout | None) -> Any:
    if variable is not None and format != "mat":
        raise ValueError(f"variable= picks a matrix from a MATLAB file, but the format is {format}")
    if format == "mat":
        return _matlab.read(file, variable)
    if format == "npz":
        return _npz.read(file, dense=layout is Layout.Strided)
    return _matrix_market.read(file) if format == "mtx" else _read_harwell_boeing(file)


def _read_tensor(file: IO[bytes], format: str | None, variable: str | None, layout: Layout | None) -> Tensor:
    format = format or _detected_format(peek(file))
    matrix = _read_matrix(file, format, variable, layout)
    if not scipy.sparse.issparse(matrix):
        return as_tensor(np.asarray(matrix, matrix.dtype.newbyteorder("="), order="C"))
    if format != "mtx" or not fits_pointers(matrix.shape[0], matrix.nnz):
        return taken_from_scipy(matrix)
    matrix = matrix.tocsr()  # the quickest sort and the smallest; SciPy's reader has checked the indices
    tensor = taken_from_scipy(matrix)
    return tensor if layout is Layout.SparseCsr else tensor.to_sparse_coo()


def read(
    path: Path | IO[Any],
    *,
    format: Format | None = None,
    variable: str | None = None,
    dtype: ScalarType | None = None,
    layout: Layout | None = None,
) -> Tensor:
    """The matrix in a Matrix Market, .npz, MATLAB or Harwell-Boeing file, which may be compressed.

    `path` may also be a file object. Without `format`, the name's suffix decides, or else the contents. `variable`
    names one matrix of a MATLAB file. By default the result has the file's own dtype and layout. A damaged file raises
    ValueError.
    """
    name = _name_of(path, "read")
    named, _ = _named_format(name, format)
    with open(path, "rb") if isinstance(path, str | os.PathLike) else nullcontext(path) as file:
        try:
            tensor = _read_tensor(plain_bytes(file), named, variable, layout)
        except Exception as error:  # damage makes readers and decompressors fail in any way
            if isinstance(error, OSError) and error.errno is not None:
                raise
            raise ValueError(f"cannot read {name}: {str(error) or type(error).__name__}") from error
    tensor = tensor.to(dtype=dtype)
    if layout in (None, tensor.layout):
        return tensor
    return tensor.to_dense() if layout is Layout.Strided else tensor.to_sparse(layout=layout)


def write(tensor: Tensor, path: Path | IO[bytes], *, format: Literal["mtx", "npz"] | None = None) -> None:
    """Write an .npz or Matrix Market file. The latter is compressed if its name ends in .gz, .bz2 or .xz.

    `path` may also be a binary file object.
    A file at `path` is replaced atomically. Stored zeros are kept, and repeated entries are summed.
    """
    if not isinstance(tensor := adopted(tensor), Tensor):
        raise TypeError(f"write(tensor, path): expected a Tensor first, but got {type(tensor).__name__}")
    name = _name_of(path, "write")
    named, compression = _named_format(name, format)
    if named not in _WRITERS:
        raise ValueError(f"cannot write {name}: the name must end in .mtx or .npz, or format= must be one of those")
    if compression and named == "npz":
        raise ValueError(f"cannot write {name}: an .npz file is compressed already, so leave out {compression}")
    if not isinstance(path, str | os.PathLike):
        return _WRITERS[named](path, tensor.detach())
    with replacing(path) as file, compressing(file, compression) as stream:
        return _WRITERS[named](stream, tensor.detach())
