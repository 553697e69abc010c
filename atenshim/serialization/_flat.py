"""The container of torch before 1.6: five pickles, then each storage as its element count and its raw bytes."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Mapping
from typing import Any, BinaryIO

from atenshim._kernels.arrays import Array
from atenshim.serialization._interpreter import Interpreter
from atenshim.serialization._names import resolve_safe
from atenshim.serialization._source import Source
from atenshim.serialization._tensors import StorageId

_MAGIC, _VERSION = 0x1950A86A20F9469CFC6C, 1001
_COUNT_BYTES = 8


def write_flat(file: BinaryIO, pickled: bytes, storages: Mapping[str, Array], counts: Mapping[str, int]) -> None:
    system = {"protocol_version": _VERSION, "little_endian": sys.byteorder == "little"}
    for header in (_MAGIC, _VERSION, system):
        pickle.dump(header, file, 2)
    file.write(pickled)
    pickle.dump(list(storages), file, 2)
    for key, memory in storages.items():
        file.write(counts[key].to_bytes(_COUNT_BYTES, "little"))
        file.write(memory.data)


class _Survey(Interpreter):
    """Reads plain data and notes the storages that a pickle names. It builds no object."""

    def __init__(self, source: Source) -> None:
        super().__init__(self._resolve, self._note, source.size)
        self.storages: dict[str, StorageId] = {}

    @staticmethod
    def _resolve(module: str, name: str) -> type | None:
        return resolve_safe(module, name) if module.startswith("torch") and name.endswith("Storage") else None

    def _note(self, saved_id: Any) -> None:
        if saved_id[0] == "storage":
            self.storages.setdefault(saved_id[2], StorageId.checked(saved_id))

    def _skip(self, *_operands: Any, **_named: Any) -> Any:
        return None

    call = create = build = set_items = add_items = _skip


class FlatFile:
    """The storages follow the pickle that needs them, and only it gives their sizes, so it is read twice."""

    def __init__(self, source: Source) -> None:
        self.source, file, survey = source, source.file, _Survey(source)
        plain = Interpreter(resolve_safe, survey.load_persistent, source.size)
        if _MAGIC.to_bytes(10, "little") not in file.read(32):
            raise RuntimeError("it was not written by torch.save")
        file.seek(source.start)
        _, version, system = (plain.run(_Bounded(source)) for _ in range(3))
        if version != _VERSION or system["little_endian"] != (sys.byteorder == "little"):
            raise RuntimeError("it has an unknown version, or another machine's byte order")
        start = file.tell()
        survey.run(_Bounded(source))
        size = file.tell() - start
        keys = plain.run(_Bounded(source))
        self.offsets, self.end = {}, file.tell()
        for key in keys:
            self.offsets[key] = self.end + _COUNT_BYTES
            self.end += _COUNT_BYTES + survey.storages[key].nbytes
        self.pickled = self._read(start, size).tobytes()

    def storage(self, key: str, size: int) -> Array:
        return self._read(self.offsets[key], size)

    def _read(self, offset: int, size: int) -> Array:
        memory = self.source.read(offset, size)
        self.source.file.seek(min(self.end, self.source.size))  # where the stream's next checkpoint starts
        return memory


class _Bounded:
    """A file that never allocates for more than it holds."""

    def __init__(self, source: Source) -> None:
        self.file, self.size, self.readline = source.file, source.size, source.file.readline

    def read(self, count: int) -> bytes:
        return self.file.read(min(count, self.size))
