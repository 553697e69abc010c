"""What a tensor holds besides a plain ndarray."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from atenshim._core.size import Size, trusted_size
from atenshim._kernels.arrays import Array
from atenshim._pattern.pattern import Pattern
from atenshim._pattern.validation import require_canonical, validated
from atenshim.c10 import Device, Layout, ScalarType
from atenshim.c10.device import CPU
from atenshim.c10.scalar_type import FROM_NUMPY

if TYPE_CHECKING:
    from atenshim._core.base import TensorBase
    from atenshim._core.sparse_views import Origin


class Version:
    """Counts the writes to some memory. Every tensor that aliases the memory shares it."""

    writes = 0
    twin_writes = 0
    escaped = False  # the memory can also be written where no count is kept, such as through NumPy
    has_twin = False  # tensors with another counter lie on the same memory
    pattern: Pattern | None = None  # last read from this memory: a loop that builds on one index tensor sorts it once
    loans: Sequence[Callable[[Array], None]] = ()  # each raises if a borrower, such as SciPy, has moved given values

    @property
    def all_writes(self) -> int:
        """With the writes through `.data`, which autograd must not see and views must."""
        return self.writes + self.twin_writes

    def mark_escaped(self) -> None:
        self.escaped = True

    def twin(self) -> Version:
        """A second count for the same memory. Neither sees the other's writes."""
        twin = _Twin(self)
        twin.pair_with(self)
        twin.loans = self.loans
        return twin

    def pair_with(self, other: Version) -> None:
        """Note that both counters now cover one memory."""
        self.escaped = other.escaped = self.has_twin = other.has_twin = True

    def add_loan(self, check: Callable[[Array], None]) -> None:
        self.escaped = True
        self.__dict__.setdefault("loans", []).append(check)

    def end_loan(self, check: Callable[[Array], None]) -> None:
        self.__dict__["loans"].remove(check)

    def check_loans(self, values: Array) -> None:
        for check in tuple(self.loans):  # a loan may end at any moment
            check(values)


class _Twin(Version):
    def __init__(self, original: Version) -> None:
        self.original: Version = getattr(original, "original", original)
        self._own_writes = 0

    @property
    def writes(self) -> int:
        return self._own_writes

    @writes.setter
    def writes(self, count: int) -> None:
        self._own_writes = count
        self.original.twin_writes += 1

    @property
    def all_writes(self) -> int:
        return self.original.all_writes


class IndexMemory(NamedTuple):
    """An index array that the user can reach."""

    array: Array
    version: Version


