"""torch.masked: reductions and normalisations that see only the cells which a mask selects."""

from typing import TYPE_CHECKING

from atenshim._core.registry import publish as _publish
from atenshim._missing import missing_name as _missing_name
from atenshim.masked._cellwise import cumprod, cumsum, log_softmax, logaddexp, normalize, softmax, softmin
from atenshim.masked._reductions import amax, amin, argmax, argmin, logsumexp, mean, median, norm, prod, std, sum, var

# fmt: off
__all__ = [
    "amax", "amin", "argmax", "argmin", "cumprod", "cumsum", "log_softmax", "logaddexp", "logsumexp", "mean", "median",
    "norm", "normalize", "prod", "softmax", "softmin", "std", "sum", "var",
]
# fmt: on

_publish(globals(), overridable_functions=True)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing_name("torch.masked", name)
