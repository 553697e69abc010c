"""Telling quickly whether text is nothing but lines of plainly written numbers.

A regular expression would take several times as long as parsing them. Here a set of places in the text is one bit for
each byte, and a cursor in every line moves at once: adding a cursor to a run of ones carries it past the run.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from atenshim._kernels.arrays import Array

Column = Literal["natural", "integer", "real"]


def _step(cursors: Array) -> Array:
    moved = cursors << 1
    moved[1:] |= cursors[:-1] >> 63
    return moved


def _skip_one(cursors: Array, optional: Array) -> Array:
    skipping = cursors & optional
    return cursors ^ skipping | _step(skipping)


def _skip_run(cursors: Array, run: Array) -> Array:
    """A run that fills a whole word loses its cursor, and its line is then not plain."""
    total = cursors + run
    total[1:] += total[:-1] < run[:-1]
    return total & ~run  # type: ignore[no-any-return]


def count_plain_lines(text: bytes, columns: Sequence[Column]) -> int | None:
    """The number of lines, if each has just these columns, in forms such as `7`, `-7` and `-7.5e+03`."""
    codes, words = np.frombuffer(text, np.uint8), len(text) // 64 + 1

    def places(*matches: Array) -> Array:
        bits = np.zeros(8 * words, np.uint8)
        for match in matches:
            bits[: (len(text) + 7) // 8] |= np.packbits(match, bitorder="little")
        return bits.view("<u8")

    def places_of(characters: bytes) -> Array:
        return places(*(codes == character for character in characters if character in text))

    digits = places(codes - np.uint8(ord("0")) < 10)
    blanks, line_ends, minus = map(places_of, (b" \t", b"\n", b"-"))
    cursors = _step(line_ends)
    cursors[0] |= 1
    for position, column in enumerate(columns):
        cursors = _skip_run(cursors & blanks if position else cursors, blanks)
        if column != "natural":
            cursors = _skip_one(cursors, minus)
        cursors = _skip_run(cursors & digits, digits)
        if column == "real":
            cursors = _skip_run(_skip_one(cursors, places_of(b".")), digits)
            at_exponent = cursors & places_of(b"eE")
            in_exponent = _skip_one(_step(at_exponent), minus | places_of(b"+"))
            cursors = cursors ^ at_exponent | _skip_run(in_exponent & digits, digits)
    cursors = _skip_one(_skip_run(cursors, blanks), places_of(b"\r"))
    return int(np.bitwise_count(line_ends).sum()) if np.array_equal(cursors, line_ends) else None
