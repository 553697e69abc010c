"""The recorded graph. Edges point from results to their inputs only, so it has no cycles and frees by counting."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from atenshim._kernels.lazy import lazy
from atenshim.c10 import ScalarType

if TYPE_CHECKING:
    from atenshim._core.tensor import Tensor

Gradients: TypeAlias = "Sequence[Tensor | None]"
# From the outputs' gradients (None where unused), and which inputs want one, to the inputs' gradients.
Backward: TypeAlias = "Callable[[Gradients, Sequence[bool]], Gradients]"

_creation_order = itertools.count()


class _Anomaly:
    """Anomaly detection, which is one setting for all threads."""

    is_enabled = False
    checks_nan = True


anomaly = _Anomaly()


class Edge(NamedTuple):
    """Where an input's gradient goes. The engine first sums it to `shape` and casts it to `dtype`."""

    target: Node | Tensor  # a tensor is a leaf
    output: int
    shape: tuple[int, ...]
    dtype: ScalarType
    is_strided: bool


class RemovableHandle:
    """Takes a hook out of the dictionary that it was added to."""

    _ids = itertools.count()
    _extras: Sequence[dict[int, Any]] = ()

    def __init__(self, hooks_dict: dict[int, Any], hook: object = None, *, extra_dict: Any = ()) -> None:
        """A library gives no `hook`, and stores its own under `id`. `extra_dict` has further dictionaries to clear."""
        self.id, self._hooks = next(self._ids), hooks_dict
        self._extras = [extra_dict] if isinstance(extra_dict, dict) else list(extra_dict or ())
        if hook is not None:
            hooks_dict[self.id] = hook

    def remove(self) -> None:
        """Stop the hook from being called."""
        for hooks in (self._hooks, *self._extras):
            hooks.pop(self.id, None)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._hooks, self.id, tuple(self._extras)  # torch's form, so that each library loads the other's

    def __setstate__(self, state: Any) -> None:
        self._hooks, self.id, *extras = (state["_hooks"], state["id"]) if isinstance(state, dict) else state
        self._extras = extras[0] if extras else ()
        RemovableHandle._ids = itertools.count(max(next(self._ids), self.id + 1))  # a new hook must not take this id

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.remove()


class Node:
    """One recorded op: what `Tensor.grad_fn` returns."""

    outputs = 1
    takes_sparse = False  # whether `backward` copes with a sparse gradient for a strided output
    holds_tensors = True  # whether running it without retain_graph spends it
    tensor_hooks: dict[int, dict[int, Callable[[Tensor], Tensor | None]]] | None = None  # by output
    retained: dict[int, weakref.ref[Tensor]] | None = None
    prehooks: dict[int, Callable[[Gradients], Gradients | None]] | None = None
    hooks: dict[int, Callable[[Gradients, Gradients], Gradients | None]] | None = None
    forward_trace = ""  # where it was recorded, under anomaly detection

    def __init__(self, name: str, edges: Sequence[Edge | None], backward: Backward) -> None:
        self._name, self.edges = name, edges
        self.backward: Backward | None = backward
        self.order = next(_creation_order)
        if anomaly.is_enabled:
            import traceback

            self.forward_trace = "".join(traceback.format_stack())

    @lazy
    def masks_gradient(self) -> bool:
        """Whether a sparse output's gradient matters at its stored entries alone.

        That is so for a tensor assembled from values, and for one that came from such tensors and no other sparse ones.
        """
        targets = [edge.target for edge in self.edges if edge is not None and not edge.is_strided]
        return bool(targets) and all(isinstance(target, Node) and target.masks_gradient for target in targets)

    def name(self) -> str:
        """The node's name, such as `MulBackward0`."""
        return self._name

    def register_prehook(self, hook: Callable[[Any], Gradients | None]) -> RemovableHandle:
        """Call `hook(grad_outputs)` before this node runs. A tuple that it returns replaces them."""
        return RemovableHandle(self.__dict__.setdefault("prehooks", {}), hook)

    def register_hook(self, hook: Callable[[Any, Any], Gradients | None]) -> RemovableHandle:
        """Call `hook(grad_inputs, grad_outputs)` once this node has run. A tuple that it returns replaces the first."""
        return RemovableHandle(self.__dict__.setdefault("hooks", {}), hook)

    @property
    def next_functions(self) -> tuple[tuple[Node | AccumulateGrad | None, int], ...]:
        """For each input, the node that its gradient goes to next, and which of its outputs that is."""
        return tuple(
            (None, 0)
            if edge is None
            else (edge.target if isinstance(edge.target, Node) else AccumulateGrad(edge.target), edge.output)
            for edge in self.edges
        )

    def __repr__(self) -> str:
        return f"<{self._name} object at {id(self):#x}>"


