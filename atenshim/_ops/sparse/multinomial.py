"""Drawing columns by the weights in a sparse row."""

from __future__ import annotations

import numpy as np

from atenshim._core.registry import sparse_kernel
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.stream import Stream
from atenshim._ops.creation.random_factories import check_draw, check_weights
from atenshim._ops.creation.random_fills import drawn
from atenshim._primitives.entries import Entries
from atenshim._primitives.generator import Generator
from atenshim._primitives.products import matrix_entries
from atenshim.c10.limits import check_implicit_dense


@sparse_kernel("multinomial")
def _multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    check_draw(input, num_samples, replacement)
    check_implicit_dense(shape := (*input._shape[:-1], num_samples), "the result of multinomial()", "draw fewer")
    stored = matrix_entries(input.detach().reshape(input._shape[0] if input.ndim > 1 else 1, input.size(-1)))
    stored = stored.coalesced()
    pattern, weights = stored.where(stored.values._array != 0)
    (rows, columns), weights = pattern.coords, weights.double()
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    check_weights(weights._array, len(starts) == pattern.shape[0])
    if not replacement or num_samples == 1:  # the race of exponential clocks that strided weights run
        speeds = weights / weights.clone().exponential_(generator=generator)
        return Entries(pattern, speeds).tensor().topk(num_samples).indices.reshape(shape)
    # Each row's shares are laid end to end along one unit of a line.
    ends = (weights._array / np.add.reduceat(weights._array, starts)[rows]).cumsum()
    points = drawn(Stream.doubles, len(starts) * num_samples, generator).reshape(-1, num_samples)
    found = ends.searchsorted(points + np.append(0, ends)[starts, None])
    found = found.clip(starts[:, None], np.append(starts[1:], len(ends))[:, None] - 1)
    return wrap(columns[found].astype(np.int64).reshape(shape))
