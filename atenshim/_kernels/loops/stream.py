"""Loops behind `_kernels.stream`. Those that draw advance MT19937's `key` in place and return the new position."""

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.loops.compiler import loop, unsigned

_u32 = np.uint32


@loop
def _twisted(word: int, following: int, distant: int) -> int:
    mixed = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return distant ^ (mixed >> 1) ^ (-(mixed & 1) & 0x9908B0DF)


@loop
def _refill(key: Array) -> None:
    for k in range(227):
        key[k] = _twisted(key[k], key[k + 1], key[k + 397])
    for k in range(227, 623):
        key[k] = _twisted(key[k], key[k + 1], key[k - 227])
    key[623] = _twisted(key[623], key[0], key[396])


@loop
def words(key: Array, position: int, out: Array) -> int:
    done = 0
    while done < len(out):
        if position == 624:
            _refill(key)
            position = 0
        count = min(624 - position, len(out) - done)
        for k in range(unsigned(count)):
            word = key[unsigned(position) + k]
            word = _u32(word ^ (word >> 11))
            word = _u32(word ^ ((word << 7) & 0x9D2C5680))
            word = _u32(word ^ ((word << 15) & 0xEFC60000))
            out[unsigned(done) + k] = word ^ (word >> 18)
        position, done = position + count, done + count
    return position


@loop
def below(key: Array, position: int, bound: int, out: Array) -> int:
    drawn = np.empty(2048, np.uint32)
    for start in range(0, len(out), 1024):
        count = min(1024, len(out) - start)
        position = words(key, position, drawn[: 2 * count])
        for k in range(unsigned(count)):
            high, low = np.int64(drawn[k + k] & 0x1FFFFF), np.int64(drawn[k + k + unsigned(1)])
            out[unsigned(start) + k] = (high << 32 | low) < bound
    return position


@loop
def swap(items: Array, partners: Array) -> None:
    for k in range(len(partners)):
        other = unsigned(partners[k])
        items[k], items[other] = items[other], items[k]
