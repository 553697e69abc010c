"""Memory that several processes can map.

It lies in files that have no name, so the system frees it when its last process ends, however that happens. Small
storages of like size share a file, so that thousands of them do not use up the process's file descriptors.
"""

from __future__ import annotations

import mmap
import os
import threading
import weakref
from typing import IO, Any, ClassVar

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._primitives.buffers import address, root_array

_SEGMENT_BYTES = 2**24
_MOST_BLOCKS = 256  # in a segment, which stays in memory as long as any of them does
_MANY_SEGMENTS = 128  # each takes two descriptors, of which a process often has 1,024
_ALIGNMENT = 64


class Segment:
    """A mapped file. It takes over `descriptor`. Its `key` is the same in every process."""

    _mapped: ClassVar[weakref.WeakValueDictionary[bytes, Segment]] = weakref.WeakValueDictionary()

    def __init__(self, key: bytes, descriptor: int) -> None:
        weakref.finalize(self, os.close, descriptor).atexit = False  # queues still send at exit
        self.key, self.descriptor, self.used = key, descriptor, 0
        self.memory = np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)
        self._mapped[key] = self

    @classmethod
    def create(cls, nbytes: int) -> Segment:
        """A new one, of zeros."""
        import tempfile

        create = getattr(os, "memfd_create", None)  # only on Linux, and not in conda's builds
        with open(create("atenshim"), "wb") if create else tempfile.TemporaryFile() as file:
            file.truncate(nbytes)
            return cls.on(file)

    @classmethod
    def on(cls, file: IO[bytes]) -> Segment:
        """One on all of an open file, which the caller may close."""
        return cls(os.urandom(16), os.dup(file.fileno()))

    @classmethod
    def find(cls, key: bytes) -> Segment | None:
        """The one with this key, if this process has it mapped."""
        return cls._mapped.get(key)

    @classmethod
    def are_many(cls) -> bool:
        """Whether this process should map more only where it has to."""
        return len(cls._mapped) > _MANY_SEGMENTS

    @classmethod
    def receive(cls, key: bytes, descriptor: int) -> Segment:
        """One that another process has sent, mapped once however often it arrives."""
        if (known := cls.find(key)) is None:
            return cls(key, descriptor)
        os.close(descriptor)
        return known


class Block:
    """One storage's part of a segment: the owner of the array that `memory` gives."""

    is_implicit = False  # shared only because its tensor was sent
    is_handed_over = False  # a worker made it for a batch, and has no further use for it

    def __init__(self, segment: Segment, start: int, nbytes: int) -> None:
        self.segment, self.start, self.nbytes = segment, start, nbytes

    @property
    def __array_interface__(self) -> dict[str, Any]:
        data = address(self.segment.memory) + self.start, False
        return {"version": 3, "shape": (self.nbytes,), "typestr": "|u1", "data": data}

    def memory(self) -> Array:
        """Its bytes."""
        return np.asarray(self)


def block_of(array: Array) -> Block | None:
    """The block in which an array lies, if it is in shared memory."""
    owner = root_array(array).base
    return owner if isinstance(owner, Block) else None


class _Allocator:
    """Hands each byte out once, since no process knows when the others are done with it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._filling: dict[int, Segment] = {}  # by the power of two above the sizes of its blocks

    def allocate(self, nbytes: int) -> Block:
        size = -(-max(nbytes, 1) // _ALIGNMENT) * _ALIGNMENT
        if 2 * size > _SEGMENT_BYTES:
            return Block(Segment.create(size), 0, nbytes)
        scale = size.bit_length()
        with self._lock:
            segment = self._filling.get(scale)
            if segment is None or segment.used + size > len(segment.memory):
                segment = self._filling[scale] = Segment.create(min(size * _MOST_BLOCKS, _SEGMENT_BYTES))
            segment.used += size
            return Block(segment, segment.used - size, nbytes)


_allocators: dict[int, _Allocator] = {}  # by process, since a forked child must not fill its parent's segments


def allocate(nbytes: int) -> Block:
    """A new block of zeros."""
    return _allocators.setdefault(os.getpid(), _Allocator()).allocate(nbytes)
