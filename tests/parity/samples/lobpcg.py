import torch

from tests.parity.tables import samples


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
    yield call, A, {"k": 2, "method": "basic", "tol": 1e-7, "ortho_iparams": {"ortho_i_max": 2}}
    yield call, A, {"k": 7}
