"""PyTorch's sparse API on SciPy and NumPy: `import atenshim as torch`."""

import math as _math
from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from atenshim import _blas, _interop, _ops, _python, _stored, c10  # noqa: F401 - importing them declares every op and method
from atenshim._core.base import TensorBase as TensorBase
from atenshim._core.grad_mode import enable_grad as enable_grad
from atenshim._core.grad_mode import inference_mode as inference_mode
from atenshim._core.grad_mode import is_grad_enabled as is_grad_enabled
from atenshim._core.grad_mode import is_inference_mode_enabled as is_inference_mode_enabled
from atenshim._core.grad_mode import no_grad as no_grad
from atenshim._core.grad_mode import set_grad_enabled as set_grad_enabled
from atenshim._core.registry import publish as _publish
from atenshim._core.registry import top_level_names as _top_level_names
from atenshim._core.size import Size as Size
from atenshim._core.tensor import Tensor as Tensor
from atenshim._kernels.pool import get_num_threads as get_num_threads
from atenshim._kernels.pool import set_num_threads as set_num_threads
from atenshim._missing import stand_in as _stand_in
from atenshim.c10.defaults import get_default_dtype as get_default_dtype
from atenshim.c10.defaults import set_default_dtype as set_default_dtype
from atenshim.c10.promotion import can_cast as can_cast
from atenshim.c10.promotion import promote_types as promote_types

__version__ = "0.2.0"

dtype = c10.ScalarType
layout = c10.Layout
device = c10.Device
memory_format = c10.MemoryFormat
pi, e, inf, nan, newaxis = _math.pi, _math.e, _math.inf, _math.nan, None

# These load on first use, to keep `import atenshim` quick.
_NAMESPACES = (
    *("autograd", "backends", "cuda", "io", "jit", "library", "linalg", "memory", "nn", "ops", "optim", "random"),
    *("serialization", "sparse", "special", "testing", "types", "utils", "version", "_C", "array_api", "dask", "fft"),
    *("amp", "multiprocessing", "overrides", "return_types", "func", "masked", "distributions", "torch_version"),
    *("__config__", "_dynamo", "_tensor_str", "compiler", "extensions", "futures", "fx", "storage"),
)
_LAZY_NAMES = {
    "save": "serialization",
    "load": "serialization",
    "MapTensor": "_tables",
    "compile": "compiler",
    "vmap": "func",
    "redirect": "_cli.redirect",
    "OutOfMemoryError": "cuda",
    "autocast": "amp",
    "GradScaler": "amp",
}

if TYPE_CHECKING:
    from atenshim._names import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name in _NAMESPACES:
            return _import_module(f"atenshim.{name}")
        if name in _LAZY_NAMES:
            return getattr(_import_module(f"atenshim.{_LAZY_NAMES[name]}"), name)
        if name == "torch":  # torch's package imports itself, and some programs rely on that
            return _import_module(__name__)
        if name == "__all__":  # only for `import *`, which has to load the lazy names
            return [public for public in __dir__() if public[0] != "_" and public not in _NAMESPACES]
        return _stand_in("torch", name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_NAMESPACES, *_LAZY_NAMES} - {"TYPE_CHECKING", "Any", "dask"})  # dask is optional

    globals().update(_top_level_names())
    _publish(globals())
