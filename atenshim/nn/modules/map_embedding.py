"""Embeddings for ids that have no fixed vocabulary."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, SupportsIndex

from atenshim._core.base import TensorBase
from atenshim._core.derivative import is_recorded, record
from atenshim._core.graph import Edge, Gradients
from atenshim._core.size import Size
from atenshim._core.storage import Placeholder
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.hashing import MAX_KEYS
from atenshim._primitives.rows import take_rows
from atenshim._tables import MapTensor
from atenshim._tables.state import NAMES
from atenshim.c10 import Layout, ScalarType
from atenshim.c10.device import CPU
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import Parameter


class _InTable(Placeholder):
    layout, device = Layout.Strided, CPU

    def __init__(self, table: MapTensor) -> None:
        self.table = table

    @property
    def shape(self) -> Size:  # type: ignore[override]
        return Size((len(self.table), *self.table.value_shape))

    @property
    def dtype(self) -> ScalarType:  # type: ignore[override]
        return self.table.value_dtype  # type: ignore[no-any-return]

    def bring_back(self, _tensor: TensorBase) -> None:
        raise RuntimeError(
            "the weight of a MapEmbedding is a hash table, not an array: read and write it through `.table`, "
            "and train it with SGD, Adagrad or SparseAdam"
        )


class MapParameter(Parameter):
    """Stands for a table among a module's parameters."""

    table: MapTensor

    def __new__(cls, table: MapTensor, requires_grad: bool = True) -> Self:
        parameter = object.__new__(cls)._hold(_InTable(table))
        parameter.table, table._parameter = table, weakref.ref(parameter)
        return parameter.requires_grad_(requires_grad)

    def __repr__(self) -> str:  # type: ignore[override]
        return f"Parameter containing:\n{self.table!r}"

    def __reduce_ex__(self, _protocol: SupportsIndex) -> tuple[Any, ...]:
        return MapParameter, (self.table, self.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(copy.deepcopy(self.table, memo), self.requires_grad)

    def _edge(self) -> Edge | None:
        return Edge(self, 0, (MAX_KEYS, *self.table.value_shape), self.dtype, False) if self.requires_grad else None

    @property
    def grad(self) -> Tensor | None:
        """Sparse, and indexed by the table's own slots. `table.grad` gives it by key."""
        return self._grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None and not (grad.is_sparse and grad._shape == (MAX_KEYS, *self.table.value_shape)):
            raise RuntimeError("the grad of a MapEmbedding's weight can be set to None, or to a result of that grad")
        self._grad = grad

    def lookup(self, keys: Any, insert: bool) -> Tensor:
        """The rows of `keys`, recorded so that backward gives the table their gradients."""
        table = self.table
        words, shape = table._store.settings.read_keys(keys)
        slots, rows = table._look_up(words, admit=insert, defaults=table.permit_filter_value == 1)
        result = wrap(rows.reshape(shape + table.value_shape))
        if is_recorded((self,)):
            hits = (slots >= 0).nonzero()[0]
            found, flat_shape = words[hits], rows.shape

            def backward(grads: Gradients, _wanted: Sequence[bool]) -> Gradients:
                assert grads[0] is not None
                flat = grads[0].reshape(flat_shape)
                return [table._slot_gradient(found, flat if len(hits) == len(flat) else take_rows(flat, hits))]

            record("MapEmbeddingBackward0", [self], [result], backward).holds_tensors = False
        return result

    @contextmanager
    def touched_rows(
        self, state: dict[str, Any], fills: Mapping[str, float]
    ) -> Iterator[tuple[Tensor, Tensor, dict[str, Tensor]]]:
        """For an optimizer's step: the rows that have a gradient, that gradient, and the same rows of its state.

        `state[name]` is a table whose new rows are `fills[name]`. What the block writes to the rows is kept.
        """
        table = self.table
        with table._lock:
            if (gradient := table.grad) is None:
                raise RuntimeError("the table has no gradient")
            keys, grad = gradient
            for name, fill in fills.items():
                if name not in state:
                    dtypes = {"key_dtype": table.key_dtype, "value_dtype": table.value_dtype}
                    state[name] = MapTensor(table.value_shape, default_value=fill, **dtypes)
                if state[name] not in table._followers:
                    table._lead(state[name])
            rows, moments = table.get(keys), {name: state[name].get(keys).to(self.dtype) for name in fills}
            yield rows, grad, moments
            table.put(keys, rows)
            for name, moment in moments.items():
                state[name].put(keys, moment)


class MapEmbedding(Module):
    """Looks integer keys up in a `MapTensor`, whose options it takes. In eval mode it adds no key."""

    weight: MapParameter

    def __init__(self, dim: int | Sequence[int], **table_options: Any) -> None:
        super().__init__()
        self.weight = MapParameter(MapTensor(dim, **table_options))

    @property
    def table(self) -> MapTensor:
        """The MapTensor that holds the rows."""
        return self.weight.table

    def forward(self, input: Tensor) -> Tensor:
        return self.weight.lookup(input, insert=self.training)

    def extra_repr(self) -> str:
        return repr(self.table)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        weight, probe = self.weight, fn(wrap(self.table._store.settings.zero_rows(0)))
        if probe.is_meta:
            raise NotImplementedError("a MapEmbedding lives on the CPU only")
        self.table._cast(probe.dtype)
        return super()._apply(lambda tensor: tensor if tensor is weight else fn(tensor), recurse)

    def _persistent_tensors(self) -> Iterator[tuple[str, Tensor]]:
        return ((name, tensor) for name, tensor in super()._persistent_tensors() if tensor is not self.weight)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        destination.update({f"{prefix}table.{name}": tensor for name, tensor in self.table.state_dict().items()})
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        own = {f"{prefix}table.{name}": name for name in NAMES}
        if missing := [key for key in own if key not in state_dict]:
            missing_keys += missing if strict else []
        else:
            try:
                self.table.load_state_dict({name: state_dict[key] for key, name in own.items()})
            except (TypeError, ValueError) as error:
                error_msgs.append(f"mismatch for {prefix}table: {error}")
        rest = {key: value for key, value in state_dict.items() if key not in own}
        super()._load_from_state_dict(rest, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)
