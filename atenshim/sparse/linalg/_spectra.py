"""A few eigenpairs or singular triplets, by ARPACK."""

from __future__ import annotations

from typing import Any

import numpy as np

from atenshim._core.derivative import is_recorded
from atenshim._core.tensor import Tensor, wrap
from atenshim._kernels.arrays import Array
from atenshim._kernels.krylov import arpack_failures, scipy_operator
from atenshim._kernels.solvers import LinAlgError
from atenshim._primitives.identity import identity_entries
from atenshim._primitives.linear_operator import Operator
from atenshim._primitives.spectra import basis_size, record_eigenpairs, singular_triplets
from atenshim.sparse.linalg._arguments import checked_columns, checked_matrix
from atenshim.sparse.linalg._direct import factorized
from atenshim.sparse.linalg._preconditioners import Preconditioner, as_linear_map

Seed = int | np.random.Generator | None


def _start(name: str, matrix: Operator, k: int, v0: Tensor | None) -> Array | None:
    """The checked first vector, which is as long as the matrix's shorter side."""
    matrix.require_finite(name)
    if not 0 < k < (limit := min(matrix.shape) - matrix.values.is_complex()):
        raise ValueError(f"{name}: k must be from 1 to {limit - 1}, but is {k}; linalg.eigh and linalg.svd find all")
    side = int(matrix.shape[1] < matrix.shape[0])
    return None if v0 is None else checked_columns(name, "v0", v0, matrix, side)._array.flatten()


def _shifted_inverse(A: Tensor, M: Tensor | None, sigma: float) -> Preconditioner:
    mass = identity_entries(A.dtype, len(A)).tensor() if M is None else M.detach()
    try:
        return factorized(A.detach() - sigma * mass if sigma else A.detach())
    except LinAlgError:
        raise LinAlgError(
            f"eigsh: sigma={sigma} is an eigenvalue, so it cannot be the shift; move it a little"
        ) from None


def eigsh(
    A: Tensor,
    k: int = 6,
    M: Tensor | None = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Tensor | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Preconditioner | None = None,
    OPinv: Preconditioner | None = None,
    mode: str = "normal",
    rng: Seed = None,
) -> Any:
    """`k` rising eigenvalues of Hermitian `A @ x = value * M @ x`, and their vectors as columns.

    `which` picks those of largest or smallest magnitude ("LM", "SM") or value ("LA", "SA"). With `sigma`, "LM" picks
    those nearest to it, which is the quick way to the smallest. Raises LinAlgError if it does not converge.

    Absent cells count as zeros. The results are strided, and their gradient is Hermitian, on the stored entries.

    >>> values, vectors = torch.sparse.linalg.eigsh(torch.arange(0.5, 9).diag().to_sparse_csr(), k=2)
    >>> values, vectors.shape
    (tensor([7.5000, 8.5000]), torch.Size([9, 2]))
    """
    from scipy.sparse.linalg import eigsh as scipy_eigsh

    matrix = checked_matrix("eigsh", A)
    mass = None if M is None else checked_matrix("eigsh", M, like=matrix)
    (mass or matrix).require_finite("eigsh")
    start, dtype, needs_gradient = _start("eigsh", matrix, k, v0), A.dtype.numpy, is_recorded((A, M))
    if needs_gradient and mode == "buckling":
        raise NotImplementedError("eigsh has no gradient in buckling mode")
    if sigma is not None and OPinv is None:
        OPinv = _shifted_inverse(A, M, float(sigma))
    elif sigma is None and M is not None and Minv is None:
        Minv = factorized(M.detach())
    generator = np.random.default_rng(rng or 0)
    with (
        matrix.products(dtype, 2 * basis_size(k, ncv) * len(A)) as product,
        as_linear_map("eigsh", M, matrix, dtype, basis_size(k, ncv) * len(A)) as m,
        as_linear_map("eigsh", Minv, matrix, dtype) as m_inverse,
        as_linear_map("eigsh", OPinv, matrix, dtype) as inverse,
        arpack_failures("eigsh"),
    ):
        maps = {"A": product, "M": m, "Minv": m_inverse, "OPinv": inverse}
        wants_vectors = return_eigenvectors or needs_gradient
        found = scipy_eigsh(
            **{key: apply and scipy_operator(apply, matrix.shape, dtype) for key, apply in maps.items()},
            k=k,
            sigma=None if sigma is None else float(sigma),
            which=which,
            mode=mode,
            ncv=ncv,
            maxiter=maxiter,
            tol=tol,
            return_eigenvectors=wants_vectors,
            rng=generator,
            v0=generator.uniform(-1, 1, len(A)).astype(dtype) if start is None else start,
        )
        if not wants_vectors:
            return wrap(np.sort(found).astype(A.dtype.to_real().numpy))
        order = found[0].argsort(kind="stable")
        X = found[1].take(order, 1)
        if A.is_complex():  # ARPACK takes these for general matrices, and does not make the vectors orthonormal
            X = X @ np.linalg.inv(np.linalg.cholesky(X.conj().T @ (X if m is None else m(X, False)), upper=True))
    values, vectors = wrap(found[0][order].astype(A.dtype.to_real().numpy)), wrap(np.ascontiguousarray(X, dtype))

    def shifted_inverse(x: Array) -> Array:
        with as_linear_map("eigsh", OPinv, matrix, x.dtype) as apply:
            assert apply is not None
            return apply(x, False)

    record_eigenpairs(matrix, mass, values, vectors, None if sigma is None else shifted_inverse)
    return (values, vectors) if return_eigenvectors else values


def svds(
    A: Tensor,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Tensor | None = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Seed = None,
    options: dict[str, Any] | None = None,
    *,
    random_state: Seed = None,
) -> Any:
    """U, S and Vh for the `k` largest singular values, or with `which="SM"` the smallest. S rises, as in SciPy.

    `return_singular_vectors` may be False for S alone, or "u" or "vh" for None in place of the other side.

    Absent cells count as zeros. The results are strided, and their gradient covers the stored entries.

    >>> U, S, Vh = torch.sparse.linalg.svds(torch.arange(0.5, 9).diag().to_sparse_csr(), k=2)
    >>> S, Vh.shape
    (tensor([7.5000, 8.5000]), torch.Size([2, 9]))
    """
    matrix = checked_matrix("svds", A, square=False)
    if return_singular_vectors not in (True, False, "u", "vh"):
        raise ValueError(f"svds: return_singular_vectors must be a bool, 'u' or 'vh', not {return_singular_vectors!r}")
    if rng is not None and random_state is not None:
        raise TypeError("svds(): random_state is another name for rng, so give only one")
    settings = {"tol": tol, "which": which, "maxiter": maxiter, "solver": solver, "options": options}
    U, S, V = singular_triplets(
        matrix, k, ncv, v0=_start("svds", matrix, k, v0), rng=rng or random_state or 0, **settings
    )
    if not return_singular_vectors:
        return S
    return None if return_singular_vectors == "vh" else U, S, None if return_singular_vectors == "u" else V.mH
