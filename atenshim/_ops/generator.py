"""The random stream: torch's MT19937, word for word."""

from __future__ import annotations

import numpy as np

from atenshim._core.registry import EXPORTED, export
from atenshim._kernels.arrays import Array


@export
class Generator:
    def __init__(self) -> None:
        self.manual_seed(67280421310721)

    def manual_seed(self, seed: int) -> Generator:
        self._seed = seed % 2**64
        self._stream: np.random.RandomState | None = None
        return self

    def words(self, count: int) -> Array:
        if self._stream is None:
            self._stream = np.random.RandomState(self._seed % 2**32)
        return self._stream.randint(0, 2**32, count, np.uint32)


default_generator = EXPORTED["default_generator"] = Generator()


@export
def manual_seed(seed: int) -> Generator:
    return default_generator.manual_seed(seed)
