"""From a path or any kind of file object to plain bytes."""

from __future__ import annotations

import gzip
import re
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from io import BytesIO, TextIOBase
from typing import IO, Any

# By suffix: the module, which a Python build may lack, and how such a file starts.
COMPRESSIONS = {".gz": ("gzip", rb"\x1f\x8b"), ".bz2": ("bz2", rb"BZh\d1AY"), ".xz": ("lzma", rb"\xfd7zXZ")}


def peek(file: IO[bytes]) -> bytes:
    start = file.read(512)
    file.seek(0)
    return start


def plain_bytes(file: Any) -> IO[bytes]:
    """A seekable stream of what is left in `file`, decompressed. Its contents decide that, since names often lie."""
    if isinstance(file, TextIOBase) or not (hasattr(file, "seekable") and file.seekable()) or file.tell():
        contents = file.read()
        file = BytesIO(contents.encode() if isinstance(contents, str) else contents)
    start = peek(file)
    for module, signature in COMPRESSIONS.values():
        if re.match(signature, start):
            file = import_module(module).open(file)
            start = peek(file)
    if start[257:262] == b"ustar":
        raise ValueError("it is a tar archive; unpack it, and read the matrix inside")
    return file  # type: ignore[no-any-return]


def compressing(file: IO[bytes], suffix: str) -> AbstractContextManager[Any]:
    if suffix == ".gz":  # without a name or a time, so that equal tensors give equal files
        return gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0)
    return import_module(COMPRESSIONS[suffix][0]).open(file, "wb") if suffix else nullcontext(file)
