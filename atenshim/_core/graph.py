"""The recorded graph. Edges point from results to their inputs only, so it has no cycles and frees by counting."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from atenshim.c10 import ScalarType

if TYPE_CHECKING:
    from atenshim._core.tensor import Tensor

Gradients: TypeAlias = "Sequence[Tensor | None]"
# From the outputs' gradients (None where unused), and which inputs want one, to the inputs' gradients.
Backward: TypeAlias = "Callable[[Gradients, Sequence[bool]], Gradients]"

_creation_order = itertools.count()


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

    def __init__(self, hooks: dict[int, Any], hook: object) -> None:
        self.id, self._hooks = next(self._ids), hooks
        hooks[self.id] = hook

    def remove(self) -> None:
        self._hooks.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.remove()


class Node:
    """One recorded op: what `Tensor.grad_fn` returns."""

    outputs = 1
    takes_sparse = False  # whether `backward` copes with a sparse gradient for a strided output
    holds_tensors = True  # whether running it without retain_graph spends it
    masks_gradient = False  # whether only the output's stored entries pass a gradient on
    tensor_hooks: dict[int, dict[int, Callable[[Tensor], Tensor | None]]] | None = None  # by output
    retained: dict[int, weakref.ref[Tensor]] | None = None

    def __init__(self, name: str, edges: Sequence[Edge | None], backward: Backward) -> None:
        self._name, self.edges = name, edges
        self.backward: Backward | None = backward
        self.order = next(_creation_order)

    def name(self) -> str:
        return self._name

    @property
    def next_functions(self) -> tuple[tuple[Node | AccumulateGrad | None, int], ...]:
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
        return "torch::autograd::AccumulateGrad"


def node_name(op_name: str) -> str:
    return op_name.title().replace("_", "") + "Backward0"


class Saved:
    """A tensor kept for backward. It holds an alias, since the tensor itself may come to point at the saving node."""

    __slots__ = ("alias", "writes")

    def __init__(self, tensor: Tensor) -> None:
        self.alias = tensor if tensor._requires_grad and tensor._node is None else tensor._alias(with_history=True)
        self.writes = tensor._version

    def unpack(self, node: Node | None = None, output: int = 0) -> Tensor:
        """An output is saved before it has its history, and is given `node` here."""
        if self.alias._version != self.writes:
            raise RuntimeError(
                "one of the variables needed for gradient computation has been modified by an inplace operation: "
                f"a {self.alias.dtype} tensor of size {list(self.alias.shape)} is at version {self.alias._version}; "
                f"expected version {self.writes} instead"
            )
        return self.alias if node is None else self.alias._alias()._set_history(node, output)
