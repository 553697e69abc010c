"""Views of sparse tensors. Each holds the entries that it last read from its root, and rereads when that changes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from atenshim._core.grad_mode import call_recording, mode
from atenshim._core.storage import IndexMemory, SparseStorage
from atenshim._core.tensor import Tensor
from atenshim._core.views import Steps, View, replay, unrolled
from atenshim._kernels.arrays import Array
from atenshim._pattern.pattern import Compressed, Pattern
from atenshim.c10 import Layout


class ViewOp(NamedTuple):
    """What a view op does to a sparse tensor. Each function also takes the op's other arguments."""

    read: Callable[..., Tensor]
    put: Callable[..., Tensor]  # from the whole and a new part, the whole with that part replaced
    merged: Callable[[Step, Step], tuple[Any, ...] | None] | None  # the arguments of one call in place of two


@dataclass(slots=True)
class Step:
    """One call of a view op, on a tensor of `shape`."""

    op: ViewOp
    shape: tuple[int, ...]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __call__(self, whole: Tensor) -> Tensor:
        return self.op.read(whole, *self.args, **self.kwargs)


def _extended(steps: Steps, step: Step) -> Steps:
    """Merging steps keeps a write at the end of a long chain of slices as cheap as any other."""
    earlier, last = steps[0], cast(Step, steps[1])
    if last.op is step.op and step.op.merged is not None and (args := step.op.merged(last, step)) is not None:
        return earlier, Step(step.op, last.shape, args, {}), ()
    return steps, step, ()


def with_part(steps: Steps, whole: Tensor, part: Tensor) -> Tensor:
    """`whole`, with `part` in the place that the steps lead to."""
    path: list[Any] = [step for step, _ in unrolled(steps)]
    wholes = [whole]
    for step in path[:-1]:
        wholes.append(step(wholes[-1]))
    for step, outer in zip(reversed(path), reversed(wholes), strict=True):
        part = step.op.put(outer, part, *step.args, **step.kwargs)
    return part._in_layout_of(whole)


class _State(NamedTuple):
    """Counts of what has happened to a root. See SparseStorage."""

    writes_beyond_torch: int
    partings: int
    replacements: int
    index_writes: int
    value_writes: int


class Origin(NamedTuple):
    """Where a view's entries come from."""

    root: Tensor  # the anchor of the tensor that was viewed
    steps: Steps
    torch_runs: bool  # torch has this view, so the writes that torch also has must end as they do there
    is_copy: bool  # what torch has is a copy, such as a row or the transpose of a COO tensor

    @property
    def storage(self) -> SparseStorage:
        assert self.root._sparse is not None
        return self.root._sparse

    def state(self) -> _State:
        storage = self.storage
        public = storage.current()._public
        index_writes = sum([memory.version.all_writes for memory in public]) if public else 0
        value_writes = self.root._shared_version().all_writes
        return _State(storage.writes_beyond_torch, storage.partings, storage.replacements, index_writes, value_writes)

    def shows_change(self, before: _State, after: _State) -> bool:
        if not self.torch_runs or after.writes_beyond_torch != before.writes_beyond_torch:
            return True
        return not self.is_copy and after.partings == before.partings


def _of_current(name: str) -> Any:
    return property(lambda view: getattr(view.current(), name))


