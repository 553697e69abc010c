"""A sparse gradient on its way back through a slice."""

from __future__ import annotations

import numpy as np

from atenshim._core.registry import sparse_kernel
from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim._ops.shape.views import unslice
from atenshim._pattern.pattern import Coo
from atenshim._primitives.entries import assemble, entries
from atenshim._primitives.index_keys import BasicIndex


@sparse_kernel(unslice)
def _unslice(input: Tensor, shape: tuple[int, ...], key: BasicIndex) -> Tensor:
    (pattern, values), items = entries(input), list(key)
    own, coords = list(pattern.coords), list[Array]()
    while own:
        item = items.pop(0) if items else slice(None)
        if item is None:
            own.pop(0)
        elif isinstance(item, slice):
            start, _, step = item.indices(shape[len(coords)])
            coords.append(start + step * own.pop(0).astype(np.int64))
        else:
            coords.append(np.full(pattern.count, item % shape[len(coords)]))
    rows = unslice(values, (pattern.count, *shape[len(coords) :]), (slice(None), *items))
    return assemble(Coo(shape[: len(coords)], coords, pattern.count), rows)
