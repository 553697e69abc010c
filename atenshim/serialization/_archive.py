"""torch's zip container: one directory that holds `data.pkl` and a record of raw bytes for each storage."""

from __future__ import annotations

import struct
import sys
import zipfile
import zlib
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim.serialization._source import Source

SIGNATURE = b"PK\x03\x04"
_HEADER = struct.Struct("<4s22xHH")  # of a record: the signature, and the lengths of its name and extra field
_ALIGNMENT = 64
_ZIP64_FIELD = 20  # bytes
_MAX_DEFLATE_RATIO = 1032


def write_archive(file: BinaryIO, pickled: bytes, storages: Mapping[str, Array]) -> None:
    records: dict[str, bytes | memoryview] = {"data.pkl": pickled, "byteorder": sys.byteorder.encode()}
    records |= {f"data/{key}": memory.data for key, memory in storages.items()}
    with zipfile.ZipFile(stream := _Counted(file), "w") as archive:  # type: ignore[call-overload]
        for name, data in (records | {"version": b"3\n"}).items():
            info, is_large = zipfile.ZipInfo(f"archive/{name}"), len(data) >= 1 << 30
            # An extra field pads the header, so that the data is aligned when the file is mapped.
            padding = -(stream.tell() + _HEADER.size + len(info.filename) + 4 + _ZIP64_FIELD * is_large) % _ALIGNMENT
            info.extra = struct.pack(f"<2sH{padding}x", b"FB", padding)
            with archive.open(info, "w", force_zip64=is_large) as record:
                record.write(data)


class _Counted:
    """Any writable stream, with positions counted from where the archive starts."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.position = file, 0

    def write(self, data: bytes) -> int:
        self.file.write(data)
        self.position += len(data)
        return len(data)

    def tell(self) -> int:
        return self.position

    def flush(self) -> None:
        self.file.flush()


class Archive:
    def __init__(self, source: Source) -> None:
        self.source, self.zip = source, zipfile.ZipFile(source.file)
        self.records = {info.filename.partition("/")[2]: info for info in self.zip.infolist()}
        if "constants.pkl" in self.records:
            raise RuntimeError("it is a TorchScript archive, and atenshim leaves out compilation")
        if "byteorder" in self.records and self.read("byteorder").tobytes() != sys.byteorder.encode():
            raise RuntimeError(f"it was not saved in this machine's {sys.byteorder}-endian byte order")
        self.pickled = self.read("data.pkl").tobytes()

    def storage(self, key: str, size: int) -> Array:
        return self.read(f"data/{key}", size)

    def read(self, name: str, size: int | None = None) -> Array:
        if (info := self.records.get(name)) is None:
            raise RuntimeError(f"it has no record {name}")
        if size not in (None, info.file_size):
            raise RuntimeError(f"record {name} should have {size} bytes, but has {info.file_size}")
        if info.compress_type != zipfile.ZIP_STORED:  # someone has zipped it anew
            return self._inflated(info)
        self.source.file.seek(info.header_offset)
        signature, *lengths = _HEADER.unpack(self.source.file.read(_HEADER.size))
        if signature != SIGNATURE:
            raise RuntimeError(f"record {name} has a damaged header")
        memory = self.source.read(info.header_offset + _HEADER.size + sum(lengths), info.file_size)
        # torch can be told to leave checksums at zero, and checking a mapped storage would read all of it.
        if info.CRC and (size is None or self.source.mapping is None) and zlib.crc32(memory.data) != info.CRC:
            raise RuntimeError(f"record {name} fails its checksum")
        return memory

    def _inflated(self, info: zipfile.ZipInfo) -> Array:
        self.source.claim(info.header_offset, info.compress_size)
        if info.compress_type != zipfile.ZIP_DEFLATED or info.file_size > _MAX_DEFLATE_RATIO * info.compress_size:
            raise RuntimeError(f"record {info.filename} is not {info.file_size} stored or deflated bytes")
        with self.zip.open(info) as record:
            data = bytearray(record.read(info.file_size))
        if len(data) != info.file_size:
            raise RuntimeError(f"record {info.filename} is cut short")
        return np.frombuffer(data, np.uint8)
