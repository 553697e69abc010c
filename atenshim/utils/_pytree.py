"""Nested containers as trees: take one apart into its leaves, map over them, and put it together again."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

PyTree: TypeAlias = Any
IsLeaf: TypeAlias = Callable[[Any], bool] | None
Selector: TypeAlias = "type | tuple[type, ...] | Callable[[Any], bool]"


class NodeDef(NamedTuple):
    type: Any
    flatten_fn: Callable[[Any], tuple[list[Any], Any]]  # the children, and what else it takes to rebuild the node
    unflatten_fn: Callable[[Iterable[Any], Any], Any]
    flatten_with_keys_fn: Callable[..., Any] | None
    serialized_type_name: str | None


SUPPORTED_NODES: dict[Any, NodeDef] = {}


def register_pytree_node(
    cls: Any,
    flatten_fn: Callable[[Any], tuple[list[Any], Any]],
    unflatten_fn: Callable[[Iterable[Any], Any], Any],
    *,
    serialized_type_name: str | None = None,
    flatten_with_keys_fn: Callable[..., Any] | None = None,
) -> None:
    """Treat instances of exactly `cls` as containers."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls} is a pytree node already")
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn, flatten_with_keys_fn, serialized_type_name)


_register_pytree_node = register_pytree_node


def _register_mapping(cls: Any) -> None:
    register_pytree_node(
        cls, lambda node: (list(node.values()), list(node)), lambda values, keys: cls(zip(keys, values, strict=True))
    )


register_pytree_node(tuple, lambda node: (list(node), None), lambda items, _: tuple(items))
register_pytree_node(list, lambda node: (node, None), lambda items, _: list(items))
register_pytree_node(deque, lambda node: (list(node), node.maxlen), deque)
register_pytree_node(NamedTuple, lambda node: (list(node), type(node)), lambda items, cls: cls._make(items))
_register_mapping(dict)
_register_mapping(OrderedDict)
register_pytree_node(
    defaultdict,
    lambda node: (list(node.values()), [node.default_factory, list(node)]),
    lambda values, context: defaultdict(context[0], zip(context[1], values, strict=True)),
)


def _definition(tree: PyTree, is_leaf: IsLeaf) -> NodeDef | None:
    if is_leaf is not None and is_leaf(tree):
        return None
    is_named = type(tree) not in SUPPORTED_NODES and isinstance(tree, tuple) and hasattr(tree, "_fields")
    return SUPPORTED_NODES.get(NamedTuple if is_named else type(tree))


@dataclass
class TreeSpec:
    """A tree's structure without its leaves. A leaf's `type` is None."""

    type: Any = None
    context: Any = None
    children_specs: list[TreeSpec] = field(default_factory=list)

    @property
    def num_leaves(self) -> int:
        """How many leaves the tree has."""
        return 1 if self.is_leaf() else sum(child.num_leaves for child in self.children_specs)

    @property
    def num_children(self) -> int:
        """How many children the root has."""
        return len(self.children_specs)

    def is_leaf(self) -> bool:
        """Whether the whole tree is a single leaf."""
        return self.type is None

    def children(self) -> list[TreeSpec]:
        """The specs of the root's children."""
        return list(self.children_specs)

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        """A tree of this structure that holds `leaves`."""
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"this tree has {self.num_leaves} leaves, but {len(leaves)} were given")
        return self._built_from(iter(leaves))

    def _built_from(self, leaves: Iterator[Any]) -> PyTree:
        if self.is_leaf():
            return next(leaves)
        children = [child._built_from(leaves) for child in self.children_specs]
        return SUPPORTED_NODES[self.type].unflatten_fn(children, self.context)

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """The parts of `tree` that stand where this structure has its leaves."""
        if self.is_leaf():
            return [tree]
        definition = _definition(tree, None)
        if definition is not None and definition.type is self.type:
            is_reordered = self.type in (dict, OrderedDict) and tree.keys() == set(self.context)
            children, context = definition.flatten_fn(
                {key: tree[key] for key in self.context} if is_reordered else tree
            )
            if context == self.context and len(children) == self.num_children:
                pairs = zip(self.children_specs, children, strict=True)
                return [part for spec, child in pairs for part in spec.flatten_up_to(child)]
        raise ValueError(f"a {type(tree).__name__} does not have the structure {self}")


LeafSpec = TreeSpec


def tree_flatten(tree: PyTree, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """The leaves, from left to right, and the structure around them."""
    leaves: list[Any] = []

    def walk(node: PyTree) -> TreeSpec:
        if (definition := _definition(node, is_leaf)) is None:
            leaves.append(node)
            return TreeSpec()
        children, context = definition.flatten_fn(node)
        return TreeSpec(definition.type, context, [walk(child) for child in children])

    return leaves, walk(tree)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """The inverse of `tree_flatten`."""
    return treespec.unflatten(leaves)


def tree_iter(tree: PyTree, is_leaf: IsLeaf = None) -> Iterator[Any]:
    """The leaves, one at a time."""
    if (definition := _definition(tree, is_leaf)) is None:
        yield tree
    else:
        for child in definition.flatten_fn(tree)[0]:
            yield from tree_iter(child, is_leaf)


def tree_leaves(tree: PyTree, is_leaf: IsLeaf = None) -> list[Any]:
    """The leaves, from left to right."""
    return list(tree_iter(tree, is_leaf))


def arg_tree_leaves(*args: PyTree, **kwargs: PyTree) -> list[Any]:
    """The leaves of a call's arguments."""
    return tree_leaves((args, kwargs))


def tree_structure(tree: PyTree, is_leaf: IsLeaf = None) -> TreeSpec:
    """The structure without the leaves."""
    return tree_flatten(tree, is_leaf)[1]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """A tree like the first, of `func` on each leaf and on the matching part of each further tree."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec._built_from(iter(list(map(func, leaves, *map(spec.flatten_up_to, rests)))))


def tree_map_(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """`tree_map` for its effects. It returns `tree`."""
    tree_map(func, tree, *rests, is_leaf=is_leaf)
    return tree


def _test(selector: Selector) -> Callable[[Any], bool]:
    if isinstance(selector, type | tuple) or not callable(selector):
        return lambda leaf: isinstance(leaf, selector)
    return selector


def tree_map_only(selector: Selector, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """`tree_map` on the leaves of some types, or that pass a test. The others stay."""
    is_selected = _test(selector)
    return tree_map(lambda leaf: func(leaf) if is_selected(leaf) else leaf, tree, is_leaf=is_leaf)


def tree_map_only_(selector: Selector, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None) -> PyTree:
    """`tree_map_only` for its effects. It returns `tree`."""
    tree_map_only(selector, func, tree, is_leaf)
    return tree


def tree_all(pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether every leaf passes."""
    return all(map(pred, tree_iter(tree, is_leaf)))


def tree_any(pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether some leaf passes."""
    return any(map(pred, tree_iter(tree, is_leaf)))


def tree_all_only(selector: Selector, /, pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether every leaf of some types passes."""
    return all(map(pred, filter(_test(selector), tree_iter(tree, is_leaf))))


def tree_any_only(selector: Selector, /, pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether some leaf of some types passes."""
    return any(map(pred, filter(_test(selector), tree_iter(tree, is_leaf))))
