"""Optimizers that treat each number on its own. One driver takes their update to every kind of parameter."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from math import prod
from typing import Any, Protocol, TypeAlias

import numpy as np

from atenshim._core.grad_mode import enable_grad, no_grad
from atenshim._core.mutation import writable_array
from atenshim._core.storage import SparseStorage
from atenshim._core.tensor import Tensor, wrap, wrap_sparse
from atenshim._kernels.arrays import Array, ignoring_float_errors
from atenshim._kernels.maps import run_blocks
from atenshim._kernels.rows import put_rows, take_rows, upcast_halves
from atenshim._kernels.tuning import BLOCK
from atenshim._primitives.entries import entries
from atenshim.optim._stored import aligned, as_reals, trained_values
from atenshim.optim.optimizer import Group, Optimizer, ParamsT, is_keyed

State: TypeAlias = dict[str, Any]
Update: TypeAlias = Callable[[Sequence[Array]], None]  # of [grad, param, *buffers]


class KeyedParameter(Protocol):
    """A parameter whose rows live under keys, such as a MapTensor's. It need not be a Tensor."""

    grad: Any  # None until there is one

    def touched_rows(
        self, state: State, buffers: Mapping[str, float]
    ) -> AbstractContextManager[tuple[Tensor, Tensor, Mapping[str, Tensor]]]:
        """Lend the rows that have a gradient, its sum for each, and their rows of each buffer, to be written to.

        The parameter keeps each buffer in `state`, and starts a new key's row at the given number.
        """


class ElementwiseOptimizer(Optimizer):
    """A subclass gives `_buffers` and `_update`. `maximize` and `weight_decay` are applied here."""

    def __init__(self, params: ParamsT, **defaults: Any) -> None:
        for option, value in defaults.items():
            _check_option(option, value)
        super().__init__(params, defaults)

    def _buffers(self, group: Group) -> dict[str, float]:
        """The state that each number of a parameter has, with its initial value."""
        raise NotImplementedError

    def _update(self, group: Group, param: Array, grad: Array, *buffers: Array) -> None:
        """One step, in place, on real arrays of one shape. `grad` is only read."""
        raise NotImplementedError

    def _begin_step(self, state: State, group: Group) -> Group:
        """Advance a parameter's scalar state, and return the options for its `_update`."""
        if not isinstance(count := state.get("step", 0), Tensor):
            count = state["step"] = wrap(np.array(count, np.float32))
        writable_array(count)[()] = step = count._array.item() + 1
        return group | {"step": step}

    def _check_gradient(self, grad: Tensor, group: Group) -> None:  # noqa: ARG002
        """Refuse a gradient in a layout that this optimizer does not take for a dense or keyed parameter."""
        if grad._sparse is not None:
            raise RuntimeError(f"{type(self).__name__} cannot take sparse gradients; SparseAdam, Adagrad and SGD can")

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with enable_grad():
            loss = None if closure is None else closure()
        with no_grad():
            ignoring_float_errors().run(self._step_groups)
        return loss

    def _step_groups(self) -> None:
        work = []
        for group in self.param_groups:  # a refusal comes before any parameter has moved
            if group.get("differentiable") or group.get("capturable"):
                raise NotImplementedError("atenshim's optimizers have neither differentiable=True nor capturable=True")
            options = group | {"lr": float(group["lr"])}
            for param in group["params"]:
                if (grad := param.grad) is not None:
                    self._check(param, grad, options)
                    work.append((param, grad, options))
        for param, grad, options in work:
            state = self.state.get(param, {})
            self._step_parameter(param, grad, state, self._begin_step(state, options))
            if state:
                self.state[param] = state

    def _check(self, param: Any, grad: Tensor, group: Group) -> None:
        keyed = is_keyed(param)
        if keyed or param._sparse is None:
            self._check_gradient(grad, group)
        if keyed:
            return
        state, shape = self.state.get(param, {}), param._shape
        for name, tensor in [("gradient", grad), *((name, state.get(name)) for name in self._buffers(group))]:
            if tensor is not None and tensor._shape != shape:
                raise RuntimeError(f"a parameter of size {list(shape)} has a {name} of size {list(tensor.shape)}")

    def _step_parameter(self, param: Any, grad: Tensor, state: State, group: Group) -> None:
        initial, update = self._buffers(group), self._updater(group)
        if is_keyed(param):
            table: KeyedParameter = param
            with table.touched_rows(state, initial) as (rows, summed, buffers):
                _in_blocks(update, [summed._array, rows._array, *(buffers[name]._array for name in initial)])
            return
        values, storage = trained_values(param), param._sparse
        arrays = [values, *(buffer(state, name, fill, values, storage) for name, fill in initial.items())]
        if storage is None and grad._sparse is not None and grad.sparse_dim():
            pattern, summed = entries(grad).coalesced()
            at_rows(update, pattern.coords, summed._array, arrays)
        else:
            _in_blocks(update, [aligned(grad, storage), *arrays])

    def _updater(self, group: Group) -> Update:
        decay = group.get("weight_decay", 0)

        def update(arrays: Sequence[Array]) -> None:
            is_plain = arrays[1].dtype.char in "fd"
            grad, param, *buffers = wide = arrays if is_plain else [upcast_halves(as_reals(array)) for array in arrays]
            if group["maximize"]:
                grad = -grad
            if decay and group.get("decoupled_weight_decay"):
                param *= 1 - group["lr"] * decay
            elif decay:
                grad = grad + decay * param
            self._update(group, param, grad, *buffers)
            if arrays[1].itemsize == 2:
                for array, result in zip(arrays[1:], wide[1:], strict=True):
                    array[...] = result

        return update


