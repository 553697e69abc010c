"""A growing table from integer keys to rows."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._core.types import Number, Shape
from atenshim._kernels.arrays import Array
from atenshim._kernels.hashing import MAX_KEYS
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import assemble, entries
from atenshim._primitives.generator import stream_of
from atenshim._primitives.rows import take_rows
from atenshim._tables.changes import ERASED, MODIFIED, Rows, Snapshot
from atenshim._tables.settings import Settings, read_statuses
from atenshim._tables.state import state_of, store_from
from atenshim._tables.store import Store
from atenshim.c10 import ScalarType

Method = TypeVar("Method", bound=Callable[..., Any])

_tables: weakref.WeakSet[MapTensor] = weakref.WeakSet()


def _renew_locks() -> None:
    """A child lacks the threads that held them. It repairs what they left half done on first use."""
    for table in _tables:
        table._lock, table._store.journal.is_attended = threading.RLock(), False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


def _exclusive(method: Method) -> Method:
    """Run a method under the table's lock. It finds the table whole, and leaves it so even if it is interrupted."""

    @wraps(method)
    def call(table: MapTensor, *args: Any, **kwargs: Any) -> Any:
        with table._lock:
            if table._store.journal.is_mid_change:
                raise RuntimeError("a MapTensor was used in the middle of one of its own calls, as by a signal handler")
            table._store.journal.repair()
            try:
                return method(table, *args, **kwargs)
            finally:
                table._store.journal.repair()

    return cast(Method, call)


def _setting(name: str, doc: str) -> Any:
    return property(lambda table: getattr(table._store.settings, name), doc=doc)


