"""torch.special: the special functions, under SciPy's names."""

from typing import TYPE_CHECKING, Any

from atenshim._core.registry import publish as _publish
from atenshim._missing import missing_name
from atenshim._ops.pointwise.exponentials import exp2, expm1, log1p, logit, xlogy
from atenshim._ops.pointwise.exponentials import sigmoid as expit
from atenshim._ops.pointwise.exponentials import special_xlog1py as xlog1py
from atenshim._ops.pointwise.rounding import round
from atenshim._ops.pointwise.special_functions import digamma, erf, erfc, erfinv, i0, polygamma
from atenshim._ops.pointwise.special_functions import digamma as psi
from atenshim._ops.pointwise.special_functions import igamma as gammainc
from atenshim._ops.pointwise.special_functions import igammac as gammaincc
from atenshim._ops.pointwise.special_functions import lgamma as gammaln
from atenshim._ops.pointwise.special_functions import mvlgamma as multigammaln
from atenshim._ops.pointwise.special_functions import special_entr as entr
from atenshim._ops.pointwise.special_functions import special_erfcx as erfcx
from atenshim._ops.pointwise.special_functions import special_i0e as i0e
from atenshim._ops.pointwise.special_functions import special_i1 as i1
from atenshim._ops.pointwise.special_functions import special_i1e as i1e
from atenshim._ops.pointwise.special_functions import special_log_ndtr as log_ndtr
from atenshim._ops.pointwise.special_functions import special_ndtr as ndtr
from atenshim._ops.pointwise.special_functions import special_ndtri as ndtri
from atenshim._ops.pointwise.special_functions import special_zeta as zeta
from atenshim._ops.pointwise.trigonometry import sinc
from atenshim._ops.reduction.softmax import log_softmax, logsumexp, softmax

__all__ = [
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "exp2",
    "expit",
    "expm1",
    "gammainc",
    "gammaincc",
    "gammaln",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "log1p",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "round",
    "sinc",
    "softmax",
    "xlog1py",
    "xlogy",
    "zeta",
]


_publish(globals())

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_name("torch.special", name)
