"""torch's random stream, word for word: MT19937, and the way each basic distribution consumes it."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.lazy import lazy
from atenshim._kernels.maps import run_blocks
from atenshim._kernels.stand_ins import loops_for

KEY_WORDS = 624
_BLOCK = 16  # normals are made this many at a time
_MANTISSA = (1 << 53) - 1


class Stream:
    """Each method returns `count` draws as a new 1-D array. Hold `lock` while drawing."""

    def __init__(self, seed: int) -> None:
        self.lock = threading.RLock()
        self.restart(seed)

    def restart(self, seed: int) -> None:
        self.seed, self._is_seeded = seed, False
        self.spare_normal: float | None = None

    @lazy
    def _engine(self) -> tuple[np.random.MT19937, np.random.Generator]:
        bits = np.random.MT19937(0)
        return bits, np.random.Generator(bits)

    def _seeded(self) -> tuple[np.random.MT19937, np.random.Generator]:
        if not self._is_seeded:  # put off until now, so that importing atenshim need not import numpy.random
            np.random.RandomState(self._engine[0]).seed(self.seed % 2**32)
            self._is_seeded = True
        return self._engine

    def tell(self) -> tuple[Array, int]:
        """A copy of MT19937's key, and how many of its words have been used."""
        state = self._seeded()[0].state["state"]
        return state["key"], state["pos"]

    def seek(self, key: Array, position: int) -> None:
        state: Any = {"bit_generator": "MT19937", "state": {"key": key.tolist(), "pos": position}}
        self._engine[0].state, self._is_seeded = state, True

    def _run_loop(self, loop: Callable[..., int], *args: Any) -> None:
        key, position = self.tell()
        self.seek(key, loop(key, position, *args))

    def words(self, count: int) -> Array:
        if not (loops := loops_for("stream.words", count)):
            return self._seeded()[0].random_raw(count).astype(np.uint32)
        self._run_loop(loops.words, out := np.empty(count, np.uint32))
        return out

    def long_words(self, count: int) -> Array:
        """Two words each, the high one first."""
        return self._seeded()[1].integers(0, 2**64, count, np.uint64)

    def uniform(self, count: int, dtype: np.dtype[Any]) -> Array:
        """In [0, 1), as float32 or float64."""
        if dtype == np.float32:
            digits, bits = 24, self.words(count).view(np.int32)
        else:
            digits, bits = 53, self.long_words(count).view(np.int64)
        bits &= (1 << digits) - 1
        return np.multiply(bits, 2.0**-digits, dtype=dtype, casting="unsafe")

    def doubles(self, count: int) -> Array:
        return self.uniform(count, np.dtype(np.float64))

    def below(self, count: int, probability: float) -> Array:
        """`doubles(count) < probability`, compared as integers."""
        bound = math.ceil(probability * 2**53)
        if not (loops := loops_for("stream.below", count)):
            bits = self.long_words(count)
            bits &= _MANTISSA
            return bits < bound
        self._run_loop(loops.below, bound, out := np.empty(count, np.bool_))
        return out

    def integers(self, count: int, low: int, span: int) -> Array:
        """int64 in [low, low + span), wrapping around."""
        drawn = self.words(count) if span < 2**28 else self.long_words(count)
        if span == 2**64:
            return drawn.view(np.int64)
        drawn -= drawn // span * span  # NumPy vectorises division by a scalar, but not the remainder
        return np.add(drawn, np.uint64(low % 2**64), dtype=np.uint64).view(np.int64)

    def permutation(self, count: int) -> Array:
        items = np.arange(count, dtype=np.int64)
        if count < 2**32 // 20:
            partners = items[:-1] + self.words(max(count - 1, 0)) % np.arange(count, 1, -1, dtype=np.uint32)
        else:  # the remainder of one word would be visibly biased
            partners = (self.long_words(count) % np.arange(1, count + 1, dtype=np.uint64)).view(np.int64)
        if loops := loops_for("stream.swap", count):
            loops.swap(items, partners)
            return items
        order = items.tolist()
        for position, other in enumerate(partners.tolist()):
            order[position], order[other] = order[other], order[position]
        return np.array(order, np.int64)

    def normal_in_pairs(self, count: int) -> Array:
        """Standard normals as float64, by Box-Muller. An unused half of a pair is kept for the next call."""
        spare = [] if self.spare_normal is None else [self.spare_normal]
        angle, radius = self.doubles((count - len(spare) + 1) // 2 * 2).reshape(-1, 2).T
        angle, radius = 2 * np.pi * angle, np.sqrt(-2 * np.log1p(-radius))
        drawn = np.concatenate([spare, np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]).ravel()])
        self.spare_normal = float(drawn[count]) if len(drawn) > count else None
        return drawn[:count]

    def normal(self, count: int, dtype: np.dtype[Any]) -> Array:
        """Standard normals for contiguous memory of `dtype`, in float32 or float64."""
        if count < _BLOCK:
            return self.normal_in_pairs(count)
        whole, is_half = count - count % _BLOCK, dtype.itemsize == 2
        out = self.uniform(whole if is_half else count, np.dtype(np.float32) if is_half else dtype)
        blocks = out[:whole].reshape(-1, _BLOCK)
        run_blocks(lambda rows: _box_muller(blocks[rows]), *blocks.shape)
        if whole < count:  # a ragged end is overwritten by one more block
            out = np.resize(out, count) if is_half else out
            _box_muller(last := self.uniform(_BLOCK, out.dtype))
            out[-_BLOCK:] = last
        return out

    def _double(self) -> float:
        word = self._seeded()[0].random_raw
        return ((word() << 32 | word()) & _MANTISSA) / 2**53

    def gamma(self, shape: float) -> float:
        """One draw of rate 1, by the rejection method of Marsaglia and Tsang (2000), with their names."""
        if not 0 < shape < math.inf:
            return shape
        if shape < 1:
            return math.pow(1 - self._double(), 1 / shape) * self.gamma(shape + 1)
        d = shape - 1 / 3
        while True:
            x = float(self.normal_in_pairs(1)[0])
            if (v := (1 + x / math.sqrt(9 * d)) ** 3) > 0:
                u = 1 - self._double()
                if u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v)):
                    return d * v

    def poisson(self, rate: float) -> int:
        """One count. How many words it takes depends on their values, so this cannot be vectorised."""
        if rate < 10:
            count, product, floor = 0, 1.0, math.exp(-rate)
            while rate and (product := product * self._double()) > floor:
                count += 1
            return count
        b = 0.931 + 2.53 * math.sqrt(rate)  # transformed rejection, with the names and constants of Hormann (1993)
        a, inverse_alpha, squeeze = 0.02483 * b - 0.059, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)
        while True:
            u, v = self._double() - 0.5, self._double()
            margin = 0.5 - abs(u)
            count = math.floor((2 * a / margin + b) * u + rate + 0.43)
            if margin >= 0.07 and v <= squeeze:
                return count
            if count >= 0 and (margin >= 0.013 or v <= margin):
                log_mass = count * math.log(rate) - rate - math.lgamma(count + 1)
                if math.log(v * inverse_alpha / (a / margin**2 + b)) <= log_mass:
                    return count


