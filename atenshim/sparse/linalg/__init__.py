"""SciPy's sparse solvers on tensors of any layout, with gradients on the stored entries."""

from atenshim._core.registry import publish as _publish
from atenshim.linalg import LinAlgError
from atenshim.sparse.linalg._direct import Factorization, factorized
from atenshim.sparse.linalg._exponential import expm_multiply
from atenshim.sparse.linalg._iterative import bicgstab, cg, gmres, lsmr, minres
from atenshim.sparse.linalg._spectra import eigsh, svds

__all__ = [
    "Factorization",
    "LinAlgError",
    "bicgstab",
    "cg",
    "eigsh",
    "expm_multiply",
    "factorized",
    "gmres",
    "lsmr",
    "minres",
    "svds",
]

_publish(globals())
