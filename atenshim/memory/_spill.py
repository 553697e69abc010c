"""Arrays that wait in a file."""

from __future__ import annotations

import os
import weakref
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from atenshim._core.tensor import wrap
from atenshim._files import replacing
from atenshim._kernels.arrays import Array, aligned_empty
from atenshim._primitives.buffers import address, extent, root_buffer, strided_array


class Geometry(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    stride: tuple[int, ...]

    @classmethod
    def of(cls, array: Array) -> Geometry:
        return cls(array.dtype, array.shape, tuple(step // array.itemsize for step in array.strides))

    @property
    def span(self) -> int:
        return extent(self.shape, self.stride)

    def over(self, memory: Array, offset: int = 0) -> Array:
        """An array of this geometry, from a byte offset in flat memory."""
        buffer = memory.view(np.uint8)[offset : offset + self.span * self.dtype.itemsize].view(self.dtype)
        return strided_array(buffer, 0, self.shape, self.stride)


class Spill:
    """The file holds raw bytes. Their layout and checksum stay in memory, so no other file can pass for it."""

    def __init__(self, arrays: Sequence[Array], path: str) -> None:
        self.path, self.geometries, self.checksum = path, [Geometry.of(array) for array in arrays], 0
        with replacing(path) as file:
            for array, geometry in zip(arrays, self.geometries, strict=True):
                buffer, offset = root_buffer(wrap(array))
                data = buffer[offset : offset + geometry.span].view(np.uint8).data
                file.write(data)
                self.checksum = zlib.crc32(data, self.checksum)

    def read(self) -> list[Array]:
        buffers, checksum = [aligned_empty((each.span,), each.dtype) for each in self.geometries], 0
        try:
            with open(self.path, "rb") as file:
                is_whole = os.fstat(file.fileno()).st_size == sum(buffer.nbytes for buffer in buffers)
                for buffer in buffers if is_whole else ():
                    file.readinto(data := buffer.view(np.uint8).data)
                    checksum = zlib.crc32(data, checksum)
        except OSError as error:
            raise OSError(error.errno, f"cannot bring an offloaded tensor back: {error.strerror}", self.path) from None
        if not is_whole or checksum != self.checksum:
            raise RuntimeError(f"cannot bring an offloaded tensor back: {self.path} is damaged or was overwritten")
        return [geometry.over(buffer) for geometry, buffer in zip(self.geometries, buffers, strict=True)]


class Watched:
    """An array, held weakly: once its holder has let go, this tells whether anyone else uses its memory."""

    def __init__(self, array: Array) -> None:
        owner: Any = array
        link: Any = array
        while link is not None:
            owner = link if isinstance(link, np.ndarray) else owner
            link = link.obj if isinstance(link, memoryview) else getattr(link, "base", None)
        self.array, self.owner, self.is_borrowed = weakref.ref(array), weakref.ref(owner), not owner.flags.owndata
        self.geometry, self.address, self.is_writable = Geometry.of(array), address(array), array.flags.writeable

    def survivor(self) -> Array | None:
        """The array again, if its memory is still there."""
        if (array := self.array()) is not None or (owner := self.owner()) is None:
            return array
        memory = root_buffer(wrap(owner))[0]
        array = self.geometry.over(memory, self.address - address(memory))
        array.flags.writeable &= self.is_writable
        return array
