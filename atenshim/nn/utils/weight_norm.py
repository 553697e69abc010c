"""Training a weight's length `_g` and direction `_v` apart, through a forward pre-hook."""

from __future__ import annotations

from typing import TYPE_CHECKING

from atenshim._core.arguments import wrap_dim
from atenshim._core.tensor import Tensor
from atenshim.nn.parameter import Parameter
from atenshim.nn.utils._derived import Layer, find_hook, make_permanent, pop_hook, take_parameter

if TYPE_CHECKING:
    from atenshim.nn.modules.module import Module


def slice_norms(weight: Tensor, dim: int) -> Tensor:
    """The norm of each slice along `dim`. As in torch, -1 stands for the whole tensor."""
    if dim == -1:
        return weight.norm()
    others = [other for other in range(weight.ndim) if other != wrap_dim(dim, weight.ndim)]
    return weight.norm(2, others, True).to_dense() if others else weight.abs()


def with_norms(direction: Tensor, norms: Tensor, dim: int) -> Tensor:
    """`direction`, with each slice along `dim` scaled to its norm in `norms`."""
    return direction * (norms / slice_norms(direction, dim))


class WeightNorm:
    """The hook that `weight_norm` adds."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        """The weight that has the direction of `v` and the length `g`."""
        return with_norms(getattr(module, f"{self.name}_v"), getattr(module, f"{self.name}_g"), self.dim)

    def __call__(self, module: Module, _inputs: object) -> None:
        setattr(module, self.name, self.compute_weight(module))


def weight_norm(module: Layer, name: str = "weight", dim: int | None = 0) -> Layer:
    """Replace a parameter by `name_g`, the norm of each slice along `dim`, and `name_v`, the direction."""
    if find_hook(module, WeightNorm, lambda hook: hook.name == name):
        raise RuntimeError(f"'{name}' already has a weight norm")
    hook = WeightNorm(name, dim)
    norms = slice_norms(getattr(module, name), hook.dim)
    direction = take_parameter(module, name)
    module.register_parameter(f"{name}_g", Parameter(norms.detach()))
    module.register_parameter(f"{name}_v", Parameter(direction.detach()))
    module.register_forward_pre_hook(hook)
    hook(module, None)
    return module


def remove_weight_norm(module: Layer, name: str = "weight") -> Layer:
    """Make the weight an ordinary parameter again, with its present value."""
    hook = pop_hook(module, WeightNorm, name, lambda hook: hook.name == name)
    make_permanent(module, name, hook.compute_weight(module), "g", "v")
    return module
