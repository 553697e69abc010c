import torch

from tests.parity.tables import op_db_call, samples


def rebuilt(U, S, V):
    return S, (U * S.unsqueeze(-2)) @ V.mH


@op_db_call("svd_lowrank", "pca_lowrank")
def low_rank_product(torch, name, input, args, kwargs):
    """op_db gives the matrix as two factors. Singular vectors have no fixed sign, so compare their product."""
    torch.manual_seed(0)
    wide = torch.promote_types(input.dtype, torch.float64)  # single-precision draws differ in their last bit
    return rebuilt(*getattr(torch, name)(input.to(wide) @ args[0].to(wide).mT, **kwargs))[1].detach().to(input.dtype)


@samples("svd_lowrank", "pca_lowrank")
def low_rank(name):
    def call(torch, A, kwargs):
        torch.manual_seed(1)
        return rebuilt(*getattr(torch, name)(A, **kwargs))

    tall = torch.randn(12, 7, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).relu()
    for A in (tall, tall.T, tall.to_sparse(), tall.T.to_sparse(), tall.clone().requires_grad_()):
        for kwargs in ({}, {"q": 3, "niter": 0}, {"M": tall[0, 0]} if name == "svd_lowrank" else {"center": False}):
            yield call, A, kwargs
    yield call, tall, {"q": 9}


@samples("lobpcg")
def lobpcg():
    def call(torch, A, kwargs):
        torch.manual_seed(0)
        values, vectors = torch.lobpcg(A, **kwargs)
        return values.float(), vectors.abs().half()

    ones = torch.ones(19, dtype=torch.float64)
    A, B = torch.arange(2.0, 22).diag() + ones.diag(1) + ones.diag(-1), torch.linspace(2, 1, 20).double().diag()
    for matrix in (A, A.to_sparse(), torch.stack([A, A + B])):
        yield call, matrix, {"k": 2}
    yield call, A, {"largest": False, "n": 3, "iK": A.inverse()}
    yield call, A.to_sparse(), {"B": B.to_sparse(), "X": A[:, :2].cos()}
    yield call, A, {"k": 7}
