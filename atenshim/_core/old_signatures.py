"""torch's early argument orders, which put scale factors among the tensors: `p.add_(-lr, grad)`."""

from __future__ import annotations

from typing import Any

from atenshim._core.tensor import Tensor

# How many operands each op takes, and the names of the factors in the order that they come.
_SIGNATURES = {
    **dict.fromkeys(("add", "sub"), (2, ("alpha",))),
    **dict.fromkeys(("addcmul", "addcdiv"), (3, ("value",))),
    **dict.fromkeys(("addbmm", "addmm", "addmv", "addr", "baddbmm", "sspaddmm"), (3, ("beta", "alpha"))),
}


def in_current_order(
    name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    arity, factors = _SIGNATURES.get(name.removesuffix("_"), (0, ()))
    if not 0 < len(args) - arity <= len(factors) or not isinstance(args[-1], Tensor):
        return args, kwargs
    leading = list(args[: 1 - arity])
    input = leading.pop(0 if isinstance(args[0], Tensor) else 1)  # functions put beta before it
    return (input, *args[1 - arity :]), dict(**dict(zip(factors, leading, strict=False)), **kwargs)
