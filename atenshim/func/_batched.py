"""The tensors that a function sees under vmap, and the three ways in which a call on them is made.

1. A rule from `_rules` makes the call once, on the whole batch.
2. Without one, the op's own body runs on the batched tensors, which batches every composite of ops that have rules.
3. A body that reaches for a tensor's memory or history cannot be batched, and the op runs once for each sample.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NoReturn

import atenshim
from atenshim._core.base import TensorBase
from atenshim._core.entry import Form, has_sparse
from atenshim._core.storage import Placeholder
from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout
from atenshim.utils._pytree import tree_leaves, tree_map, tree_map_only

RULES: dict[str, Callable[[Call], Any]] = {}


class NotBatchableError(RuntimeError):
    """Something needs one sample's data, so it cannot be done for all samples at once."""


@dataclass(eq=False)
class Level:
    """One running vmap. Its methods take any nest of values, and see to its own batch dim only."""

    size: int
    randomness: str = "error"
    depth: int = field(default_factory=itertools.count().__next__)  # an inner vmap's is greater

    def owns(self, value: object) -> bool:
        return isinstance(value, Batched) and value.level is self

    def wrap(self, batches: Any) -> Any:
        """Hide the first dim."""
        return tree_map_only(Tensor, lambda batch: Batched(batch, self), batches)

    def batch_of(self, value: Tensor) -> Tensor:
        """The samples along the first dim. A tensor that they share is repeated."""
        if isinstance(value, Batched) and value.level is self:
            return value.batch
        if value.layout is Layout.Strided:
            return value.expand(self.size, *value._shape)
        return atenshim.stack([value] * self.size)

    def samples(self, nest: Any) -> Iterator[Any]:
        """The nest, with each sample in turn in the place of its batched tensors."""
        if not self.size:
            raise RuntimeError("vmap has to run this call for each sample, and there are none")
        rows = {id(value): value.batch.unbind(0) for value in tree_leaves(nest) if self.owns(value)}
        for at in range(self.size):
            yield tree_map_only(self.owns, lambda value, at=at: rows[id(value)][at], nest)  # type: ignore[misc]

    def stack(self, name: str, results: Sequence[Any]) -> Any:
        """The inverse of `samples`."""

        def joined(first: Any, *rest: Any) -> Any:
            if isinstance(first, Tensor) and all(other._shape == first._shape for other in rest):
                return Batched(atenshim.stack([first, *rest]), self)
            if isinstance(first, Tensor) or any(other != first for other in rest):
                raise RuntimeError(f"vmap cannot batch {name}, whose result differs in size or kind between samples")
            return first

        return tree_map(joined, *results)


def _needs_one_sample(_tensor: TensorBase) -> NoReturn:
    raise NotBatchableError(
        "a tensor under vmap stands for all samples at once, so it has no single value, memory or history: item(), "
        "numpy(), backward() and `if tensor:` cannot be used on it. Try torch.where and torch.func.grad."
    )


class _Sample(Placeholder):
    """Describes one sample of a batch."""

    def __init__(self, batch: Tensor) -> None:
        self.shape, self.dtype, self.layout, self.device = batch.shape[1:], batch.dtype, batch.layout, batch.device

    def bring_back(self, tensor: TensorBase) -> None:
        _needs_one_sample(tensor)


