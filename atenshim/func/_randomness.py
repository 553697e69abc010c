"""Random numbers under vmap. A mode catches the calls, since one such as `randn(3)` has no batched operand."""

from __future__ import annotations

from typing import Any

import atenshim
from atenshim._core.arguments import int_tuple
from atenshim._core.overriding import TorchFunctionMode
from atenshim.func._batched import Call, Level

_CELL_BY_CELL = {
    *("rand_like", "randn_like", "randint_like", "bernoulli", "poisson", "_standard_gamma", "dropout", "dropout_"),
    *("uniform_", "normal_", "random_", "bernoulli_", "exponential_", "cauchy_", "log_normal_", "geometric_"),
    *("alpha_dropout", "alpha_dropout_"),
}
_DRAWING = _CELL_BY_CELL | {
    *("rand", "randn", "randint", "randperm", "normal", "multinomial", "_sample_dirichlet"),
    *("feature_dropout", "feature_dropout_", "feature_alpha_dropout", "feature_alpha_dropout_"),
}
_MAY_DRAW = ("dropout", "gumbel", "attention")  # in the names of nn.functional's composites of those


class Randomness(TorchFunctionMode):
    """Refuses random ops, or gives the samples the same numbers or different ones, as the level says."""

    def __init__(self, level: Level) -> None:
        self.level = level

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if getattr(func, "__module__", None) == "atenshim.nn.functional" and any(part in name for part in _MAY_DRAW):
            with self:
                return func.__wrapped__(*args, **kwargs)
        if name not in _DRAWING:
            return func(*args, **kwargs)
        if self.level.randomness == "error":
            raise RuntimeError(f"{name}() is random, so vmap needs randomness='same' or randomness='different'")
        call = Call(func, args, kwargs, self.level)
        if call.writes and not self.level.owns(args[0]) and self.level.randomness == "different":
            raise RuntimeError(f"{name}() cannot write different numbers for each sample into one shared tensor")
        return self._same(call) if self.level.randomness == "same" else self._different(call)

    def _same(self, call: Call) -> Any:
        if not any(map(self.level.owns, call.tensors)):
            return call.func(*call.args, **call.kwargs)
        generator = call.kwargs.get("generator") or atenshim.default_generator
        state = generator.get_state()
        return call.looped(before_each=lambda: generator.set_state(state))

    def _different(self, call: Call) -> Any:
        if call.name in ("rand", "randn"):
            size = int_tuple(call.args, call.kwargs.pop("size", None))
            return call.result(call.func(self.level.size, *size, **call.kwargs))
        if call.name in (*_CELL_BY_CELL, "normal") and len({tensor._shape for tensor in call.tensors}) == 1:
            return call.mapped(self.level.batch_of)
        return call.looped()
