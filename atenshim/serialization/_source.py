"""Bytes from a checkpoint. Nothing is allocated for a size that the file does not back."""

from __future__ import annotations

import mmap
import os
from typing import BinaryIO

import numpy as np

from atenshim._kernels.arrays import Array, aligned_empty

_CHUNK = 1 << 22
_WIDEST_ELEMENT = 16


class Source:
    def __init__(self, file: BinaryIO, mapped: bool) -> None:
        self.file, self.start = file, file.tell()
        file.seek(0, os.SEEK_END)
        self.size = self.unclaimed = file.tell()
        file.seek(self.start)
        # Copy-on-write: a write to a loaded tensor never reaches the file.
        self.mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) if mapped and self.size else None

    def claim(self, offset: int, size: int) -> None:
        """The claims must also fit together, or overlapping records could multiply the file's size."""
        if min(offset, size) < 0 or size > min(self.size - offset, self.unclaimed):
            raise RuntimeError(f"it claims {size} bytes at offset {offset}, which its {self.size} bytes cannot hold")
        self.unclaimed -= size

    def read(self, offset: int, size: int) -> Array:
        self.claim(offset, size)
        if self.mapping is not None and not offset % _WIDEST_ELEMENT:
            return np.frombuffer(memoryview(self.mapping)[offset : offset + size], np.uint8)
        memory = aligned_empty((size,), np.dtype(np.uint8))
        self.file.seek(offset)
        for start in range(0, size, _CHUNK):
            part = memory.data[start : start + _CHUNK]
            if self.file.readinto(part) != len(part):  # type: ignore[attr-defined]
                raise RuntimeError("it was cut short while being read")
        return memory
