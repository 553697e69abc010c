"""State dicts. The underscored methods keep torch's signatures, since programs override them."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from atenshim._core.grad_mode import no_grad
from atenshim._core.graph import RemovableHandle
from atenshim._core.tensor import Tensor
from atenshim.nn.modules._hooks import Hook, Hooks, add_hook
from atenshim.nn.modules._tree import Tree
from atenshim.nn.parameter import Parameter, is_lazy

_EXTRA_STATE = "_extra_state"


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


class _WrappedHook:
    """A load pre-hook that may not want the module. torch's pickles hold all theirs in a class of this name."""

    __module__ = "atenshim.nn.modules.module"

    def __init__(self, hook: Hook, with_module: bool) -> None:
        self.hook, self.with_module = hook, with_module

    def __call__(self, module: Tree, *args: Any) -> None:
        self.hook(*[module] * self.with_module, *args)


class Stateful(Tree):
    _version = 1  # of the class's state, as `_load_from_state_dict` finds it in `local_metadata`
    _state_dict_pre_hooks: Hooks
    _state_dict_hooks: Hooks
    _load_state_dict_pre_hooks: Hooks
    _load_state_dict_post_hooks: Hooks

    def __init__(self) -> None:
        Tree.__init__(self)
        vars(self).update({name: OrderedDict() for name in Stateful.__annotations__})

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep any picklable object in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not override get_extra_state()")

    def set_extra_state(self, state: Any) -> None:
        """Override this to restore what `get_extra_state` put in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not override set_extra_state() to take {type(state).__name__}")

    def _persistent_tensors(self) -> Iterator[tuple[str, Tensor]]:
        for name, tensor in (*self._parameters.items(), *self._buffers.items()):
            if tensor is not None and name not in self._non_persistent_buffers_set:
                yield name, tensor

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        for name, tensor in self._persistent_tensors():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if type(self).get_extra_state is not Stateful.get_extra_state:
            destination[prefix + _EXTRA_STATE] = self.get_extra_state()

    def state_dict(
        self, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and persistent buffers by dotted name. They share the module's memory."""
        if destination is None:
            destination = OrderedDict()
            vars(destination)["_metadata"] = OrderedDict()
        metadata = getattr(destination, "_metadata", {})[prefix[:-1]] = {"version": self._version}
        for hook in self._state_dict_pre_hooks.values():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for hook in self._state_dict_hooks.values():
            if (replacement := hook(self, destination, prefix, metadata)) is not None:
                destination = replacement
        return destination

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
        for hook in self._load_state_dict_pre_hooks.values():
            hook(self, state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)
        own = [name for name, _ in self._persistent_tensors()]
        if type(self).set_extra_state is not Stateful.set_extra_state:
            own.append(_EXTRA_STATE)
        for name in own:
            if (key := prefix + name) not in state_dict:
                missing_keys += [key] if strict else []
            elif name == _EXTRA_STATE:
                self.set_extra_state(state_dict[key])
            elif problem := self.__load_tensor(name, state_dict[key], local_metadata):
                error_msgs.append(f"{problem[0]} for {key}: {problem[1]}")
        for key in state_dict if strict else ():
            head, dot, _ = key.removeprefix(prefix).partition(".")
            if key.startswith(prefix) and head not in (self._modules if dot else own):
                unexpected_keys.append(key)

    @no_grad()
    def __load_tensor(self, name: str, loaded: object, metadata: dict[str, Any]) -> tuple[str, str] | None:
        """Take `loaded` in, or return the kind of mismatch that prevents it and the details."""
        current = getattr(self, name)
        if not isinstance(loaded, Tensor):
            return "type mismatch", f"expected a Tensor in the checkpoint, but found {type(loaded).__name__}"
        if is_lazy(loaded) or is_lazy(current):
            both = is_lazy(loaded) and is_lazy(current)
            return None if both else ("size mismatch", "only one of the checkpoint and the model is initialized")
        if loaded.shape != current.shape:
            return "size mismatch", f"the checkpoint has shape {loaded.shape}, and the model {current.shape}."
        if not metadata.get("assign_to_params_buffers"):
            current.copy_(loaded)
        elif not isinstance(current, Parameter):
            setattr(self, name, loaded)
        else:
            parameter = loaded if isinstance(loaded, Parameter) else Parameter(loaded, requires_grad=False)
            setattr(self, name, parameter.requires_grad_(current.requires_grad))
        return None

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy the values in, or with `assign` adopt the tensors themselves."""
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"a state dict is a mapping, not a {type(state_dict).__name__}")
        keys, problems = _IncompatibleKeys([], []), list[str]()

        def load(module: Stateful, state: dict[str, Any], prefix: str) -> None:
            metadata = {**getattr(state_dict, "_metadata", {}).get(prefix[:-1], {}), "assign_to_params_buffers": assign}
            module._load_from_state_dict(state, prefix, metadata, True, *keys, problems)
            for name, child in module._modules.items():
                if child is not None:
                    inner = f"{prefix}{name}."
                    load(child, {key: value for key, value in state.items() if key.startswith(inner)}, inner)
            for hook in module._load_state_dict_post_hooks.values():
                hook(module, keys)

        load(self, dict(state_dict), "")
        for kind, names in (("Unexpected", keys.unexpected_keys), ("Missing", keys.missing_keys)):
            if strict and names:
                problems.insert(0, f'{kind} key(s) in state_dict: "' + '", "'.join(names) + '".')
        if problems:
            raise RuntimeError("\n\t".join([f"the state_dict does not fit {type(self).__name__}:", *problems]))
        return keys

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)`."""
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata)`."""
        return add_hook(self._state_dict_hooks, hook)

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook` with the module and the arguments of `_load_from_state_dict`."""
        return add_hook(self._load_state_dict_pre_hooks, hook)

    def _register_load_state_dict_pre_hook(self, hook: Hook, with_module: bool = False) -> RemovableHandle:
        return self.register_load_state_dict_pre_hook(hook if with_module else _WrappedHook(hook, False))

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)`, which may edit the keys."""
        return add_hook(self._load_state_dict_post_hooks, hook)

    _register_state_dict_hook = register_state_dict_post_hook
