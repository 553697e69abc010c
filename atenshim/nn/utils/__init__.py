"""torch.nn.utils."""

from typing import TYPE_CHECKING

from atenshim._missing import missing_name as _missing_name
from atenshim.nn.utils import parametrizations, parametrize, prune, rnn, stateless
from atenshim.nn.utils.clip_grad import (
    clip_grad_norm,
    clip_grad_norm_,
    clip_grad_value_,
    clip_grads_with_norm_,
    get_total_norm,
)
from atenshim.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from atenshim.nn.utils.init import skip_init
from atenshim.nn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from atenshim.nn.utils.weight_norm import remove_weight_norm, weight_norm

# fmt: off
__all__ = [
    "clip_grad_norm", "clip_grad_norm_", "clip_grad_value_", "clip_grads_with_norm_", "get_total_norm",
    "parameters_to_vector", "parametrizations", "parametrize", "prune", "remove_spectral_norm", "remove_weight_norm",
    "rnn", "skip_init", "spectral_norm", "stateless", "vector_to_parameters", "weight_norm",
]
# fmt: on

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing_name("torch.nn.utils", name)
