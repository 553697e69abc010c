"""How a batch gets from a worker to the main process.

Its tensors go in shared memory. The descriptors follow the message down the worker's own pipe, so they need no
further socket, and a batch that was sent can be read after its worker has died.
"""

from __future__ import annotations

import io
import pickle
import socket
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from atenshim._primitives.moving import array_in_storage
from atenshim._primitives.shared_memory import Segment, allocate, block_of
from atenshim._python.sending import is_sendable, reduce_shared


class Packed(NamedTuple):
    """A pickled reply, and the segments that it names by their positions."""

    payload: bytes
    segments: list[Segment]


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.positions: dict[Segment, int] = {}

    def persistent_id(self, value: object) -> int | None:
        return self.positions.setdefault(value, len(self.positions)) if type(value) is Segment else None

    def reducer_override(self, value: Any) -> Any:
        if not is_sendable(value):
            return NotImplemented
        if block_of(array := array_in_storage(value)) is None:
            # A copy of its own elements: the storage may be the whole dataset's.
            order = np.argsort([-step for step in array.strides], kind="stable")
            by_stride = array.transpose(order)
            block = allocate(array.nbytes)
            block.is_handed_over = True
            shared = np.ndarray(by_stride.shape, array.dtype, block.memory())
            shared[...] = by_stride
            array = shared.transpose(np.argsort(order))
        return reduce_shared(value, array)


def pack(reply: object) -> Packed:
    """Runs in the worker."""
    packer = _Packer(file := io.BytesIO())
    packer.dump(reply)
    return Packed(file.getvalue(), list(packer.positions))


def _as_socket(pipe: Connection) -> socket.socket:
    duplicate = socket.fromfd(pipe.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)
    duplicate.setblocking(True)  # whatever socket.setdefaulttimeout says
    return duplicate


def send(pipe: Connection, packed: Packed) -> None:
    """Runs in the worker."""
    pipe.send([segment.key for segment in packed.segments])
    for segment in packed.segments:
        with _as_socket(pipe) as channel:
            socket.send_fds(channel, [b"."], [segment.descriptor])
    pipe.send_bytes(packed.payload)


def receive(pipe: Connection) -> Any:
    """The next reply. Raises EOFError or ConnectionError if the worker has died."""
    segments = []
    for key in pipe.recv():
        with _as_socket(pipe) as channel:
            marker, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
        if not marker:
            raise EOFError
        if not descriptors:
            raise RuntimeError("a batch cannot be received, since too many files are open; raise `ulimit -n`")
        segments.append(Segment.receive(key, descriptors[0]))
    return _Unpacker(Packed(pipe.recv_bytes(), segments)).load()


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: Packed) -> None:
        super().__init__(io.BytesIO(packed.payload))
        self.segments = packed.segments

    def persistent_load(self, position: int) -> Segment:
        return self.segments[position]
