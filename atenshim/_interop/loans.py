"""Values shared with SciPy, which may move them in place, as `eliminate_zeros` does.

It then rewrites its own indices too. So whenever a tensor on those values is used, they are compared with ours.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence

import numpy as np

from atenshim._core.storage import Version
from atenshim._kernels.arrays import Array


class Loan:
    def __init__(self, version: Version, values: Array, ours: Sequence[Array], theirs: Sequence[Array]) -> None:
        self.values, self.ours, self.theirs = values, ours, theirs
        self.version, self.borrowed = weakref.ref(version), set(range(len(theirs)))
        version.add_loan(self)

    def __call__(self, values: Array) -> None:
        if np.may_share_memory(values, self.values) and not self._is_intact():
            raise RuntimeError(
                "this tensor shares its values with a SciPy array whose structure has since been changed in place, "
                "as by eliminate_zeros(). Convert that array again, or pass copy=True to from_scipy or to_scipy."
            )

    def _is_intact(self) -> bool:
        return all(map(np.array_equal, self.ours, self.theirs))

    def handles(self) -> list[Array]:
        """Arrays on the borrower's indices. Once it has dropped them all unchanged, the checks end."""
        # Through a memoryview, so that SciPy's slices of a handle keep the handle alive and not just its memory.
        handles = [np.frombuffer(indices.data, indices.dtype) for indices in self.theirs]
        for position, handle in enumerate(handles):
            weakref.finalize(handle, self._give_back, position)
        return handles

    def _give_back(self, position: int) -> None:
        self.borrowed.remove(position)
        if not self.borrowed and (version := self.version()) is not None and self._is_intact():
            version.end_loan(self)