def _box_muller(uniforms: Array) -> None:
    """In place. The first half of each block gives the radii, and the second the angles."""
    first, second = uniforms.reshape(-1, 2, _BLOCK // 2).transpose(1, 0, 2)
    radius, angle = np.sqrt(-2 * np.log(1 - first)), second * (2 * np.pi)
    first[...], second[...] = radius * np.cos(angle), radius * np.sin(angle)


def multiply_add(x: Array, scale: float, shift: float) -> Array:
    """x * scale + shift in the dtype of x, rounded once as by torch's fused multiply-add."""
    if scale == 1 and shift == 0:
        return x
    if x.dtype == np.float32:
        return (x * np.float64(np.float32(scale)) + np.float32(shift)).astype(np.float32)
    # Recover what the product and the sum each lost to rounding (Dekker, Knuth).
    (x_high, x_low), (scale_high, scale_low) = _halves(x), _halves(np.array([scale], np.float64))
    product = x * scale
    total = product + shift
    added = total - product
    lost = x_high * scale_high - product + x_high * scale_low + x_low * scale_high + x_low * scale_low
    lost += (product - (total - added)) + (shift - added)
    return np.where(np.isfinite(lost), total + lost, total)


def _halves(x: Array) -> tuple[Array, Array]:
    high = (x.view(np.int64) & -(1 << 27)).view(np.float64)
    return high, x - high
