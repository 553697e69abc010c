"""Calling a module as a function of its parameters."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import atenshim
from atenshim._core.tensor import Tensor

if TYPE_CHECKING:
    from atenshim.nn.modules.module import Module


def _merged(dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]]) -> Mapping[str, Tensor]:
    if isinstance(dicts, Mapping):
        return dicts
    if not isinstance(dicts, tuple | list) or not all(isinstance(part, Mapping) for part in dicts):
        raise ValueError(f"functional_call takes a dict of tensors, or several of them, not {type(dicts).__name__}")
    if repeated := [name for name, count in Counter(name for part in dicts for name in part).items() if count > 1]:
        raise ValueError(f"functional_call got {repeated} in more than one dict")
    return {name: tensor for part in dicts for name, tensor in part.items()}


def _with_ties(own: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`given`, under every name of each tensor that the module holds more than once."""
    names_by_tensor, result = defaultdict(list), dict(given)
    for name, tensor in own.items():
        names_by_tensor[id(tensor)].append(name)
    for names in names_by_tensor.values():
        values = {id(given[name]): given[name] for name in names if name in given}
        if len(values) > 1:
            raise ValueError(f"{names} are tied, but were given different values; pass tie_weights=False to untie them")
        result |= {name: value for name in names for value in values.values()}
    return result


def _slot(module: Module, path: str) -> tuple[dict[str, Any], str]:
    """The table that holds a tensor, and its key there."""
    parent, _, name = path.rpartition(".")
    owner = module.get_submodule(parent)
    tables: tuple[dict[str, Any], ...] = owner._parameters, owner._buffers
    return next((table for table in tables if name in table), vars(owner)), name


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call the module with these tensors in place of its parameters and buffers of the same names.

    With `strict`, the names must be exactly the module's. The module is as before once the call ends.
    """
    given = _merged(parameter_and_buffer_dicts)
    own = dict((*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False)))
    tensors = _with_ties(own, given) if tie_weights else given
    if strict and own.keys() != tensors.keys():
        missing, unexpected = sorted(own.keys() - tensors.keys()), sorted(tensors.keys() - own.keys())
        raise RuntimeError(f"functional_call(strict=True): missing keys {missing} and unexpected keys {unexpected}")
    if others := [name for name, tensor in tensors.items() if not isinstance(tensor, Tensor | None)]:
        raise TypeError(f"functional_call takes tensors, but {others} are not")
    slots, absent = {path: _slot(module, path) for path in tensors}, object()
    before = [(table, name, table.get(name, absent)) for table, name in slots.values()]
    try:
        for path, (table, name) in slots.items():
            table[name] = tensors[path]
        return module(*(() if args is None else args if isinstance(args, tuple) else (args,)), **(kwargs or {}))
    finally:
        for path, (table, name) in slots.items():  # what the call assigned goes to the caller's dict, as in torch
            if given is parameter_and_buffer_dicts and isinstance(given, dict) and path in given and name in table:
                given[path] = table[name]
        for table, name, tensor in before:
            table[name] = tensor
            if tensor is absent:
                del table[name]


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The parameters and the buffers of several like modules, each stacked into a new leaf, ready for `vmap`."""
    if len({(type(model), model.training) for model in models}) != 1:
        raise RuntimeError("stack_module_state needs at least one model, all of one class and in one training mode")

    def stacked(states: list[dict[str, Tensor]]) -> dict[str, Tensor]:
        result = {}
        for name, first in states[0].items():
            if any(state[name].requires_grad != first.requires_grad for state in states):
                raise RuntimeError(f"'{name}' requires grad in some of the models but not in all")
            batch = atenshim.stack([state[name].detach() for state in states])
            result[name] = batch.requires_grad_(first.requires_grad)
        return result

    parameters = stacked([dict(model.named_parameters()) for model in models])
    return parameters, stacked([dict(model.named_buffers()) for model in models])


def replace_all_batch_norm_modules_(root: Module) -> Module:
    """Make every batch norm in `root` use each batch's own statistics, so that a call writes to no buffer."""
    for module in root.modules():
        if isinstance(module, atenshim.nn.modules.batchnorm._BatchNorm):
            module.running_mean = module.running_var = module.num_batches_tracked = None
            module.track_running_stats = False
    return root
