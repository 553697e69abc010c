"""Ranks, distances and draws along the rows of a sparse matrix, against the strided ops."""

import pytest

import atenshim as torch
from atenshim.nn import functional as F

LAYOUTS = pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)


def uneven(rows=12, columns=500, seed=0):
    """Row 0 is empty, row 1 is full, rows 2 and 3 are equal, and the others have a few entries."""
    torch.manual_seed(seed)
    x = torch.randn(rows, columns, dtype=torch.float64)
    x[2:] *= torch.rand(rows - 2, columns) < 0.01
    x[0], x[3] = 0, x[2]
    return x


def assert_like_strided(call, dense, layout):
    """In value, and in gradient on the entries."""
    outcomes = []
    for form in (layout, torch.strided):
        leaf = dense.clone().requires_grad_()
        result = call(leaf if form is torch.strided else leaf.to_sparse(layout=form)).to_dense()
        weights = torch.arange(result.numel()).reshape(result.shape).cos()
        outcomes.append((result, torch.autograd.grad((result * weights).sum(), leaf)[0] * (dense != 0)))
    torch.testing.assert_close(*outcomes)


RANKS = {
    "topk": lambda x, dim: x.topk(5, dim),
    "bottom k": lambda x, dim: x.topk(x.size(dim), dim, largest=False),
    "no k": lambda x, dim: x.topk(0, dim),
    "kthvalue": lambda x, dim: x.kthvalue(2, dim, keepdim=True),
    "median": lambda x, dim: x.median(dim),
    "nanmedian": lambda x, dim: x.nanmedian(dim),
}


@LAYOUTS
@pytest.mark.parametrize("name", RANKS)
@pytest.mark.parametrize("density", [0, 0.3, 0.9])
def test_ranks(name, layout, density):
    torch.manual_seed(0)
    dense = torch.randint(-3, 4, (9, 11)) * (torch.rand(9, 11) < density)
    with_nan = dense.where(torch.rand(9, 11) > density / 8, torch.nan)
    for x in (dense, with_nan, with_nan.bfloat16(), torch.stack([dense, -dense])):
        for dim in (-1, -2):
            got, expected = RANKS[name](x.to_sparse().to_sparse(layout=layout), dim), RANKS[name](x, dim)
            torch.testing.assert_close(got.values, expected.values, equal_nan=True)
            if got.indices.ndim == x.ndim:  # ties may give any of their positions, but none twice
                assert got.indices.sort(dim).values.diff(dim=dim).all()


CALLS = {
    "topk of long rows": lambda x: x.topk(3).values,
    "median of all": lambda x: x[1:2].median() + x.median(),
    "cdist": lambda x: torch.cdist(x, x[1:7]),
    "cdist to strided rows": lambda x: torch.cdist(torch.stack([x, 2 * x]), uneven(4, seed=1)),
    "cdist of order 1": lambda x: torch.cdist(x, x[4:] * 3, 1),
    "cdist of order inf": lambda x: torch.cdist(uneven(4, seed=1), x, torch.inf),
    "pdist": lambda x: F.pdist(x, 3),
    "cov": torch.cov,
    "weighted cov": lambda x: x.cov(fweights=torch.arange(500) % 3, aweights=torch.linspace(1, 2, 500).double()),
    "corrcoef": lambda x: x[1:].corrcoef(),
    "cosine_similarity": lambda x: F.cosine_similarity(x, uneven(4, seed=1)[1]),
    "normalize": lambda x: F.normalize(x.reshape(-1, 2)),
    "pad": lambda x: F.pad(x, (2, -7, -1, 3)),
    "pad with ones": lambda x: F.pad(x, (1, 1), value=1),
    "three factors": lambda x: torch.einsum("ui,ik,il->ukl", x, uneven(500, 2), uneven(500, 3)),
    "outer index": lambda x: x[None][:, torch.arange(1100) % 12, torch.arange(1000)[:, None] // 2],
}


@LAYOUTS
@pytest.mark.parametrize("name", CALLS)
def test_calls(name, layout):
    assert_like_strided(CALLS[name], uneven(), layout)


def test_a_large_offset_costs_no_digits():
    x = uneven()
    x[1] += 1e8
    x[4] = x[1] + 1e-3
    torch.testing.assert_close(x.to_sparse().cov(), x.cov())
    torch.testing.assert_close(torch.pdist(x.to_sparse()), torch.pdist(x))


@LAYOUTS
def test_multinomial(layout):
    weights, seeded = uneven()[1:].abs(), lambda: torch.Generator().manual_seed(0)
    sparse = weights.to_sparse(layout=layout)
    assert torch.equal(*(x.multinomial(9, True, generator=seeded()) for x in (sparse, weights)))
    many = torch.tensor([0, 1.0, 0, 3, 4]).expand(4000, 5).to_sparse(layout=layout).multinomial(2, generator=seeded())
    assert (many[:, 0] != many[:, 1]).all()
    assert (many[:, 0].bincount() / 500).tolist() == pytest.approx([0, 1, 0, 3, 4], abs=0.15)
    with pytest.raises(RuntimeError, match="no positive weight"):
        uneven().abs().to_sparse(layout=layout).multinomial(1)
    with pytest.raises(RuntimeError, match="negative"):
        (-sparse).multinomial(1)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csc, torch.sparse_bsr], ids=str)
def test_eye(layout):
    identity = torch.eye(3, 5, dtype=torch.float64, layout=layout, requires_grad=True)
    assert (identity.layout, identity.requires_grad, identity._nnz()) == (layout, True, 3)
    torch.testing.assert_close(identity.to_dense(), torch.eye(3, 5).double())