class SparseStorage:
    """A Pattern and its values, in the shape that torch gives them.

    Kernels read only the Pattern's private indices. The public ones exist once the user has given or asked for
    them, and `pattern` then follows any write to them.

    A tensor shares its storage with its `detach()` and `.data`, so a write that changes the pattern reaches them all.
    """

    device = CPU
    origin: Origin | None = None  # of a view
    replacements = 0  # times that it has been given other entries
    partings = 0  # those of them at which its tensor left its aliases behind, as torch's COO tensors do
    writes_beyond_torch = 0  # writes that torch refuses, which every view shows
    COUNTS = ("replacements", "partings", "writes_beyond_torch")
    _public: tuple[IndexMemory, ...] | None = None
    _stamps: list[int] | None = None
    _claimed = False  # deferred checks must find the indices coalesced

    def __init__(self, pattern: Pattern, values: Array) -> None:
        self._pattern: Pattern | None = pattern
        self.values, self.layout, self.block = values, pattern.layout, pattern.block
        self.indexed_dim = len(pattern.shape)
        self.shape: Size = trusted_size(pattern.shape + values.shape[len(pattern.value_shape) :])

    @classmethod
    def unchecked(
        cls, layout: Layout, shape: Size, indices: Sequence[IndexMemory], values: Array, coalesced: bool = False
    ) -> SparseStorage:
        """Storage whose indices have the right shapes, and whose contents are checked on first use."""
        storage = cls.__new__(cls)
        storage._pattern, storage._public, storage._claimed = None, tuple(indices), coalesced
        storage.values, storage.layout, storage.shape = values, layout, shape
        rank = indices[0].array.ndim
        storage.indexed_dim = len(indices[0].array) if layout is Layout.Sparse else rank + 1
        storage.block = values.shape[rank : rank + 2] if layout.is_blocked else ()
        return storage

    def current(self) -> SparseStorage:
        """The plain storage that holds the entries now."""
        return self

    def reachable_values(self) -> Array:
        """The values, for a user who may write to them."""
        return self.values

    def replace(self, other: SparseStorage) -> None:
        """Hold the entries of `other`, a plain storage, from now on."""
        self.__dict__ = vars(other) | {name: getattr(self, name) for name in self.COUNTS}
        self.__class__ = SparseStorage
        self.replacements += 1

    def relabel(self, pattern: Pattern) -> None:
        """Take an equal pattern, which differs in its coalesced flag."""
        self.current()._pattern = pattern

    def successor(self, other: SparseStorage) -> SparseStorage:
        """Storage with the entries of `other`, for a tensor that leaves this one to its aliases."""
        storage = SparseStorage(other.pattern, other.values)
        storage.replacements, storage.partings = self.replacements + 1, self.partings + 1
        storage.writes_beyond_torch = self.writes_beyond_torch
        return storage

    def sharing_indices(self, pattern: Pattern, values: Array) -> SparseStorage:
        """Storage for an equal pattern that aliases these public indices."""
        storage = SparseStorage(pattern, values)
        if self._public is not None:
            storage._public, storage._stamps = self._public, self._stamps
        return storage

    @property
    def dtype(self) -> ScalarType:
        return FROM_NUMPY[self.values.dtype]

    @property
    def nnz(self) -> int:
        return int(self.values.shape[0 if self.layout is Layout.Sparse else self.indexed_dim - 2])

    @property
    def pattern(self) -> Pattern:
        pattern, public = self._pattern, self._public
        if public is None:
            assert pattern is not None
            return pattern
        stamps = [memory.version.writes for memory in public]
        if pattern is not None and stamps == self._stamps and not (public[0][1].escaped or public[-1][1].escaped):
            return pattern
        arrays = [memory.array for memory in public]
        if pattern is None or not pattern.has_indices(arrays):
            pattern = self._pattern = self._revalidated(arrays, public[-1].version)
        self._stamps = stamps
        return pattern

    def _revalidated(self, arrays: Sequence[Array], version: Version) -> Pattern:
        shape, pattern = tuple(self.shape)[: self.indexed_dim], version.pattern
        kind = (self.layout, shape, self.block, self.nnz, FROM_NUMPY[arrays[0].dtype])
        if (
            pattern is None
            or (pattern.layout, pattern.shape, pattern.block, pattern.nnz, pattern.index_dtype) != kind
            or not pattern.has_indices(arrays)
        ):
            pattern = version.pattern = validated(self.layout, shape, arrays, self.block)
        if self.layout is not Layout.Sparse:
            return pattern
        if self._pattern is None and self._claimed:
            require_canonical(pattern)
        was_coalesced = self._claimed if self._pattern is None else self._pattern.coalesced
        return pattern.as_coo(coalesced=pattern.count < 2 or (was_coalesced and pattern.is_canonical))

    def relocate(self, moved: Callable[[Array], Array | Placeholder]) -> None:
        """Follow the memory that the user can reach to where it has `moved`, unless it no longer fits there."""

        def followed(array: Array) -> Array:
            return array if isinstance(new := moved(array), Placeholder) else new

        self.values = followed(self.values)
        if self._public is not None:
            self._public = tuple(memory._replace(array=followed(memory.array)) for memory in self._public)

    def public_indices(self) -> tuple[IndexMemory, ...]:
        if self._public is None:
            public = tuple(IndexMemory(array, Version()) for array in self.pattern.index_arrays())
            self._stamps, public[-1].version.pattern = [0] * len(public), self._pattern
            self.__dict__.setdefault("_public", public)  # atomic, so that racing threads get the same arrays
        assert self._public is not None
        return self._public


class Placeholder(ABC):
    """Describes a tensor whose data is not in memory."""

    shape: Size
    dtype: ScalarType
    layout: Layout
    device: Device
    knows_strides = True  # or they are those of the array that `bring_back` gives
    strides: tuple[int, ...] | None = None  # None is contiguous
    offset = 0

    @abstractmethod
    def bring_back(self, tensor: TensorBase) -> None:
        """Give `tensor` its array, by `tensor._hold(array)`, or raise."""

    def read(self, tensor: TensorBase) -> Array:
        """The array of a tensor that holds this."""
        self.bring_back(tensor)
        return tensor._array