class Batched(Tensor):
    """One sample's tensor, standing for all of them. `batch` has them along its first dim, and may be Batched too."""

    batch: Tensor
    level: Level

    def __new__(cls, *_args: object) -> Batched:
        return object.__new__(cls)

    def __init__(self, batch: Tensor, level: Level) -> None:
        self.batch, self.level = batch, level
        self._hold(_Sample(batch))

    _tracked = backward = requires_grad_ = retain_grad = register_hook = property(_needs_one_sample)
    requires_grad = property(lambda self: self.batch.requires_grad)
    data = property(lambda self: Batched(self.batch.data, self.level))

    def stride(self, dim: int | None = None) -> Any:
        return self.batch.stride()[1:][slice(None) if dim is None else dim]

    def is_contiguous(self, *args: Any, **kwargs: Any) -> bool:
        return self.batch[0].is_contiguous(*args, **kwargs)

    def __repr__(self) -> str:  # type: ignore[override]
        return f"BatchedTensor({self.batch!r})"

    @classmethod
    def __torch_function__(cls, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not hasattr(func, "__wrapped__"):  # a plain method or property, written in ops or in metadata
            return func(*args, **(kwargs or {}))
        return Call(func, args, kwargs or {}).batched()

    @staticmethod
    def _apply_function(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """`apply` of an autograd Function, by its own `vmap` rule if it has one."""
        call = Call(function.apply, args, kwargs)
        if not hasattr(function, "vmap"):
            return call.looped()
        level = call.level
        info = SimpleNamespace(batch_size=level.size, randomness=level.randomness)
        in_dims = tree_map(lambda arg: 0 if level.owns(arg) else None, args)
        outputs, dims = function.vmap(info, in_dims, *tree_map_only(level.owns, level.batch_of, args), **kwargs)
        dims = tree_map(lambda _: dims, outputs) if dims is None or isinstance(dims, int) else dims
        return tree_map(lambda out, dim: out if dim is None else level.wrap(out.movedim(dim, 0)), outputs, dims)


class Call:
    """A call with batched operands. `level` is the innermost of theirs, and the only one that it deals with."""

    def __init__(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any], level: Level | None = None) -> None:
        self.func, self.args, self.kwargs, self.name = func, tuple(args), kwargs, func.__name__
        self.tensors: list[Tensor] = [leaf for leaf in tree_leaves((self.args, kwargs)) if isinstance(leaf, Tensor)]
        levels = (tensor.level for tensor in self.tensors if isinstance(tensor, Batched))
        self.level = level or max(levels, key=lambda level: level.depth)
        self.writes = self.name == "__setitem__" or (self.name.endswith("_") and not self.name.endswith("__"))

    @cached_property
    def named(self) -> dict[str, Any]:
        """An op's arguments by name, with the defaults. It must have no `*args`."""
        form = self.func.__wrapped__
        args, kwargs = form.respelled(self.args, self.kwargs)
        bound = form.__signature__.bind(*args, **kwargs)
        bound.apply_defaults()
        return {name: arg for name, arg in bound.arguments.items() if name != "out"}

    def mapped(self, convert: Callable[[Tensor], Tensor]) -> Any:
        """Make the call with every tensor converted, and give the result as batched."""
        args, kwargs = tree_map_only(Tensor, convert, (self.args, self.kwargs))
        return self.result(self.func(*args, **kwargs))

    def result(self, batches: Any) -> Any:
        return self.args[0] if self.writes else self.level.wrap(batches)

    def batched(self) -> Any:
        body = self.func.__wrapped__
        if isinstance(body, Form) and body.is_operator and body.decomposed is not None:
            return body.decomposed(*self.args)
        if self.kwargs.get("out") is not None:
            raise RuntimeError(f"vmap cannot batch {self.name}() with out=; use its result")
        if self.writes and not self.level.owns(self.args[0]):
            raise NotBatchableError(
                f"vmap cannot write each sample's values into one shared tensor with {self.name}(). Use the "
                "out-of-place form, or make the tensor from a batched one, as with new_zeros()."
            )
        is_op = isinstance(body, Form) or self.name in ("__getitem__", "__setitem__")
        if is_op and (rule := RULES.get(self.name)) is not None:
            with contextlib.suppress(NotBatchableError):
                return rule(self)
        has_sparse_batch = any(isinstance(t, Batched) and t.layout is not Layout.Strided for t in self.tensors)
        if not self.writes and not has_sparse_batch:
            with contextlib.suppress(NotBatchableError):
                return self._composed(body)
        return self.looped()

    def _composed(self, body: Any) -> Any:
        if not isinstance(body, Form):
            return body(*self.args, **self.kwargs)
        args, kwargs = body.respelled(self.args, self.kwargs)
        kwargs.pop("out", None)
        return (body.sparse if has_sparse(self.tensors) else body.strided)(*args, **kwargs)

    def looped(self, before_each: Callable[[], object] = lambda: None) -> Any:
        results = []
        for at, (args, kwargs) in enumerate(self.level.samples((self.args, self.kwargs))):
            before_each()
            if self.writes:  # autograd follows a write through `select`, but not through `unbind`
                args = (self.args[0].batch[at], *args[1:])
            results.append(self.func(*args, **kwargs))
        return self.args[0] if self.writes else self.level.stack(f"{self.name}()", results)
