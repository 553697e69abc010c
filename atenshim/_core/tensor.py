"""Tensor: TensorBase with a place in the autograd graph. Its ops are attached as methods by their declarations."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from atenshim._core.base import TensorBase
from atenshim._core.graph import Edge, Node, RemovableHandle
from atenshim._core.storage import SparseStorage
from atenshim._core.views import View
from atenshim._kernels.arrays import Array
from atenshim.c10 import Layout
from atenshim.c10.scalar_type import FROM_NUMPY

if TYPE_CHECKING:
    from atenshim._core.methods import TensorMethods as _Base
else:
    _Base = TensorBase


class Tensor(_Base):
    """An n-dimensional array, strided or sparse, that can record how it was computed in order to get gradients."""

    _tracked = False  # may require grad: the one test on a hot path. Views may come to, through their base.
    _requires_grad = False
    _has_dispatch = False  # of a subclass that defines `__torch_dispatch__`
    _node: Node | None = None
    _output = 0
    _view: View | None = None
    _anchor: Tensor | None = None  # see `_anchored`
    _stands_for_source = False  # a sparse `detach()` or `.data`, every write to which reaches the tensor it came from
    _grad: Tensor | None = None
    _hooks: dict[int, Callable[[Tensor], Tensor | None]] | None = None
    _accumulation_prehooks: dict[int, Callable[[tuple[Tensor]], tuple[Tensor] | None]] | None = None
    _post_accumulate_hooks: dict[int, Callable[[Tensor], None]] | None = None

    __array_priority__ = 1000  # makes `ndarray + tensor` call __radd__
    __hash__ = object.__hash__

    def _alias(self, with_history: bool = False) -> Tensor:
        """A plain Tensor on the same memory and version counter."""
        alias: Tensor = _new(Tensor)
        if self._sparse is None and self._placeholder is None:
            alias._array, alias._counter = self._array, self._counter or self._shared_version()
        else:
            alias._hold_data_of(self)
        if with_history and self._tracked and (self._view is None or self.requires_grad) and self._node is not None:
            alias._set_history(self._node, self._output)
        return alias

    def _detached(self) -> Tensor:
        alias = self._alias()
        if alias._sparse is not None:
            alias._stands_for_source = True
        return alias

    def _anchored(self) -> Tensor:
        """The alias, without history, from which this sparse tensor's views read."""
        if self._anchor is None:
            self._anchor = self._detached()
        return self._anchor

    def _part_from_aliases(self, storage: SparseStorage) -> None:
        self._hold(storage)
        if self._anchor is not None:
            self._anchor._hold(storage)

    def _set_history(self, node: Node, output: int = 0) -> Self:
        if self._node is not None and self.retains_grad:  # retain_grad follows the tensor through writes
            assert self._node.retained is not None
            node.retained = {**(node.retained or {}), output: self._node.retained.pop(self._output)}
        self._node, self._output = node, output
        self._tracked = self._requires_grad = True
        return self

    def _drop_history(self) -> Self:
        self._node, self._output = None, 0
        return self.requires_grad_(False)

    def _set_view(self, view: View | None) -> Self:
        self._view, self._tracked = view, self._requires_grad or view is not None
        return self

    def _edge(self) -> Edge | None:
        if not (self._requires_grad if self._view is None else self.requires_grad):
            return None
        if (described := self._sparse or self._placeholder) is None:
            shape, dtype = self._array.shape, FROM_NUMPY[self._array.dtype]
        else:
            shape, dtype = tuple(described.shape), described.dtype
        return tuple.__new__(Edge, (self._node or self, self._output, shape, dtype, self._sparse is None))

    def _follow_base(self, view: View) -> None:
        """The base has been written to: take this view's history anew."""
        view.base_node = view.base._node
        if (fresh := view.replayed()) is not None and fresh._node is not None:
            self._set_history(fresh._node, fresh._output)

    @property
    def requires_grad(self) -> bool:
        """Whether ops on this tensor are recorded, so that `backward` can reach it."""
        if (view := self._view) is not None and view.base_node is not view.base._node:
            self._follow_base(view)
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, requires_grad: bool) -> None:
        self.requires_grad_(requires_grad)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad`, and return the tensor."""
        if not isinstance(requires_grad, bool):
            raise TypeError(f"requires_grad must be a bool, not {type(requires_grad).__name__}")
        if requires_grad and not self.dtype.is_inexact:
            raise RuntimeError(
                f"a {self.dtype} tensor cannot require gradients: that takes a floating or complex dtype"
            )
        if not requires_grad and not self.is_leaf:
            raise RuntimeError(
                "a result of recorded ops cannot stop requiring grad; use detach() for a copy that does not"
            )
        self._requires_grad, self._tracked = requires_grad, requires_grad or self._view is not None
        return self

    @property
    def grad_fn(self) -> Node | None:
        """The graph node of the op that made this tensor, or None for a leaf."""
        return self._node if self.requires_grad else None

    @property
    def is_leaf(self) -> bool:
        """Whether no recorded op made this tensor. `backward` fills in the `grad` of leaves."""
        return self.grad_fn is None

    @property
    def _base(self) -> Tensor | None:
        return None if self._view is None else self._view.base

    def _is_view(self) -> bool:
        return self._view is not None

    @property
    def grad(self) -> Tensor | None:
        """The gradient that calls of `backward` have added up here, or None."""
        return self._grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None:
            if not isinstance(grad, Tensor):
                raise TypeError(f".grad takes a Tensor or None, not a {type(grad).__name__}")
            if grad is self:
                raise RuntimeError("can't assign a tensor as its own grad")
            if (grad.dtype, grad._shape) != (self.dtype, self._shape):
                raise RuntimeError(
                    f"a {grad.dtype} gradient of size {list(grad.shape)} "
                    f"does not suit this {self.dtype} tensor of size "
                    f"{list(self.shape)}"
                )
        self._grad = grad

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    @property
    def data(self) -> Tensor:
        """An alias whose writes autograd does not see."""
        if self._has_dispatch:
            return self.detach()
        alias = self._detached()
        alias._counter = self._shared_version().twin()
        return alias

    @data.setter
    def data(self, source: Tensor) -> None:
        if not isinstance(source, Tensor):
            raise TypeError(f".data takes a Tensor, not a {type(source).__name__}")
        if (source.layout is Layout.Strided) != (self.layout is Layout.Strided):
            raise RuntimeError(f"cannot assign a {source.layout} tensor to the data of a {self.layout} tensor")
        if self.requires_grad and not source.dtype.is_inexact:
            raise RuntimeError("this tensor requires grad, so its .data cannot be given an integer or bool dtype")
        (counter := self._shared_version()).pair_with(source._shared_version())
        self._hold_data_of(source)
        self._counter, self._view, self._anchor = counter, None, None

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook(grad)` when this tensor's gradient is known. A tensor that it returns replaces the gradient."""
        if not self.requires_grad:
            raise RuntimeError("a hook would never run, since this tensor does not require grad")
        if self._node is None:
            return RemovableHandle(self.__dict__.setdefault("_hooks", {}), hook)
        by_output = self._node.__dict__.setdefault("tensor_hooks", {})
        return RemovableHandle(by_output.setdefault(self._output, {}), hook)

    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call `hook(tensor)` each time that `backward` has updated this leaf's `grad`."""
        if not self.requires_grad or not self.is_leaf:
            raise RuntimeError("post accumulate grad hooks need a leaf tensor that requires gradient")
        return RemovableHandle(self.__dict__.setdefault("_post_accumulate_hooks", {}), hook)

    def retain_grad(self) -> None:
        """Have `backward` fill in `grad` here, though this tensor is not a leaf."""
        if not self.requires_grad:
            raise RuntimeError("there is no gradient to retain, since this tensor does not require grad")
        if self._node is not None:
            self._node.__dict__.setdefault("retained", {})[self._output] = weakref.ref(self)

    @property
    def retains_grad(self) -> bool:
        """Whether `retain_grad` is in effect for this non-leaf."""
        retained = self._node and self._node.retained
        return bool(retained and self._output in retained and retained[self._output]() is self)


_new: Callable[[type[Tensor]], Any] = object.__new__


def wrap(array: Array) -> Tensor:
    """A strided Tensor on an ndarray (never a NumPy scalar) of a supported dtype."""
    tensor: Tensor = _new(Tensor)
    tensor._array = array
    return tensor


def wrap_sparse(storage: SparseStorage) -> Tensor:
    tensor: Tensor = _new(Tensor)
    tensor._sparse = storage
    return tensor