class SparseView(SparseStorage):
    """The storage of a view, which stands for whichever plain one is current."""

    origin: Origin
    values, pattern, layout, block, indexed_dim = map(
        _of_current, ("values", "pattern", "layout", "block", "indexed_dim")
    )

    def __init__(self, held: SparseStorage, origin: Origin) -> None:
        self.shape, self.origin, self._held, self._seen = held.shape, origin, held, origin.state()

    def current(self) -> SparseStorage:
        origin, seen = self.origin, self._seen
        if (state := origin.state()) != seen and origin.shows_change(seen, state):
            if state[:-1] != seen[:-1] or not self._lies_in_root():
                fresh = call_recording(False, replay, origin.steps, origin.root)
                self._held = (fresh._sparse or fresh.to_sparse()._sparse).current()  # type: ignore[union-attr]
                self.replacements += 1
            self._seen = state
        return self._held

    def _lies_in_root(self) -> bool:
        return np.may_share_memory(self._held.values, self.origin.storage.values)

    @property
    def shares_values(self) -> bool:
        """Whether a write to the values is a write to the root's."""
        self.current()
        return self._lies_in_root()

    @property
    def has_parted(self) -> bool:
        """Whether the root has had a write that this view, as in torch, does not show."""
        self.current()
        return self._seen != self.origin.state()

    def leave_root(self) -> None:
        self.replace(self.current())

    def reachable_values(self) -> Array:
        values = self.current().values
        if values.size and not (self.origin.is_copy or self.shares_values or self.has_parted):
            values = values.view()
            values.flags.writeable = False  # these were gathered, so a write to them could not reach the root
        return values

    def relocate(self, moved: Callable[[Array], Any]) -> None:
        self._held.relocate(moved)

    def sharing_indices(self, pattern: Pattern, values: Array) -> SparseStorage:
        return self.current().sharing_indices(pattern, values)

    def public_indices(self) -> tuple[IndexMemory, ...]:
        held, root = self.current(), self.origin.storage
        mine, theirs = held.pattern, root.pattern
        is_transpose = (
            isinstance(mine, Compressed) and isinstance(theirs, Compressed) and mine.pointers is theirs.pointers
        )
        return (root if is_transpose and mine.shape[:-2] == theirs.shape[:-2] else held).public_indices()


class SparseLink(View):
    """What a sparse view remembers of its base, for autograd. `path` leads there even if autograd does not follow."""

    __slots__ = ("_base_node", "anchor", "path", "storage")

    def __init__(self, base: Tensor, path: Steps, is_followed: bool, storage: SparseView) -> None:
        super().__init__(base, path if is_followed else None)
        self.anchor, self.path, self.storage = base._anchored(), path, storage

    @property
    def base_node(self) -> Any:
        _ = self.base.requires_grad  # the base may be a view itself, and must catch up first
        return self._base_node

    @base_node.setter
    def base_node(self, node: Any) -> None:
        self._base_node = node

    @property
    def reaches_base(self) -> bool:
        """False once the view has become a copy, or the base has taken other data, as by `.data = ` or `t_`."""
        return self.storage.origin is not None and self.base._anchor is self.anchor

    def replayed(self) -> Tensor | None:
        if self.steps is None or not self.reaches_base or self.storage.has_parted:
            return None
        return call_recording(True, replay, self.steps, self.base)


def as_view(result: Tensor, input: Tensor, step: Step, torch_runs: bool) -> Tensor:
    """Make `result`, which `step` has just read from the sparse `input`, a view of it."""
    source, held = input._sparse, result._sparse
    assert source is not None and held is not None
    is_copy = torch_runs and source.layout is Layout.Sparse and result._counter is not input._shared_version()
    outer = source.origin
    # A view that torch has can part from its root. A view of it that torch lacks must then stay with it.
    is_chained = (
        isinstance(source, SparseView)
        and not source.has_parted
        and (torch_runs or not source.origin.torch_runs or source.layout is not Layout.Sparse)
    )
    if outer is not None and is_chained:
        torch_runs = torch_runs and outer.torch_runs
        origin = Origin(outer.root, _extended(outer.steps, step), torch_runs, torch_runs and (is_copy or outer.is_copy))
    else:
        origin = Origin(input._anchored(), (None, step, ()), torch_runs, is_copy)
    if not origin.is_copy:
        result._share_version(input._shared_version())
    result._hold(storage := SparseView(held.current(), origin))
    link, is_leaf = input._view, input._requires_grad and input._node is None  # a leaf is its own base
    if is_chained and isinstance(link, SparseLink) and link.reaches_base and not is_leaf:
        is_followed = mode.recording and link.is_followed
        return result._set_view(SparseLink(link.base, _extended(link.path, step), is_followed, storage))
    return result._set_view(SparseLink(input, (None, step, ()), mode.recording, storage))