def _check_option(option: str, value: Any) -> None:
    if option == "betas":
        if len(value) != 2 or not all(0 <= beta < 1 for beta in value):
            raise ValueError(f"Invalid beta parameters: {value}; expected two numbers in [0, 1)")
    elif isinstance(value, Tensor) and value.numel() != 1:
        raise ValueError(f"Tensor {option} must be 1-element")
    elif option in ("etas", "step_sizes"):
        if len(value) != 2 or min(value) < 0:
            raise ValueError(f"{option} must be two numbers, neither of them negative, not {value}")
    elif value is not None and option != "dampening" and not 0 <= value <= (1 if option == "rho" else np.inf):
        raise ValueError(f"Invalid {'learning rate' if option == 'lr' else option + ' value'}: {value}")


def buffer(state: State, name: str, fill: float, values: Array, storage: SparseStorage | None) -> Array:
    """The array of `state[name]`, for writing. It is first made or moved to match a parameter's `values`."""
    kept = state.get(name)
    if kept is None:
        array = np.zeros_like(values)
        if fill:
            as_reals(array)[...] = fill
    else:
        own = kept._sparse
        is_aligned = own is storage or (own is not None and storage is not None and own.pattern is storage.pattern)
        if is_aligned and (array := trained_values(kept)).dtype == values.dtype:
            return array
        array = aligned(kept, storage).astype(values.dtype)
    state[name] = wrap(array) if storage is None else wrap_sparse(SparseStorage(storage.pattern, array))
    return array


def _in_blocks(update: Update, arrays: Sequence[Array]) -> None:
    size = arrays[0].size
    if size <= BLOCK and arrays[0].ndim:
        return update(arrays)
    if all(array.flags.c_contiguous for array in arrays):
        arrays = [array.reshape(-1) for array in arrays]
    rows = len(arrays[0])
    return run_blocks(lambda block: update([array[block] for array in arrays]), rows, size // rows)


def at_rows(update: Update, coords: Sequence[Array], grad: Array, whole: Sequence[Array], *buffers: Array) -> None:
    """`update` on the cells of the `whole` arrays at distinct `coords`. `grad` and `buffers` have just those cells."""

    def update_block(block: slice) -> None:
        index = tuple(coord[block].astype(np.intp) for coord in coords)
        rows = [take_rows(array, index[0]) if len(index) == 1 else array[index] for array in whole]
        update([grad[block], *rows, *(array[block] for array in buffers)])
        for array, updated in zip(whole, rows, strict=True):
            if len(index) == 1:
                put_rows(array, index[0], updated)
            else:
                array[index] = updated

    run_blocks(update_block, len(coords[0]), prod(whole[0].shape[len(coords) :]))
