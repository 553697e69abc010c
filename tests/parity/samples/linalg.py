"""Linear algebra. Vectors are compared up to their unspecified signs, through the projections that they span."""

from itertools import product

import torch

from tests.parity.tables import by_name, deliberate, op_db_call, refused, samples


def projections(vectors):
    """v @ v.mH for each column v."""
    return vectors.unsqueeze(-2) * vectors.conj().unsqueeze(-3)


@op_db_call("svd", "linalg.svd")
def singular_triplets(torch, name, input, args, kwargs):
    U, S, V = by_name(name)(torch, input, args, kwargs)
    V, rank = V if name == "svd" else V.mH, S.shape[-1]
    left, right = U[..., :rank], V[..., :rank]
    pairs = left.unsqueeze(-2) * right.conj().unsqueeze(-3)
    return S, pairs, projections(left), projections(right), (U.mH @ U).detach(), (V.mH @ V).detach()


@op_db_call("linalg.eigh")
def hermitian_eigenpairs(torch, name, input, args, kwargs):
    values, vectors = by_name(name)(torch, input, args, kwargs)
    return values, projections(vectors)


@op_db_call("linalg.eig", "linalg.eigvals")
def ordered_eigenpairs(torch, name, input, args, kwargs):
    result = by_name(name)(torch, input, args, kwargs)
    values = result if name == "linalg.eigvals" else result.eigenvalues
    order = (values.real + 0.37 * values.imag).argsort(-1)
    if name == "linalg.eigvals":
        return values.gather(-1, order)
    vectors = result.eigenvectors
    return values.gather(-1, order), projections(vectors.gather(-1, order.unsqueeze(-2).expand(vectors.shape)))


@op_db_call("linalg.pinv")
def pseudoinverse(torch, name, input, args, kwargs):
    """The singular variant gives two factors, so that a change keeps the rank."""
    return by_name(name)(torch, input @ args[0].mT if args else input, (), kwargs)


@op_db_call("svd_lowrank", "pca_lowrank")
def approximation(torch, name, input, args, kwargs):
    U, S, V = by_name(name)(torch, input @ args[0].mT, (), kwargs)
    return S, (U * S.unsqueeze(-2)) @ V.mH


deliberate("matrix-exp-halves", "matrix_exp", when=lambda _, dtype: dtype is torch.bfloat16)


def random(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(len(shape) + sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator).requires_grad_()


def call(name, *args, **kwargs):
    return lambda torch, input, *rest: by_name(name)(torch, input, (*rest, *args), kwargs)


SINGULAR = torch.tensor([[[2.0, 1], [1, 2]], [[1, 2], [2, 4]]], dtype=torch.float64)


@samples("linalg_inv", "linalg_cholesky", check=refused)
@samples("linalg_lu_factor", "linalg_slogdet", "linalg_matrix_rank")
def failures_and_bad_matrices(name):
    for matrix in (SINGULAR, torch.ones(3), torch.eye(2, 3), torch.eye(2).long(), torch.eye(2).half()):
        yield call(name.replace("_", ".", 1)), matrix


@samples("linalg_inv_ex", "linalg_cholesky_ex", "linalg_lu_factor_ex", "linalg_solve_ex")
def failure_codes(name):
    sides = [torch.ones(2).double()] if "solve" in name else []
    run = call(name.replace("_", ".", 1))
    yield lambda *args: (run(*args)[0][0], run(*args).info), SINGULAR, *sides
    yield call(name.replace("_", ".", 1), check_errors=True), SINGULAR, *sides


@samples("linalg_cholesky", "linalg_svdvals", check=refused)
def not_finite(name):
    yield call(name.replace("_", ".", 1)), torch.full((2, 2), torch.nan)


@samples("linalg_cond")
def condition_numbers():
    for p in (None, -2, "fro", "nuc", 1, -1, torch.inf, -torch.inf, 3):
        yield call("linalg.cond", p), random(2, 3, 3)
    yield call("linalg.cond", 1), SINGULAR


@samples("chain_matmul", "ger", "lu", "inverse", "det", "slogdet", "matrix_power", "linalg_matrix_exp")
def other_spellings(name):
    operands = {"chain_matmul": [random(2, 5), random(5, 1), random(1, 3)], "ger": [random(2), random(3)]}
    operands["matrix_power"] = [random(3, 3), -3]
    yield call(name.replace("linalg_", "linalg.")), *operands.get(name, [random(3, 3)])


@samples("svd_lowrank", "pca_lowrank")
def truncation_draws_as_torch_does(name):
    for matrix in (random(9, 6), random(6, 9), random(9, 6).detach().relu().to_sparse()):
        yield lambda torch, A: [part.abs() for part in getattr(torch, name)(A, q=2, niter=1)], matrix


@samples("einsum")
def equations():
    sizes = {"i": 2, "j": 3, "k": 4, "l": 5, "b": 2, "A": 3, ".": 2}
    for equation, dtype in product(
        ("ij,jk,kl->il", "ij,kl,jk", "bij,bkj,b->bki", "iij,jA", "ijij->j", "...j,j...", "i...,...->i", ",i,->i"),
        (torch.float64, torch.complex128),
    ):
        inputs = equation.split("->")[0].replace("...", "..").split(",")
        operands = [random(*(sizes[label] for label in labels), dtype=dtype) for labels in inputs]
        yield lambda torch, *args: torch.einsum(*args), equation, *operands
    for arguments in (
        ("ij,ij->j", random(1, 3), random(2, 3)),
        ("ij,jk", random(2, 1), random(3, 4)),
        ("...i,...i->...", random(4, 1, 2), random(3, 2)),
        (" i j -> j ", [torch.ones(2, 3, dtype=torch.int32)]),
        (random(2, 3), [0, 30], random(3, 4), [30, 2]),
        (random(2, 3, 4), [..., 1], random(4), [1], [1, ...]),
        *(
            (equation, *[torch.full((2, 2), 9, dtype=torch.uint8)] * 2)
            for equation in ("ij,kl->ik", "ij,jk->", "ij,jk")
        ),
        (random(2), [52]),
        *(
            (bad, random(2, 3))
            for bad in ("i", "ijk", "ii", "i1", "ij->k", "ij->ii", "i..j", "...i...", "ij,j", "ij-j")
        ),
        ("ij,ij", random(2, 3), random(2, 4)),
        ("ij,jk", random(2, 3), random(3, 4, dtype=torch.float32)),
        ("ij",),
    ):
        yield lambda torch, *args: torch.einsum(*args), *arguments
