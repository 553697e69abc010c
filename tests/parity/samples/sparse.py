"""`torch.sparse`."""

import torch

from tests.parity.sparse_overloads import FORMS, FULL, HYBRID, K, M, hybrid, uncoalesced
from tests.parity.sparse_rules import assert_sparse_parity
from tests.parity.tables import samples

PLAIN = [FORMS[key] for key in ("coo", "uncoalesced", "csr")]


def leaf(x):
    return x.clone().requires_grad_()


def in_sparse(name):
    return lambda torch, *args: getattr(torch.sparse, name)(*args[:-1], **args[-1])


@samples("_sparse_mm", check=assert_sparse_parity)
def mm():
    call = in_sparse("mm")
    for form in FORMS.values():
        yield call, form(M), FULL, {}
        yield call, FULL, form(M), {}
    for form in PLAIN:
        for other in (leaf(FULL), leaf(FULL[:, :1]), FULL[:, :0], FULL[:3], FULL.float()):
            yield call, leaf(form(M)), other, {}
        yield call, leaf(form(M * 0)), leaf(FULL), {}
    yield call, leaf(M.to_sparse()), leaf(K.to_sparse()), {}
    for form in (FORMS["csr"], FORMS["csr32"]):
        for reduce in ("sum", "mean", "amax", "amin", "max", "min", "median"):
            yield call, leaf(form(M)), leaf(FULL - 2), reduce, {}
    yield call, M.to_sparse_csr(), FULL, {"reduce": "mean"}


@samples("_sparse_addmm", check=assert_sparse_parity)
def addmm():
    for form in PLAIN:
        for start in (K, K[0], K[0, 0], K[:3]):
            for scales in ({}, {"beta": 0.5, "alpha": -2}, {"beta": 0}):
                yield in_sparse("addmm"), leaf(start), leaf(form(M)), leaf(FULL), scales


@samples("sparse_sampled_addmm", check=assert_sparse_parity)
def sampled_addmm():
    call, mask = in_sparse("sampled_addmm"), M.to_sparse_csr()
    for scales in ({}, {"beta": 0}, {"beta": 2, "alpha": -1}):
        yield call, leaf(mask), leaf(FULL[:, :2]), leaf(K[:2]), scales
    yield call, mask, torch.stack([FULL, K]), torch.stack([K, -K]), {}
    yield call, mask, FULL[:, :0], K[:0], {}
    for first, second in ((FULL[:3], K), (FULL, K[:3]), (FULL.float(), K), (FULL[0], K)):
        yield call, mask, first, second, {}


@samples("_sparse_sum", check=assert_sparse_parity)
def sparse_sum():
    call = in_sparse("sum")
    for x in (M.to_sparse(), uncoalesced(M), HYBRID.to_sparse(), hybrid(uncoalesced), (M * 0).to_sparse()):
        for dim in (None, 0, -1, (0, 1), [1], 3, (0, 0)):
            yield call, leaf(x), {"dim": dim}
            yield call, x, {"dim": dim, "dtype": torch.float32}
    for dtype in (torch.int8, torch.bool):
        for dim in (None, 0, (0, 1)):
            yield call, (K * 20 + 40 * (K == 2)).to(dtype).to_sparse(), {"dim": dim}
        yield call, K.to(dtype).to_sparse(1), {"dim": 0}


@samples("_sparse_softmax", "_sparse_log_softmax", check=assert_sparse_parity)
def softmax(name):
    call = in_sparse(name.removeprefix("_sparse_"))
    for x in (M.to_sparse(), uncoalesced(M), HYBRID.to_sparse(), hybrid(uncoalesced), (M * 0).to_sparse()):
        for dim in range(x.ndim):
            yield call, leaf(x), dim, {}
        yield call, x, -1, {}
        yield call, x, {"dim": 0, "dtype": torch.float32}
    yield call, (M * 1000).to_sparse(), 1, {}
    yield call, M.to_sparse(), 2, {}


@samples("_spdiags")
def spdiags():
    call, offsets = in_sparse("spdiags"), torch.tensor([0, -1, 2, 1])
    for shape in ((4, 4), (3, 6), (6, 4), (4,)):
        for layout in (None, torch.sparse_coo, torch.sparse_csr, torch.sparse_csc):
            yield call, K, offsets, shape, {"layout": layout}
    yield call, K[0].long(), offsets[1], (4, 4), {}
    for wrong in (offsets[:3], offsets * 0, offsets.float(), offsets[None]):
        yield call, K, wrong, (4, 4), {}
    yield call, K, offsets, (4, 4), {"layout": torch.strided}


@samples("smm", check=assert_sparse_parity)
def smm():
    for x in (M.to_sparse(), uncoalesced(M), (M * 0).to_sparse()):
        for other in (FULL, K[:, :2], FULL[:3]):
            yield lambda torch, x, other: torch.smm(x, other), x, other


@samples("sparse_attention")
def attention():
    """torch has none, so its side masks the dense scores."""

    def call(library, query, key, value, pattern):
        if library is not torch:
            return library.sparse.attention(query, key, value, pattern)
        return torch.nn.functional.scaled_dot_product_attention(query, key, value, pattern.to_dense() != 0)

    for form in PLAIN:
        yield call, leaf(FULL.sin()), leaf(K), leaf(FULL[:, :3]), form(M)


@samples("_spsolve")
def spsolve():
    """torch has it on CUDA alone, so its side solves the dense system."""

    def call(library, matrix, rhs):
        return torch.linalg.solve(matrix.to_dense(), rhs) if library is torch else library.sparse.spsolve(matrix, rhs)

    for form in FORMS.values():
        yield call, form(K + 5 * torch.eye(4)), leaf(FULL[0])
    yield call, M.to_sparse_csr(), FULL[0]