class AccumulateGrad:
    """A leaf, as `next_functions` shows it."""

    next_functions = ()

    def __init__(self, variable: Tensor) -> None:
        self.variable = variable

    def name(self) -> str:
        """The node's name, such as `MulBackward0`."""
        return "torch::autograd::AccumulateGrad"

    def register_prehook(self, hook: Callable[[Any], Gradients | None]) -> RemovableHandle:
        """`hook((grad,))` is called after the leaf's own hooks. A tuple that it returns replaces the gradient."""
        return RemovableHandle(vars(self.variable).setdefault("_accumulation_prehooks", {}), hook)

    def register_hook(self, hook: Callable[[Any, Any], object]) -> RemovableHandle:
        """`hook((), (leaf.grad,))` is called once the gradient has been added."""

        def notify(leaf: Tensor) -> None:
            hook((), (leaf.grad,))

        return self.variable.register_post_accumulate_grad_hook(notify)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AccumulateGrad) and other.variable is self.variable

    def __hash__(self) -> int:
        return id(self.variable)


@cache
def node_name(op_name: str, overload: int = 0) -> str:
    return f"{op_name.title().replace('_', '')}Backward{overload}"


class _Packing(threading.local):
    """The innermost `saved_tensors_hooks` of this thread, and those around it."""

    def __init__(self) -> None:
        self.hooks: list[tuple[Callable[[Tensor], Any], Callable[[Any], Tensor]]] = []


packing = _Packing()


class _Packed:
    """A saved tensor whose data a user's hook has taken charge of."""

    def __init__(self, tensor: Tensor) -> None:
        pack, self.unpack = hooks = packing.hooks.pop()  # what the hook itself saves must not come back to it
        try:
            self.packed, self.edge = pack(tensor.detach()), tensor._edge()
        finally:
            packing.hooks.append(hooks)

    def tensor(self) -> Tensor:
        tensor = self.unpack(self.packed).detach()
        if self.edge is not None:
            node = Node("UnpackBackward0", [self.edge], lambda grads, _: grads)
            node.holds_tensors, node.takes_sparse = False, True
            tensor._set_history(node)
        return tensor


class Saved:
    """A tensor kept for backward. It holds an alias, since the tensor itself may come to point at the saving node."""

    __slots__ = ("counter", "kept", "values", "writes")

    def __init__(self, tensor: Tensor, as_it_is: bool = False) -> None:
        self.kept: Tensor | _Packed
        self.counter = tensor._counter or tensor._shared_version()
        self.writes, self.values = self.counter.writes, None
        if packing.hooks:
            self.kept = _Packed(tensor)
            return
        is_leaf = tensor._requires_grad and tensor._node is None
        self.kept = tensor if as_it_is or is_leaf else tensor._alias(True)
        if tensor._sparse is not None:  # a write may give it new values, and leave the old ones and their count alone
            self.values = tensor._sparse.values

    def unpack(self, node: Node | None = None, output: int = 0) -> Tensor:
        """An output is saved before it has its history, and is given `node` here."""
        tensor = self.kept.tensor() if isinstance(self.kept, _Packed) else self.kept
        is_replaced = (
            self.values is not None and tensor._sparse is not None and tensor._sparse.values is not self.values
        )
        if self.counter.writes != self.writes or is_replaced:
            raise RuntimeError(
                f"backward needs a {tensor.dtype} tensor of size {list(tensor.shape)} as it was at version "
                f"{self.writes}, but it was modified by an inplace operation and is at version {self.counter.writes}"
            )
        return tensor if node is None else tensor._alias()._set_history(node, output)
