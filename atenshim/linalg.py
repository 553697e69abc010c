"""torch.linalg."""

from typing import TYPE_CHECKING, Any

from atenshim._core.registry import publish as _publish
from atenshim._kernels.solvers import LinAlgError
from atenshim._missing import missing_name
from atenshim._ops.linalg.cholesky import linalg_cholesky as cholesky
from atenshim._ops.linalg.cholesky import linalg_cholesky_ex as cholesky_ex
from atenshim._ops.linalg.determinant import linalg_det as det
from atenshim._ops.linalg.determinant import linalg_slogdet as slogdet
from atenshim._ops.linalg.eigen import linalg_eig as eig
from atenshim._ops.linalg.eigen import linalg_eigh as eigh
from atenshim._ops.linalg.eigen import linalg_eigvals as eigvals
from atenshim._ops.linalg.eigen import linalg_eigvalsh as eigvalsh
from atenshim._ops.linalg.least_squares import linalg_lstsq as lstsq
from atenshim._ops.linalg.least_squares import linalg_matrix_rank as matrix_rank
from atenshim._ops.linalg.least_squares import linalg_pinv as pinv
from atenshim._ops.linalg.lu import linalg_lu as lu
from atenshim._ops.linalg.lu import linalg_lu_factor as lu_factor
from atenshim._ops.linalg.lu import linalg_lu_factor_ex as lu_factor_ex
from atenshim._ops.linalg.lu import linalg_lu_solve as lu_solve
from atenshim._ops.linalg.matmul import matmul
from atenshim._ops.linalg.norms import linalg_cond as cond
from atenshim._ops.linalg.norms import linalg_matrix_norm as matrix_norm
from atenshim._ops.linalg.norms import linalg_norm as norm
from atenshim._ops.linalg.powers import linalg_matrix_exp as matrix_exp
from atenshim._ops.linalg.powers import linalg_matrix_power as matrix_power
from atenshim._ops.linalg.products import linalg_cross as cross
from atenshim._ops.linalg.products import linalg_multi_dot as multi_dot
from atenshim._ops.linalg.products import linalg_vecdot as vecdot
from atenshim._ops.linalg.qr import linalg_qr as qr
from atenshim._ops.linalg.solve import linalg_inv as inv
from atenshim._ops.linalg.solve import linalg_inv_ex as inv_ex
from atenshim._ops.linalg.solve import linalg_solve as solve
from atenshim._ops.linalg.solve import linalg_solve_ex as solve_ex
from atenshim._ops.linalg.solve import linalg_solve_triangular as solve_triangular
from atenshim._ops.linalg.svd import linalg_svd as svd
from atenshim._ops.linalg.svd import linalg_svdvals as svdvals
from atenshim._ops.linalg.tensors import linalg_diagonal as diagonal
from atenshim._ops.linalg.tensors import linalg_tensorinv as tensorinv
from atenshim._ops.linalg.tensors import linalg_tensorsolve as tensorsolve
from atenshim._ops.reduction.norms import linalg_vector_norm as vector_norm

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "inv_ex",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vecdot",
    "vector_norm",
]


_publish(globals())

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_name("torch.linalg", name)
