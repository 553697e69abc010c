"""The backward pass. Nodes run from a heap, newest first, so each has all its gradients when its turn comes."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from typing import Any

from atenshim._core.accumulation import accumulate_grad
from atenshim._core.grad_mode import mode
from atenshim._core.graph import Backward, Edge, Gradients, Node, anomaly
from atenshim._core.tensor import Tensor


def run_backward(
    roots: Sequence[Tensor],
    grads: Sequence[Tensor],
    inputs: Sequence[Tensor] | None = None,
    *,
    retain_graph: bool = False,
    create_graph: bool = False,
    accumulate: bool = True,
) -> list[Tensor | None]:
    """Add the gradients of `inputs`, or of every leaf, to their `.grad`. Without `accumulate`, return them instead."""
    starts = [_edge_of(root, f"element {position} of tensors") for position, root in enumerate(roots)]
    ends = None if inputs is None else [_edge_of(input, "one of the differentiated Tensors") for input in inputs]
    was_recording, mode.recording = mode.recording, create_graph
    try:
        run = _Run(starts, ends, retain_graph)
        for edge, grad in zip(starts, grads, strict=True):
            if run.wants(edge):
                run.send(edge, grad, "backward")
        run.drain()
        if not accumulate:
            return [run.gradient_at(edge) for edge in ends or ()]
        for tensor, edge in dict(zip(inputs or (), ends or (), strict=True)).items():
            if not (tensor.is_leaf or tensor.retains_grad) and (total := run.gradient_at(edge)) is not None:
                accumulate_grad(tensor, [total])
        for leaf in list(run.leaves):
            accumulate_grad(leaf, [run.leaves.pop(leaf)])
        return []
    finally:
        mode.recording = was_recording


def _edge_of(tensor: Tensor, description: str) -> Edge:
    if (edge := tensor._edge()) is None:
        raise RuntimeError(f"{description} does not require grad, so there is nothing to differentiate")
    return edge


class _Run:
    def __init__(self, starts: Sequence[Edge], ends: Sequence[Edge] | None, retain_graph: bool) -> None:
        self.retain_graph = retain_graph
        self.heap: list[tuple[int, Node]] = []
        self.pending: dict[Node, list[Tensor | None]] = {}
        self.leaves: dict[Tensor, Tensor] = {}
        self.found: dict[tuple[Node, int], Tensor] = {}
        self.ends = {id(edge.target) for edge in ends or ()}
        self.useful = None if ends is None else _leading_to(self.ends, starts)

    def wants(self, edge: Edge | None) -> bool:
        return edge is not None and (self.useful is None or id(edge.target) in self.useful)

    def gradient_at(self, edge: Edge) -> Tensor | None:
        target = edge.target
        return self.found.get((target, edge.output)) if isinstance(target, Node) else self.leaves.get(target)

    def send(self, edge: Edge, grad: Tensor, sender: str) -> None:
        target, output, shape, dtype, is_strided = edge
        if grad._shape != shape or grad.dtype is not dtype:
            grad = _conformed(grad, edge, sender)
        if not isinstance(target, Node):
            total = self.leaves.get(target)
            self.leaves[target] = grad if total is None else total + grad
            return
        if grad._sparse is not None and is_strided and not target.takes_sparse:
            grad = grad.to_dense()
        if (slots := self.pending.get(target)) is None:
            slots = self.pending[target] = [None] * target.outputs
            heappush(self.heap, (-target.order, target))
        total = slots[output]
        slots[output] = grad if total is None else total + grad

    def drain(self) -> None:
        heap, pending, ends, useful, send = self.heap, self.pending, self.ends, self.useful, self.send
        while heap:
            node = heappop(heap)[1]
            grads, edges = pending.pop(node), node.edges
            if node.tensor_hooks or node.retained or (ends and id(node) in ends):
                self.observe(node, grads)
            wanted = [edge is not None for edge in edges] if useful is None else list(map(self.wants, edges))
            if True not in wanted:
                continue
            if (backward := node.backward) is None:
                raise RuntimeError(
                    f"{node.name()} cannot run a second time, since it freed its saved tensors in the first backward "
                    "pass. Pass retain_graph=True to that one."
                )
            is_watched = node.hooks or node.prehooks or anomaly.is_enabled
            results = _watched(node, backward, grads, wanted) if is_watched else backward(grads, wanted)
            if node.holds_tensors and not self.retain_graph:
                node.backward = None
            for position, grad in enumerate(results):
                if grad is not None and wanted[position]:
                    send(edges[position], grad, node._name)  # type: ignore[arg-type]
            backward, results, grad = None, (), None  # so that large tensors are freed before the next node runs
        for leaf, grad in self.leaves.items():
            if leaf._hooks:
                self.leaves[leaf] = _hooked(grad, leaf._hooks.values())

    def observe(self, node: Node, grads: list[Tensor | None]) -> None:
        for output, grad in enumerate(grads):
            if grad is None:
                continue
            grad = grads[output] = _hooked(grad, (node.tensor_hooks or {}).get(output, {}).values())
            if id(node) in self.ends:
                self.found[node, output] = grad
            if (reference := (node.retained or {}).get(output)) and (tensor := reference()) is not None:
                accumulate_grad(tensor, [grad])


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
        extra = len(shape) - len(edge.shape)
        if extra < 0 or any(size not in (1, got) for size, got in zip(edge.shape, shape[extra:], strict=True)):
            raise RuntimeError(
                f"{sender} gave a gradient of size {list(shape)} for an input of size {list(edge.shape)}"
            )
        is_leading = shape[extra:] == edge.shape and grad._sparse is None  # as for a bias
        grad = grad.sum(tuple(range(extra))) if is_leading else grad.sum_to_size(edge.shape)
    return grad if grad.dtype is edge.dtype else (grad if edge.dtype.is_complex else grad.real).to(edge.dtype)


def _hooked(grad: Tensor, hooks: Iterable[Callable[[Tensor], Tensor | None]]) -> Tensor:
    for hook in list(hooks):
        if (replacement := hook(grad)) is not None:
            if not isinstance(replacement, Tensor):
                raise TypeError(f"hook {hook!r} must return a Tensor or None, not {type(replacement).__name__}")
            if (replacement._shape, replacement.dtype) != (grad._shape, grad.dtype):
                raise RuntimeError(f"hook {hook!r} has changed the size or the dtype of the gradient")
            grad = replacement
    return grad


def _rehooked(grads: Gradients, hooks: dict[int, Any], *more: Gradients) -> Gradients:
    for hook in list(hooks.values()):
        if (replacement := hook(tuple(grads), *more)) is not None:
            if not isinstance(replacement, tuple | list) or len(replacement) != len(grads):
                raise RuntimeError(f"hook {hook!r} may give None, or {len(grads)} gradients in a tuple")
            grads = replacement
    return grads


def _watched(node: Node, backward: Backward, grads: Gradients, wanted: Sequence[bool]) -> Gradients:
    """`backward(grads, wanted)`, with the node's hooks and anomaly detection."""
    grads = _rehooked(grads, node.prehooks or {})
    try:
        results = backward(grads, wanted) if any(grad is not None for grad in grads) else [None] * len(wanted)
        for position, grad in enumerate(results if anomaly.is_enabled and anomaly.checks_nan else ()):
            if grad is not None and grad.isnan().any():
                raise RuntimeError(f"Function '{node.name()}' returned nan values in its {position}th output.")
    except Exception:
        if anomaly.is_enabled:
            trace = node.forward_trace or "unknown, as it ran before anomaly detection was enabled"
            warnings.warn(f"Error detected in {node.name()}. Traceback of its forward call:\n{trace}", stacklevel=2)
        raise
    if not node.hooks:
        return results
    conformed = [
        None if edge is None or grad is None else _conformed(grad, edge, node.name())
        for edge, grad in zip(node.edges, results, strict=True)
    ]
    return _rehooked(conformed, node.hooks, tuple(grads))
