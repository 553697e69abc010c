"""torch's early argument orders, which put scale factors among the tensors: `p.add_(-lr, grad)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atenshim._core.tensor import Tensor

# How many operands each op takes, and the names of the factors in the order that they come.
_SIGNATURES = {
    **dict.fromkeys(("add", "sub"), (2, ("alpha",))),
    **dict.fromkeys(("addcmul", "addcdiv"), (3, ("value",))),
    **dict.fromkeys(("addbmm", "addmm", "addmv", "addr", "baddbmm", "sspaddmm"), (3, ("beta", "alpha"))),
}


def with_old_signature(op_name: str, call: Callable[..., Any]) -> Callable[..., Any]:
    if op_name not in _SIGNATURES:
        return call
    arity, names = _SIGNATURES[op_name]

    def reordering(*args: Any, **kwargs: Any) -> Any:
        if not 0 < len(args) - arity <= len(names) or not isinstance(args[-1], Tensor):
            return call(*args, **kwargs)
        leading = list(args[: 1 - arity])
        input = leading.pop(0 if isinstance(args[0], Tensor) else 1)  # functions put beta before it
        return call(input, *args[1 - arity :], **dict(zip(names, leading, strict=False)), **kwargs)

    return reordering
