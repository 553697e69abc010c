"""torch.func: transforms that turn a function into its gradient, Jacobian or batched form. They nest in any order."""

from typing import TYPE_CHECKING

from atenshim._core.registry import publish as _publish
from atenshim._missing import missing_name as _missing_name
from atenshim.func._derivatives import grad, grad_and_value, hessian, jacfwd, jacrev, jvp, linearize, vjp
from atenshim.func._modules import functional_call, replace_all_batch_norm_modules_, stack_module_state
from atenshim.func._vmap import vmap

# fmt: off
__all__ = [
    "functional_call", "grad", "grad_and_value", "hessian", "jacfwd", "jacrev", "jvp", "linearize",
    "replace_all_batch_norm_modules_", "stack_module_state", "vjp", "vmap",
]
# fmt: on

_publish(globals())

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing_name("torch.func", name)
