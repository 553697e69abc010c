"""The backward pass. Nodes run from a heap, newest first, so each has all its gradients when its turn comes."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Sequence

from atenshim._core.grad_mode import mode
from atenshim._core.graph import Edge, Node
from atenshim._core.tensor import Tensor
from atenshim.c10 import MemoryFormat


def run_backward(
    roots: Sequence[Tensor],
    grads: Sequence[Tensor],
    inputs: Sequence[Tensor] | None = None,
    *,
    retain_graph: bool = False,
    create_graph: bool = False,
    accumulate: bool = True,
) -> list[Tensor | None]:
    """The gradients of `inputs`. With `accumulate` they are added to `.grad`, of every leaf if `inputs` is None."""
    starts = [_edge_of(root, f"element {position} of tensors") for position, root in enumerate(roots)]
    ends = None if inputs is None else [_edge_of(input, "one of the differentiated Tensors") for input in inputs]
    was_recording, mode.recording = mode.recording, create_graph
    try:
        run = _Run(starts, ends, retain_graph)
        for edge, grad in zip(starts, grads, strict=True):
            run.send(edge, grad, "backward")
        run.drain()
        found = [run.found.get((id(edge.target), edge.output)) for edge in ends or ()]
        if accumulate:
            reached = run.leaves if inputs is None else dict(zip(inputs, found, strict=True))
            for tensor, total in reached.items():
                if total is not None and not tensor.retains_grad:
                    _accumulate(tensor, total)
        return found
    finally:
        mode.recording = was_recording


def _edge_of(tensor: Tensor, description: str) -> Edge:
    if (edge := tensor._edge()) is None:
        raise RuntimeError(f"{description} does not require grad and does not have a grad_fn")
    return edge


class _Run:
    def __init__(self, starts: Sequence[Edge], ends: Sequence[Edge] | None, retain_graph: bool) -> None:
        self.retain_graph = retain_graph
        self.heap: list[tuple[int, Node]] = []
        self.pending: dict[Node, list[Tensor | None]] = {}
        self.leaves: dict[Tensor, Tensor] = {}
        self.found: dict[tuple[int, int], Tensor] = {}
        self.ends = {id(edge.target) for edge in ends or ()}
        self.useful = None if ends is None else _leading_to(self.ends, starts)

    def wants(self, edge: Edge | None) -> bool:
        return edge is not None and (self.useful is None or id(edge.target) in self.useful)

    def send(self, edge: Edge, grad: Tensor, sender: str) -> None:
        if grad._shape != edge.shape or grad.dtype is not edge.dtype:
            grad = _conformed(grad, edge, sender)
        target = edge.target
        if not isinstance(target, Node):
            self.leaves[target] = _sum(self.leaves.get(target), grad)
            return
        if grad._sparse is not None and edge.is_strided and not target.takes_sparse:
            grad = grad.to_dense()
        if (slots := self.pending.get(target)) is None:
            slots = self.pending[target] = [None] * target.outputs
            heapq.heappush(self.heap, (-target.order, target))
        slots[edge.output] = _sum(slots[edge.output], grad)

    def drain(self) -> None:
        while self.heap:
            node = heapq.heappop(self.heap)[1]
            grads = self.pending.pop(node)
            if node.tensor_hooks or node.retained or id(node) in self.ends:
                self.observe(node, grads)
            wanted = [self.wants(edge) for edge in node.edges]
            if any(wanted):
                self.run(node, grads, wanted)
        for leaf, grad in self.leaves.items():
            self.found[id(leaf), 0] = self.leaves[leaf] = _hooked(grad, (leaf._hooks or {}).values())

    def run(self, node: Node, grads: list[Tensor | None], wanted: list[bool]) -> None:
        if (backward := node.backward) is None:
            raise RuntimeError(
                f"Trying to backward through the graph a second time, but {node.name()} has freed its saved tensors. "
                "Specify retain_graph=True in the first call."
            )
        results = backward(grads, wanted)
        if node.holds_tensors and not self.retain_graph:
            node.backward = None
        for edge, want, grad in zip(node.edges, wanted, results, strict=True):
            if want and edge is not None and grad is not None:
                self.send(edge, grad, node._name)

    def observe(self, node: Node, grads: list[Tensor | None]) -> None:
        for output, grad in enumerate(grads):
            if grad is None:
                continue
            grad = grads[output] = _hooked(grad, (node.tensor_hooks or {}).get(output, {}).values())
            if id(node) in self.ends:
                self.found[id(node), output] = grad
            if (reference := (node.retained or {}).get(output)) and (tensor := reference()) is not None:
                _accumulate(tensor, grad)


def _leading_to(ends: set[int], starts: Sequence[Edge]) -> set[int]:
    """The ids of `ends` and of every node on a path to one."""
    nodes: set[Node] = set()
    unvisited = [edge.target for edge in starts]
    while unvisited:
        if isinstance(node := unvisited.pop(), Node) and node not in nodes:
            nodes.add(node)
            unvisited.extend(edge.target for edge in node.edges if edge is not None)
    useful = set(ends)
    for node in sorted(nodes, key=lambda node: node.order):
        if any(edge is not None and id(edge.target) in useful for edge in node.edges):
            useful.add(id(node))
    return useful


def _conformed(grad: Tensor, edge: Edge, sender: str) -> Tensor:
    """Undo the broadcasting and promotion that the input went through."""
    shape = grad._shape
    if shape != edge.shape:
        trailing = zip(reversed(edge.shape), reversed(shape), strict=False)
        if len(shape) < len(edge.shape) or any(size not in (1, got) for size, got in trailing):
            raise RuntimeError(
                f"Function {sender} returned an invalid gradient: got {list(shape)} "
                f"but expected shape compatible with {list(edge.shape)}"
            )
        grad = grad.sum_to_size(edge.shape)
    return (grad if edge.dtype.is_complex else grad.real).to(edge.dtype)


def _sum(total: Tensor | None, grad: Tensor) -> Tensor:
    return grad if total is None else total + grad


def _hooked(grad: Tensor, hooks: Iterable[Callable[[Tensor], Tensor | None]]) -> Tensor:
    for hook in list(hooks):
        if (replacement := hook(grad)) is not None:
            if (replacement._shape, replacement.dtype) != (grad._shape, grad.dtype):
                raise RuntimeError(f"hook {hook!r} has changed the size or the dtype of the gradient")
            grad = replacement
    return grad


def _accumulate(tensor: Tensor, grad: Tensor) -> None:
    previous = tensor._grad
    if previous is None:  # a copy, since the gradient may be shared or be a view
        tensor._grad = grad.clone(memory_format=MemoryFormat.Contiguous) if grad._sparse is None else grad.clone()
    elif mode.recording or (previous._sparse is not None and grad._sparse is None):
        tensor._grad = previous + grad
    else:
        previous.add_(grad)
    for hook in list((tensor._post_accumulate_hooks or {}).values()):
        hook(tensor)
