"""The default of the constructors' `check_invariants`."""

from __future__ import annotations

from contextlib import ContextDecorator
from typing import Self

from atenshim._ops.sparse.constructors import invariant_checks


class check_sparse_tensor_invariants(ContextDecorator):
    """While enabled, constructors also refuse unsorted and repeated compressed indices, in the calling thread.

    Indices out of range and bad pointers are refused whatever the setting.

    >>> with torch.sparse.check_sparse_tensor_invariants():
    ...     torch.sparse.check_sparse_tensor_invariants.is_enabled()
    True
    """

    def __init__(self, enable: bool = True) -> None:
        self.state = enable
        self._outer: list[bool] = []

    @staticmethod
    def is_enabled() -> bool:
        """Whether the stricter checks are on in this thread."""
        return invariant_checks.strict

    @staticmethod
    def enable() -> None:
        """Turn the stricter checks on in this thread."""
        invariant_checks.strict = True

    @staticmethod
    def disable() -> None:
        """Turn the stricter checks off in this thread."""
        invariant_checks.strict = False

    def __enter__(self) -> Self:
        self._outer.append(invariant_checks.strict)
        invariant_checks.strict = self.state
        return self

    def __exit__(self, *_exception: object) -> None:
        invariant_checks.strict = self._outer.pop()
