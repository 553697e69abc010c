"""An array's numbers as text, laid out as torch lays them out."""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite
from typing import Any

import numpy as np

from atenshim._kernels.arrays import Array
from atenshim._kernels.rows import upcast_halves
from atenshim._python.print_options import options


class _Notation:
    """One way of writing all of some real numbers, and the width of their column."""

    def __init__(self, numbers: Array) -> None:
        self.write: Callable[[Any], str] = str
        if numbers.dtype.kind == "f":
            numbers = numbers[np.isfinite(numbers) & (numbers != 0)].astype(np.float64)  # only these set the width
            self.write = self._for_floats(np.abs(numbers))
        self.width = max(map(len, map(self.write, numbers.reshape(-1).tolist())), default=1)

    @staticmethod
    def _for_floats(magnitudes: Array) -> Callable[[Any], str]:
        scientific = options.sci_mode if magnitudes.size else False
        if scientific is None:
            least, most = float(magnitudes.min()), float(magnitudes.max())
            scientific = most / least > 1000 or most > 1e8 or least < 1e-4
        if scientific or (magnitudes % 1).any():
            return f"{{:.{options.precision}{'e' if scientific else 'f'}}}".format
        return lambda whole: f"{whole:#.0f}" if isfinite(whole) else str(whole)

    def __call__(self, number: Any) -> str:
        return self.write(number).rjust(self.width)


def _cell_writer(shown: Array) -> tuple[Callable[[Any], str], int]:
    """How to write one element, and its width."""
    if shown.dtype.kind != "c":
        return (notation := _Notation(shown)), notation.width
    real, imag = _Notation(shown.real), _Notation(shown.imag)

    def write(number: complex) -> str:
        second = imag.write(number.imag)
        return f"{real(number.real)}{'' if second.startswith('-') else '+'}{second}j"

    return write, real.width + imag.width + 1


def array_text(array: Array, indent: int) -> str:
    """Nested brackets whose first one stands at column `indent`."""
    if not array.size:
        return "[]"
    edge = options.edgeitems
    gaps = [array.size > options.threshold and size > 2 * edge for size in array.shape]
    kept = [
        np.r_[:edge, size - edge : size] if gap else np.arange(size)
        for size, gap in zip(array.shape, gaps, strict=True)
    ]
    shown = upcast_halves(array[np.ix_(*kept)] if any(gaps) else array)
    write, width = _cell_writer(shown)

    def nested(items: Any, dim: int) -> str:
        if dim == shown.ndim:
            return write(items)
        depth, margin = shown.ndim - dim, " " * (indent + dim + 1)
        parts = [nested(item, dim + 1) for item in items]
        if gaps[dim]:
            parts.insert(edge, " ..." if depth == 1 and edge else "...")
        if depth == 1:
            per_line = max(1, (options.linewidth - indent - dim) // (width + 2))
            parts = [", ".join(parts[start : start + per_line]) for start in range(0, len(parts), per_line)]
        separator = "," + "\n" * max(depth - 1, 1) + margin
        return f"[{separator.join(parts)}]"

    return nested(shown.tolist(), 0)
