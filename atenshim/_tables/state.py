"""A table's whole contents as named tensors, for state dicts and pickles."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._tables.settings import Settings, read_statuses
from atenshim._tables.store import Store
from atenshim.c10 import ScalarType

NAMES = ("keys", "values", "statuses", "stamps", "candidates", "counts", "erased", "clock", "seed")


def state_of(store: Store) -> dict[str, Tensor]:
    keyed = {"keys": store.rows, "candidates": store.candidates, "erased": store.erased}
    state = {name: store.settings.key_tensor(columns["keys"]) for name, columns in keyed.items()}
    state |= {name: wrap(store.rows[name].copy()) for name in ("values", "statuses", "stamps")}
    state["counts"] = wrap(store.candidates["counts"].copy())
    state["clock"], state["seed"] = (wrap(np.array(number, np.int64)) for number in (store.clock, store.seed))
    return {name: state[name] for name in NAMES}


def store_from(settings: Settings, state: Mapping[str, Tensor]) -> Store:
    for name in NAMES:
        if not isinstance(state[name], Tensor):
            raise TypeError(f"the table's {name} must be a Tensor, not {type(state[name]).__name__}")

    def naturals(name: str, *shape: int) -> Array:
        tensor = state[name]
        if (tensor.dtype, tensor._shape) != (ScalarType.Long, shape) or tensor._array.min(initial=0) < 0:
            raise ValueError(f"the table's {name} must be non-negative int64 of size {list(shape)}")
        return tensor._array

    if state["values"].ndim < 1:
        raise ValueError("the table's values must have one row for each key")
    store = Store(settings, int(naturals("seed")))
    store.clock, size = int(naturals("clock")), (state["keys"].numel(),)
    values = settings.read_rows(state["values"], size)
    for name, columns in (("keys", store.rows), ("candidates", store.candidates), ("erased", store.erased)):
        columns.add(keys := settings.read_keys(state[name])[0])
        if len(columns) != len(keys):
            raise ValueError(f"the table's {name} must be distinct")
    store.rows["values"][...] = values
    store.rows["statuses"][...] = read_statuses(state["statuses"], size)
    store.rows["stamps"][...] = naturals("stamps", *size)
    store.candidates["counts"][...] = naturals("counts", len(store.candidates))
    return store
