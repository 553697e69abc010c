"""Random keys, read and assigned to."""

import numpy as np
import pytest
import torch

from tests.parity.samples.indexing import numbers
from tests.parity.tables import Sweep


def random_key(rng, shape):
    key, dim = [], 0
    while dim < len(shape) and rng.random() < 0.85:
        size, span = shape[dim], rng.integers(1, 3)
        mask = torch.from_numpy(rng.random(shape[dim : dim + span]) < 0.6)
        item, used = [
            (int(rng.integers(-size, size)), 1),
            (slice(*rng.integers(-5, 6, 2).tolist(), int(rng.integers(1, 3))), 1),
            (slice(None), 1),
            (rng.integers(-size, size, 2).tolist(), 1),
            (torch.from_numpy(rng.integers(0, size, (3, 1))), 1),
            (torch.tensor(size - 1), 1),
            (mask, mask.ndim),
            (None, 0),
            (True, 0),
        ][rng.integers(9)]
        key.append(item)
        dim += used
    if rng.random() < 0.3:
        key.insert(rng.integers(len(key) + 1), ...)
    return tuple(key)


def read(_torch, input, key):
    result = input[key]
    return result, result._base is not None and result.numel() > 0


def add_to(_torch, input, key):
    result = input.permute(3, 1, 0, 2).clone().permute(2, 1, 3, 0)
    result[key] += input[key]
    return result


@pytest.mark.parametrize("fn", [read, add_to])
def test_random_keys(fn):
    rng, shape, sweep = np.random.default_rng(0), (3, 2, 4, 3), Sweep()
    for _ in range(400):
        key = random_key(rng, shape)
        try:
            sweep(fn, numbers(*shape), key)
        except AssertionError as failure:
            failure.add_note(repr(key))
            raise
    assert sweep.has_result
