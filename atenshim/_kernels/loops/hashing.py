"""Loops behind `_kernels.hashing`: open addressing with linear probing.

There are a power of two of uint32 buckets, and more of them than keys. An empty one is 0. Any other holds its key's
slot plus one in the bits of the mask, and more of the key's hash in the rest, so a probe seldom reads a wrong key.
Keys are uint64. Each loop prefetches for the keys ahead of it, so that their cache misses overlap.
"""

from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned
from atenshim._kernels.loops.simd import prefetch

_AHEAD = 12
_ONE, _GOLDEN = np.uint64(1), np.uint64(0x9E3779B97F4A7C15)


@loop
def _mix(word: Any) -> Any:
    """SplitMix64's finaliser. Each bit reaches every other, so sequential and strided keys spread like random ones."""
    word = (word ^ (word >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return word ^ (word >> unsigned(31))


@loop
def _home(key: Any, salt: Any, mask: Any) -> tuple[Any, Any]:
    """The key's first bucket, and the bits that tag it."""
    mixed = _mix(key ^ salt)
    return mixed & mask, (mixed >> unsigned(32)) & ~mask


@loop
def _probe(buckets: Array, keys: Array, salt: Any, key: Any) -> Any:
    """The key's bucket, or the empty one where it belongs."""
    mask = unsigned(len(buckets) - 1)
    at, tag = _home(key, salt, mask)
    while buckets[at] and not (buckets[at] & ~mask == tag and keys[(buckets[at] & mask) - _ONE] == key):
        at = (at + _ONE) & mask
    return at


@loop
def find(start: int, stop: int, buckets: Array, keys: Array, salt: Any, wanted: Array, slots: Array) -> None:
    mask = unsigned(len(buckets) - 1)
    for k in range(start, stop):
        if k + 2 * _AHEAD < stop:
            prefetch(buckets, _home(wanted[k + 2 * _AHEAD], salt, mask)[0])
            prefetch(keys, (buckets[_home(wanted[k + _AHEAD], salt, mask)[0]] & mask) - _ONE)
        slots[k] = np.int64(buckets[_probe(buckets, keys, salt, wanted[k])] & mask) - 1


@loop
def add(buckets: Array, keys: Array, salt: Any, count: int, wanted: Array, slots: Array) -> int:
    """Give each wanted key that has no slot the next one, and return the new count. There is room for them all."""
    mask = unsigned(len(buckets) - 1)
    for k in range(len(wanted)):
        if k + _AHEAD < len(wanted):
            prefetch(buckets, _home(wanted[k + _AHEAD], salt, mask)[0])
        key = wanted[k]
        at = _probe(buckets, keys, salt, key)
        if not buckets[at]:
            keys[count] = key
            count += 1
            buckets[at] = _home(key, salt, mask)[1] | unsigned(count)
        slots[k] = np.int64(buckets[at] & mask) - 1
    return count


@loop
def remove(buckets: Array, keys: Array, salt: Any, slots: Array) -> None:
    """Later buckets of a run shift back into the gap, so no tombstones build up."""
    mask = unsigned(len(buckets) - 1)
    for slot in slots:
        gap = _probe(buckets, keys, salt, keys[slot])
        at = (gap + _ONE) & mask
        while buckets[at]:
            home = _home(keys[(buckets[at] & mask) - _ONE], salt, mask)[0]
            if (at - home) & mask >= (at - gap) & mask:
                buckets[gap], gap = buckets[at], at
            at = (at + _ONE) & mask
        buckets[gap] = 0


@loop
def repoint(buckets: Array, keys: Array, salt: Any, sources: Array, targets: Array) -> None:
    mask = unsigned(len(buckets) - 1)
    for k in range(len(sources)):
        at = _probe(buckets, keys, salt, keys[sources[k]])
        buckets[at] = (buckets[at] & ~mask) | unsigned(targets[k] + 1)


@loop
def place(rows: Array, slots: Array, out: Array) -> None:
    """out[slots[k]] = rows[k], in order of k and for 2-D arrays. A slot of -1 is skipped."""
    for k in range(len(slots)):
        if slots[k] >= 0:
            for lane in range(unsigned(rows.shape[1])):
                out[unsigned(slots[k]), lane] = rows[k, lane]


@loop
def draw(start: int, stop: int, keys: Array, seed: Any, choices: Array, out: Array) -> None:
    """Fill each key's row from 2**16 choices, four to a hash."""
    for k in range(start, stop):
        state, word = _mix(keys[k] ^ seed), unsigned(0)
        for lane in range(out.shape[1]):
            if not lane & 3:
                state += _GOLDEN
                word = _mix(state)
            out[k, lane] = choices[word & unsigned(0xFFFF)]
            word >>= unsigned(16)
