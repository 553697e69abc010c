"""What one table sends to another."""

from typing import NamedTuple

from atenshim._core.tensor import Tensor

UNCHANGED, MODIFIED, ERASED = range(3)


class Rows(NamedTuple):
    """One key, row and status each: 0 unchanged, 1 modified, 2 erased. The row of an erased key is zeros."""

    keys: Tensor
    values: Tensor
    statuses: Tensor


class Snapshot(Rows):
    """Every row of a table. Importing it also erases the keys that it lacks."""

    __slots__ = ()
