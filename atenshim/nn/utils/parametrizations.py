"""Weight norm and spectral norm as parametrizations, which `parametrize.remove_parametrizations` takes off again."""

from __future__ import annotations

from functools import partial
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim.nn import functional as F
from atenshim.nn.modules.module import Module
from atenshim.nn.utils.parametrize import Layer, register_parametrization
from atenshim.nn.utils.spectral_norm import (
    as_matrix,
    check_iterations,
    first_guesses,
    iterate,
    output_dim,
    singular_value,
)
from atenshim.nn.utils.weight_norm import slice_norms, with_norms

_WARM_UP = 15  # torch's number of power iterations before the first use


def _tensor_of(module: Module, name: str) -> Tensor:
    if not isinstance(tensor := getattr(module, name, None), Tensor):
        raise ValueError(f"this {type(module).__name__} has no parameter or buffer '{name}'")
    return tensor


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return with_norms(weight_v, weight_g, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return slice_norms(weight, self.dim), weight


def _rename_hook_form_keys(name: str, _module: Module, state: dict[str, Any], prefix: str, *_rest: Any) -> None:
    keys = [f"{prefix}{name}_g", f"{prefix}{name}_v"]
    for position, key in enumerate(keys if all(key in state for key in keys) else ()):
        state[f"{prefix}parametrizations.{name}.original{position}"] = state.pop(key)


def weight_norm(module: Layer, name: str = "weight", dim: int | None = 0) -> Layer:
    """Train the norm of each slice along `dim` apart from its direction. State saved from the hook form loads too."""
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module.register_load_state_dict_pre_hook(partial(_rename_hook_form_keys, name))
    return module


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        super().__init__()
        check_iterations(n_power_iterations)
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim, eps
        matrix = as_matrix(weight, dim)
        if weight.ndim > 1:
            for name, guess in zip(("_u", "_v"), first_guesses(matrix, eps), strict=True):
                self.register_buffer(name, guess)
            iterate(matrix, self._u, self._v, _WARM_UP, eps)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        matrix = as_matrix(weight, self.dim)
        if self.training:
            iterate(matrix, self._u, self._v, self.n_power_iterations, self.eps)
        return weight / singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: Layer, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Layer:
    """Divide a tensor by an estimate of its largest singular value, which each read in training mode improves."""
    norm = _SpectralNorm(_tensor_of(module, name), n_power_iterations, output_dim(module, dim), eps)
    return register_parametrization(module, name, norm)
