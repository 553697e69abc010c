"""What runs in a DataLoader's worker process."""

from __future__ import annotations

import pickle
import random
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from multiprocessing import connection, parent_process
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

import numpy as np

import atenshim
from atenshim.utils.data._utils import worker
from atenshim.utils.data._utils.fetch import Fetcher
from atenshim.utils.data._utils.transport import Packed, pack, send
from atenshim.utils.data._utils.worker import WorkerInfo


class Signal(Enum):
    NEW_EPOCH = auto()
    STOP = auto()
    EXHAUSTED = auto()  # the worker's copy of an IterableDataset has ended


class Failure:
    """An exception on its way to the main process. Its class travels as a pickle, since it may not arrive."""

    def __init__(self, error: Exception, number: int) -> None:
        trace = "".join(traceback.format_exception(error))
        self.message = f"Caught {type(error).__name__} in DataLoader worker process {number}.\nOriginal {trace}"
        self.kind = pickle.dumps(RuntimeError)
        with suppress(pickle.PicklingError, AttributeError):
            self.kind = pickle.dumps(RuntimeError if isinstance(error, StopIteration) else type(error))

    def exception(self) -> Exception:
        with suppress(Exception):
            rebuilt: Exception = pickle.loads(self.kind)(self.message)
            return rebuilt
        return RuntimeError(self.message)


def serve(pipe: Connection, fetcher: Fetcher, info: WorkerInfo, init_fn: Callable[[int], object] | None) -> None:
    """Answer each key with its batch, in order, until told to stop or orphaned."""
    replies: SimpleQueue[Packed] = SimpleQueue()  # sent from a thread, so that the next batch need not wait
    threading.Thread(target=_send_all, args=(pipe, replies), daemon=True).start()
    parent, broken = parent_process(), None
    assert parent is not None
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):  # the main process reports these
        try:
            _become(info, init_fn)
        except Exception as error:
            broken = Failure(error, info.id)
        while pipe in connection.wait([pipe, parent.sentinel]) and (request := pipe.recv()) is not Signal.STOP:
            if request is not Signal.NEW_EPOCH:
                replies.put(pack(broken) if broken else _reply(fetcher, request, info.id))
            elif not broken:
                try:
                    fetcher.begin_epoch()
                except Exception as error:
                    broken = Failure(error, info.id)


def _become(info: WorkerInfo, init_fn: Callable[[int], object] | None) -> None:
    """Give this process its own random streams, with the seeds that torch's worker would have."""
    worker._worker_info, base_seed = info, info.seed - info.id
    atenshim.set_num_threads(1)
    atenshim.manual_seed(info.seed)
    random.seed(info.seed)
    np.random.seed(np.random.SeedSequence([info.id, base_seed % 2**32, base_seed >> 32, 0]).generate_state(4))
    if init_fn is not None:
        init_fn(info.id)


def _reply(fetcher: Fetcher, key: Any, number: int) -> Packed:
    try:
        return pack(fetcher.fetch(key))
    except Exception as error:
        has_ended = isinstance(error, StopIteration) and fetcher.stream is not None
        return pack(Signal.EXHAUSTED if has_ended else Failure(error, number))


def _send_all(pipe: Connection, replies: SimpleQueue[Packed]) -> None:
    with suppress(OSError):  # the main process has stopped listening
        while True:
            send(pipe, replies.get())
