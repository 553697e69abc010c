"""What every optimizer has: parameter groups, state, checkpoints and hooks."""

from __future__ import annotations

import copy
import functools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from atenshim._core.graph import RemovableHandle
from atenshim._core.tensor import Tensor

Group: TypeAlias = dict[str, Any]
StateDict: TypeAlias = dict[str, Any]
ParamsT: TypeAlias = Iterable[Any]  # of parameters, of (name, parameter) pairs, or of groups
Hook: TypeAlias = Callable[..., Any]


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


required = _Required()  # as a default: every group must give this option itself
_global_hooks: dict[str, dict[int, Hook]] = {"step_pre": {}, "step_post": {}}


def register_optimizer_step_pre_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(optimizer, args, kwargs)` before each step of every optimizer."""
    return RemovableHandle(_global_hooks["step_pre"], hook)


def register_optimizer_step_post_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(optimizer, args, kwargs)` after each step of every optimizer."""
    return RemovableHandle(_global_hooks["step_post"], hook)


def is_keyed(param: object) -> bool:
    """Whether this is a table of rows under keys, which has no array: see `_driver.KeyedParameter`."""
    return hasattr(param, "touched_rows")


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def call(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        if type(self).step is not call:  # reached through super(), so the hooks are already running
            return step(self, *args, **kwargs)
        args = (self, *args)
        for hook in (*_global_hooks["step_pre"].values(), *self._hooks_for("step_pre")):
            if (replacement := hook(self, args, kwargs)) is not None:
                args, kwargs = replacement
        result = step(*args, **kwargs)
        for hook in (*self._hooks_for("step_post"), *_global_hooks["step_post"].values()):
            hook(self, args, kwargs)
        return result

    return call


class Optimizer:
    """Subclass it with a `step` that reads `param_groups` and keeps what it needs in `state[param]`."""

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("params is a single Tensor: put it in a list")
        self.defaults = defaults
        self.state: defaultdict[Any, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        if not (listed := list(params)):
            raise ValueError("params is empty, so there is nothing to train")
        for group in listed if isinstance(listed[0], dict) else [{"params": listed}]:
            self.add_param_group(group)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters. `closure` computes the loss and its gradients, and its result is returned."""
        raise NotImplementedError(f"{type(self).__name__} must define step()")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's gradient, or with `set_to_none=False` fill it with zeros."""
        for param in self._parameters():
            if set_to_none:
                param.grad = None
            elif param.grad is not None:
                if param.grad.requires_grad:
                    param.grad = param.grad.detach()
                param.grad.zero_()

    def _parameters(self) -> list[Any]:
        return [param for group in self.param_groups for param in group["params"]]

    def add_param_group(self, param_group: Group) -> None:
        """Start training more parameters. Settings that the group lacks take the defaults."""
        if not isinstance(param_group, dict):
            raise TypeError(f"give each parameter group as a dict, not as {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("optimizer parameters need an ordered collection, and a set's order changes between runs")
        items = [given] if isinstance(given, Tensor) or is_keyed(given) else list(given)
        names = [item[0] for item in items if isinstance(item, tuple)]
        params = [item[1] if isinstance(item, tuple) else item for item in items]
        if 0 < len(names) < len(params) or any(("param_names" in group) != bool(names) for group in self.param_groups):
            raise ValueError("some parameters have names and some do not: name all of them, or none")
        self._check_new(params)
        for option, default in self.defaults.items():
            if default is required and option not in param_group:
                raise ValueError(f"each parameter group must set the required option {option}")
        param_group.update({"params": params} | ({"param_names": names} if names else {}))
        param_group.update({option: value for option, value in self.defaults.items() if option not in param_group})
        self.param_groups.append(param_group)

    def _check_new(self, params: list[Any]) -> None:
        for param in params:
            if not isinstance(param, Tensor) and not is_keyed(param):
                raise TypeError(f"each parameter to train must be a Tensor, not {type(param).__name__}")
            if isinstance(param, Tensor) and not (param.is_leaf or param.retains_grad):
                raise ValueError("a parameter was computed from other tensors: train those, or detach() it first")
        distinct = set(map(id, params))
        if len(distinct) < len(params):
            warnings.warn("the same parameter is listed twice in one group", stacklevel=5)
        if not distinct.isdisjoint(map(id, self._parameters())):
            raise ValueError("a parameter of the new group already belongs to another group")

    def state_dict(self) -> StateDict:
        """The state and the groups, with each parameter replaced by its position."""
        for hook in self._hooks_for("state_dict_pre"):
            hook(self)
        numbers: dict[int, int] = {}
        for position, param in enumerate(self._parameters()):
            numbers.setdefault(id(param), position)
        groups = [
            {key: value for key, value in group.items() if key != "params"}
            | {"params": [numbers[id(param)] for param in group["params"]]}
            for group in self.param_groups
        ]
        state = {numbers.get(id(key), key): value for key, value in self.state.items()}
        return self._filtered("state_dict_post", {"state": state, "param_groups": groups})

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Take another optimizer's `state_dict()`. As in torch, its tensors are kept where their dtype fits."""
        state_dict = self._filtered("load_pre", dict(state_dict))
        groups = copy.deepcopy(state_dict["param_groups"])
        saved, own = ([len(group["params"]) for group in side] for side in (groups, self.param_groups))
        if saved != own:
            raise ValueError(f"loaded state dict has parameter groups of sizes {saved}, but the optimizer's are {own}")
        params = dict(zip((number for group in groups for number in group["params"]), self._parameters(), strict=True))
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            state[params.get(key, key)] = _suited_to(params.get(key), value)
        for group, current in zip(groups, self.param_groups, strict=True):
            group["params"] = current["params"]
            for option in ("param_names", *self.defaults):  # an older checkpoint lacks newer options
                if option in current:
                    group.setdefault(option, current[option])
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._hooks_for("load_post"):
            hook(self)

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines += [""] * bool(number) + [f"Parameter Group {number}"]
            lines += [f"    {option}: {group[option]}" for option in sorted(group) if option != "params"]
        return "\n".join([*lines, ")"])

    # Hooks are stored on demand, since wrappers of other optimizers often skip __init__.

    def _hooks_for(self, event: str) -> list[Hook]:
        return list(self.__dict__.get("_hooks_by_event", {}).get(event, {}).values())

    def _register(self, event: str, hook: Hook, prepend: bool = False) -> RemovableHandle:
        hooks = self.__dict__.setdefault("_hooks_by_event", {}).setdefault(event, {})
        earlier, handle = list(hooks), RemovableHandle(hooks, hook)
        for key in earlier if prepend else ():
            hooks[key] = hooks.pop(key)
        return handle

    def _filtered(self, event: str, state_dict: StateDict) -> StateDict:
        for hook in self._hooks_for(event):
            if (replacement := hook(self, state_dict)) is not None:
                state_dict = replacement
        return state_dict

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)` may return new `(args, kwargs)`."""
        return self._register("step_pre", hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after each step."""
        return self._register("step_post", hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` before a state dict is made."""
        return self._register("state_dict_pre", hook, prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state)` on each new state dict. It may return another."""
        return self._register("state_dict_post", hook, prepend)

    def register_load_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state)` before loading. It may return another state."""
        return self._register("load_pre", hook, prepend)

    def register_load_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` after a state dict is loaded."""
        return self._register("load_post", hook, prepend)


def _suited_to(param: object, value: Any, name: object = None) -> Any:
    if isinstance(value, Tensor) and not is_keyed(value):
        follows = (
            isinstance(param, Tensor) and param.is_floating_point() and value.is_floating_point() and name != "step"
        )
        return value.to(param.dtype) if follows else value  # type: ignore[attr-defined]
    if isinstance(value, dict):
        return {key: _suited_to(param, item, key) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_suited_to(param, item) for item in value)
    return copy.deepcopy(value)