class MapTensor:
    """A table from integer keys to rows, which grows as new keys are looked up.

    Keys may have any shape, and their rows then have the size `keys.shape + value_shape`. Results are copies.

    default_value: "normal" (mean 0, std 0.01), "zeros", "ones" or a number.
    permit_filter_value: how often inserting lookups must see a key before it gets a row.
    evict_filter_value: how many ticks of the clock a row may go unwritten before an export erases it.
    """

    __iter__ = None  # Python would otherwise iterate by `table[0]`, `table[1]` and on, inserting forever

    def __init__(
        self,
        value_shape: int | Shape,
        *,
        key_dtype: ScalarType = ScalarType.Long,
        value_dtype: ScalarType = ScalarType.Float,
        default_value: str | Number = "normal",
        permit_filter_value: int = 1,
        evict_filter_value: int | None = None,
    ) -> None:
        filters = (permit_filter_value, evict_filter_value)
        settings = Settings(value_shape, key_dtype, value_dtype, default_value, *filters)  # type: ignore[arg-type]
        seed = int(stream_of(None).long_words(1)[0]) >> 1 if default_value == "normal" else 0
        self._hold(Store(settings, seed))

    def _hold(self, store: Store) -> None:
        self._store, self._lock = store, threading.RLock()
        self._followers = weakref.WeakSet[MapTensor]()  # optimizer state, whose keys go when these do
        self._parameter: weakref.ref[Tensor] | None = None
        _tables.add(self)

    value_shape = _setting("value_shape", "The shape of one row.")
    key_dtype = _setting("key_dtype", "The integer type of the keys.")
    value_dtype = _setting("value_dtype", "The type of the rows' elements.")
    default_value = _setting("default_value", "What a new row starts as.")
    permit_filter_value = _setting("permit_filter_value", "How many inserting lookups earn a key its row.")
    evict_filter_value = _setting("evict_filter_value", "How many ticks a row may go unwritten and be kept.")

    @property
    def nbytes(self) -> int:
        """The memory held, with the hash index and the room to grow."""
        return sum(part.nbytes for part in (self._store.rows, self._store.candidates, self._store.erased))

    @_exclusive
    def __len__(self) -> int:
        return len(self._store.rows)

    @_exclusive
    def __contains__(self, key: int | Tensor) -> bool:
        words, _ = self._store.settings.read_keys(key)
        if len(words) != 1:
            raise TypeError(f"`in` takes one key, not {len(words)}")
        return bool(self._store.slots(words)[0] >= 0)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self._store.settings).items())
        return f"MapTensor({settings}) with {len(self)} keys"

    @_exclusive
    def get(self, keys: Any, insert_default_value: bool = True) -> Tensor:
        """The rows of these keys.

        A missing key reads as its default. A key that an inserting lookup does not yet admit reads as zeros.
        """
        words, shape = self._store.settings.read_keys(keys)
        _, rows = self._look_up(words, admit=insert_default_value, defaults=not insert_default_value)
        return wrap(rows.reshape(shape + self.value_shape))

    @_exclusive
    def _look_up(self, words: Array, admit: bool, defaults: bool) -> tuple[Array, Array]:
        slots = self._store.slots(words, admit)
        return slots, self._store.read(words, slots, defaults)

    @_exclusive
    def put(self, keys: Any, values: Any, statuses: Any = None) -> None:
        """Write a row for each key.

        The last duplicate wins, and status 2 erases. A key that the permit filter has not admitted is skipped.
        """
        rows = self._read(keys, values, statuses)
        self._store.clock += 1
        self._put(*rows, insert=self.permit_filter_value == 1)

    __getitem__, __setitem__ = get, put

    def _read(self, keys: Any, values: Any, statuses: Any) -> tuple[Array, Array, Array | None]:
        words, shape = self._store.settings.read_keys(keys)
        rows = self._store.settings.read_rows(values, shape)
        return words, rows, None if statuses is None else read_statuses(statuses, shape)

    def _put(self, words: Array, rows: Array, statuses: Array | None, insert: bool) -> None:
        if statuses is not None and ERASED in statuses:
            last = np.sort(len(words) - 1 - np.unique(words[::-1], return_index=True)[1])
            self._erase(words[last[statuses[last] == ERASED]])
            kept = last[statuses[last] != ERASED]
            words, rows, statuses = words[kept], rows[kept], statuses[kept]
        self._store.write(words, rows, statuses, insert)

    def erase(self, keys: Any) -> None:
        """Remove these keys and their rows.

        A missing key is no error. A key that comes back starts afresh, with the permit filter too.
        """
        self._erase(self._store.settings.read_keys(keys)[0])

    __delitem__ = erase

    @_exclusive
    def _erase(self, words: Array, logged: bool = True) -> None:
        store = self._store
        store.forget_counts(words)
        slots = store.slots(words)
        if not len(present := words[slots >= 0]):
            return
        if logged:
            store.erased.add(present)
        move_gradient = self._gradient_mover()

        def remove(slots: Array) -> None:
            store.rows.remove(slots)
            move_gradient()
            for follower in self._followers:
                follower._erase(present, logged=False)

        store.journal.run(lambda: remove(slots), repair=lambda: remove(store.slots(present)))

    @_exclusive
    def get_keys(self) -> Tensor:
        """A copy of the keys, in no promised order."""
        return self._store.settings.key_tensor(self._store.rows["keys"])

    @_exclusive
    def get_values(self) -> Tensor:
        """A copy of the rows, in the order of `get_keys()`."""
        return wrap(self._store.rows["values"].copy())

    @_exclusive
    def get_data(self) -> tuple[Tensor, Tensor]:
        """The keys and their rows, read at one moment."""
        return self.get_keys(), self.get_values()

    @_exclusive
    def export_data(self, incremental: bool = False) -> Rows:
        """Evict, then give every row, or only what was modified or erased since the last export of either kind."""
        store = self._store
        self._erase(store.expired())
        sent = (store.rows["statuses"] == MODIFIED).nonzero()[0] if incremental else np.arange(len(self))
        gone = store.unmatched(store.erased["keys"][: None if incremental else 0])
        words = np.concatenate([store.rows["keys"][sent], gone])
        values = store.read(words, np.concatenate([sent, np.full(len(gone), -1)]), defaults=False)
        statuses = np.array([MODIFIED, ERASED], np.int32).repeat([len(sent), len(gone)])
        result = (Rows if incremental else Snapshot)(store.settings.key_tensor(words), wrap(values), wrap(statuses))
        store.journal.run(store.mark_exported)
        return result

    @_exclusive
    def import_data(self, data: tuple[Any, Any, Any]) -> None:
        """Apply (keys, values, statuses) from `export_data`, past the permit filter and without a tick."""
        if not isinstance(data, tuple | list) or len(data) != 3:
            raise TypeError("import_data() takes the (keys, values, statuses) that export_data() returns")
        words, rows, statuses = self._read(*data)
        if isinstance(data, Snapshot):
            own = self._store.rows["keys"]
            self._erase(own[np.isin(own, words, invert=True)])
        self._put(words, rows, statuses, insert=True)

    @_exclusive
    def state_dict(self) -> dict[str, Tensor]:
        """A copy of all but the settings. Unlike an export, it evicts and resets nothing."""
        return state_of(self._store)

    @_exclusive
    def load_state_dict(self, state_dict: Mapping[str, Tensor]) -> None:
        """Replace the contents with those of a `state_dict()`. If that is refused, nothing changes."""
        store, move_gradient = store_from(self._store.settings, state_dict), self._gradient_mover()

        def adopt() -> None:
            self._store = store
            move_gradient()
            for follower in list(self._followers):
                self._lead(follower)

        store.journal.run(adopt)

    @_exclusive
    def _cast(self, dtype: ScalarType) -> None:
        store = self._store
        settings = replace(store.settings, value_dtype=dtype)

        def convert() -> None:
            store.rows.cast("values", dtype.numpy)
            store.settings = settings

        store.journal.run(convert)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_table, (dict(vars(self._store.settings)), self.state_dict())

    # Training. A parameter's gradient is a COO tensor with a row for every possible slot, so that autograd, clipping
    # and zero_grad treat it as any sparse gradient.

    @property
    @_exclusive
    def grad(self) -> tuple[Tensor, Tensor] | None:
        """The distinct keys that have a gradient, and each one's sum."""
        if (pending := self._pending_gradient()) is None:
            return None
        return self._store.settings.key_tensor(pending[1]), pending[2]

    def _pending_gradient(self) -> tuple[Tensor, Array, Tensor] | None:
        parameter = None if self._parameter is None else self._parameter()
        if parameter is None or parameter.grad is None:
            return None
        pattern, values = entries(parameter.grad).coalesced()
        return parameter, self._store.rows["keys"][pattern.coords[0]], values

    @_exclusive
    def _slot_gradient(self, words: Array, rows: Tensor) -> Tensor:
        """The gradient that has these rows for these keys. Keys that are not in the table get none."""
        return _gradient_at(self._store.slots(words), rows)

    def _gradient_mover(self) -> Callable[[], None]:
        """What to call once keys have moved, so that a gradient that awaits its step follows them."""
        if (pending := self._pending_gradient()) is None:
            return lambda: None
        parameter, words, rows = pending
        before = parameter._grad

        def move() -> None:
            if parameter._grad is before:
                parameter._grad = _gradient_at(self._store.slots(words), rows)

        return move

    def _lead(self, follower: MapTensor) -> None:
        follower._erase(self._store.unmatched(follower._words()), logged=False)
        self._followers.add(follower)

    @_exclusive
    def _words(self) -> Array:
        return self._store.rows["keys"]


def _gradient_at(slots: Array, rows: Tensor) -> Tensor:
    if len(hits := (slots >= 0).nonzero()[0]) < len(slots):
        slots, rows = slots[hits], take_rows(rows, hits)
    return assemble(Coo((MAX_KEYS,), [slots], len(slots)), rows)


def restore_table(settings: dict[str, Any], state: dict[str, Tensor]) -> MapTensor:
    """What a pickle calls. It draws no random number."""
    table = object.__new__(MapTensor)
    table._hold(store_from(Settings(**settings), state))
    return table
