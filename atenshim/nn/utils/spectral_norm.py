"""Dividing a weight by its largest singular value, through a forward pre-hook."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from atenshim._core.grad_mode import no_grad
from atenshim._core.tensor import Tensor
from atenshim.nn import functional as F
from atenshim.nn.utils._derived import Layer, find_hook, make_permanent, pop_hook, take_parameter

if TYPE_CHECKING:
    from atenshim.nn.modules.module import Module


def output_dim(module: Module, dim: int | None) -> int:
    """The dim of a weight that runs over the outputs, unless `dim` names one."""
    return int(getattr(module, "transposed", False) is True) if dim is None else dim


def check_iterations(count: int) -> None:
    """Refuse a count of power iterations that is not positive."""
    if count < 1:
        raise ValueError(f"n_power_iterations must be positive, but is {count}")


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    """The weight as a matrix with one row for each index of `dim`."""
    return weight.movedim(dim, 0).reshape(weight.size(dim), -1)


def first_guesses(matrix: Tensor, eps: float) -> list[Tensor]:
    """Random unit vectors to stand for the left and right singular vectors."""
    return [F.normalize(matrix.new_zeros(size).to_dense().normal_(), dim=0, eps=eps) for size in matrix.shape]


@no_grad()
def iterate(matrix: Tensor, left: Tensor, right: Tensor, count: int, eps: float) -> None:
    """Improve the singular vectors in place by the power method, the left one first."""
    for _ in range(count):
        left.copy_(F.normalize(matrix @ right, dim=0, eps=eps))
        right.copy_(F.normalize(matrix.mH @ left, dim=0, eps=eps))


def singular_value(matrix: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """The largest singular value, as estimated from guesses at its two vectors."""
    # On copies, since the next call writes to the vectors and may come before this one's backward pass.
    return left.clone().vdot(matrix @ right.clone())


class SpectralNorm:
    """The hook that `spectral_norm` adds."""

    def __init__(self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        check_iterations(n_power_iterations)
        self.name, self.n_power_iterations, self.dim, self.eps = name, n_power_iterations, dim, eps

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        """The original weight, divided by the estimate of its largest singular value."""
        weight: Tensor = getattr(module, f"{self.name}_orig")
        matrix, left, right = as_matrix(weight, self.dim), *(getattr(module, f"{self.name}_{side}") for side in "uv")
        if do_power_iteration:
            iterate(matrix.mH, right, left, self.n_power_iterations, self.eps)
        return weight / singular_value(matrix, left, right)

    def __call__(self, module: Module, _inputs: object) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))


class SpectralNormStateDictHook:
    """Marks a state dict with its format, without which torch takes it for an older one."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, _module: Module, _state: object, _prefix: str, metadata: dict[str, Any]) -> None:
        metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = 1


class SpectralNormLoadStateDictPreHook:
    """Found in layers that torch pickled, where it converts the state of torch 0.4. Here such state lacks a key."""

    def __call__(self, *_args: object) -> None:
        """State in the present format needs no conversion."""


def spectral_norm(
    module: Layer, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Layer:
    """Divide a parameter by an estimate of its largest singular value, which each training call improves."""
    if find_hook(module, SpectralNorm, lambda hook: hook.name == name):
        raise RuntimeError(f"'{name}' already has a spectral norm")
    hook = SpectralNorm(name, n_power_iterations, output_dim(module, dim), eps)
    left, right = first_guesses(as_matrix(getattr(module, name), hook.dim), eps)
    module.register_parameter(f"{name}_orig", weight := take_parameter(module, name))
    module.register_buffer(f"{name}_u", left)
    module.register_buffer(f"{name}_v", right)
    setattr(module, name, weight.data)  # so that an initialiser still reaches it
    module.register_forward_pre_hook(hook)
    module.register_state_dict_post_hook(SpectralNormStateDictHook(hook))
    return module


def remove_spectral_norm(module: Layer, name: str = "weight") -> Layer:
    """Make the weight an ordinary parameter again, with its present value."""
    hook = pop_hook(module, SpectralNorm, name, lambda hook: hook.name == name)
    for key in [key for key, marker in module._state_dict_hooks.items() if getattr(marker, "fn", None) is hook]:
        del module._state_dict_hooks[key]
    make_permanent(module, name, hook.compute_weight(module, do_power_iteration=False), "orig", "u", "v")
    return module
