"""Dense linear algebra on LAPACK, and the contractions that are built from products."""

from atenshim._ops.linalg import (
    cholesky,
    contraction,
    determinant,
    distances,
    eigen,
    einsum,
    fourier,
    least_squares,
    lobpcg,
    low_rank,
    lu,
    matmul,
    matrices,
    norms,
    powers,
    products,
    qr,
    solve,
    svd,
    tensors,
)
