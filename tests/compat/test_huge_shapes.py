"""Time and memory follow the stored entries and the result, in backward too: a dense copy here would take 8 TB."""

import sys
import tracemalloc

import pytest

import atenshim as torch
from atenshim.nn import functional as F
from tests.compat import every_op

N = 10**6
ROWS, COLUMNS, VALUES = [1, 5, 5, N - 1], [3, 5, 7, 0], [4.0, -2.0, 3.0, 1.0]
CAP = 300 * 2**20
PICKS = torch.tensor([5, 1, 5])


def column():
    return torch.ones(N, 1, dtype=torch.float64)


def assigned(x, key, value):
    x = x.clone()
    x[key] = value
    return x


# Each call, and the sum of its result.
CALLS = {
    "row": (lambda x: x[5], 1),
    "column": (lambda x: x[:, 3], 4),
    "cell": (lambda x: x[5, 7], 3),
    "slices": (lambda x: x[1::2, 3:], 5),
    "index tensor": (lambda x: x[PICKS], 6),
    "points": (lambda x: x[PICKS, torch.tensor([7, 3, 0])], 7),
    "row mask": (lambda x: x[torch.arange(N) < 3], 4),
    "own mask": (lambda x: x[x > 0], 8),
    "index_select": (lambda x: x.index_select(1, PICKS), -4),
    "narrow": (lambda x: x.narrow(0, 2, 10), 1),
    "split": (lambda x: x.split(N // 2)[1], 1),
    "iteration": (lambda x: list(x[:3])[1], 4),
    "assign a cell": (lambda x: assigned(x, (2, 2), 9), 15),
    "clear rows": (lambda x: assigned(x, slice(2, None), 0), 4),
    "assign a row": (lambda x: assigned(x, 0, x[5]), 7),
    "assign to a mask": (lambda x: assigned(x, x < 0, 1), 9),
    "submatrix": (lambda x: x[torch.arange(2, N)[:, None], torch.arange(N)], 2),
    "assign a submatrix": (lambda x: assigned(x, (torch.arange(N)[:, None], torch.arange(2, 8)), 2 * x[:, 2:8]), 11),
    "pad": (lambda x: F.pad(x, (-1, 1)), 5),
    "median": (lambda x: x.median(0).values + x.kthvalue(N).values, 8),
    "cosine with a strided row": (lambda x: F.cosine_similarity(x.abs(), column().t()) * 1000, 2 + 5 / 13**0.5),
    "spectral norm": (lambda x: torch.linalg.matrix_norm(x, 2), 4),
    "reshape": (lambda x: x.reshape(N // 2, 2, N), 6),
    "flatten": (lambda x: x.flatten(), 6),
    "squeeze": (lambda x: x.unsqueeze(1).squeeze(1), 6),
    "permute": (lambda x: x.permute(1, 0), 6),
    "expand": (lambda x: x.expand(3, N, N), 18),
    "flip": (lambda x: x.flip(0, 1), 6),
    "cat": (lambda x: torch.cat([x, x], 1), 12),
    "stack": (lambda x: torch.stack([x, x]), 12),
    "block_diag": (lambda x: torch.block_diag(x, x), 12),
    "kron": (lambda x: torch.kron(x, torch.eye(2, dtype=x.dtype)), 12),
    "diagonal": (lambda x: x.diagonal(2), 7),
    "trace": (lambda x: x.trace(), -2),
    "triangles": (lambda x: x.tril() - x.triu(1), -8),
    "add": (lambda x: x + x.t(), 12),
    "mul": (lambda x: x * x.t(), 4),
    "mul by a sparse row": (lambda x: x * x[5:6], 13),
    "mul by a strided column": (lambda x: 2 * column() * x / (4 * column()), 3),
    "pow": (lambda x: x**2, 30),
    "maximum": (lambda x: torch.maximum(x, x.t()), 14),
    "clamp": (lambda x: x.clamp(-1, 2), 4),
    "where": (lambda x: torch.where(x > 0, x, 2 * x), 4),
    "comparisons": (lambda x: x * ((x != 0) & (x < x.t()).logical_or(x > 3)), 4),
    "equal": (lambda x: x * x.equal(x.clone()) * x.allclose(x.t().t()), 6),
    "nonzero": (lambda x: x * len(x.nonzero()), 24),
    "activations": (lambda x: F.leaky_relu(x, 0.5) + F.relu6(2 * x), 21),
    "sum": (lambda x: x.sum(0), 6),
    "mean": (lambda x: x.mean(1) * N, 6),
    "var": (lambda x: x.var(0, correction=0) * N, 30 - 30 / N),
    "max": (lambda x: x.max() + x.min(), 2),
    "max along": (lambda x: x.max(1).values + x.amin(0).to_dense(), 6),
    "argmax": (lambda x: x * (x.argmax() == N + 3) * x.argmax(1)[5], 42),
    "topk": (lambda x: x.topk(2).values, 8),
    "truth": (lambda x: x * x.any() * x.any(1).sum() * ~x.all() * x.count_nonzero(), 72),
    "norms": (lambda x: x.norm() ** 2 + x.norm(1, 0).sum() + torch.linalg.matrix_norm(x, float("inf")), 45),
    "normalize": (lambda x: F.normalize(x, 1, 1), 2.2),
    "times strided": (lambda x: x @ column() + (column().t() @ x).t(), 12),
    "times vector": (lambda x: x @ column()[:, 0], 6),
    "times sparse": (lambda x: x @ x, -2),
    "batched times sparse": (lambda x: torch.stack([x, x]) @ x.t(), 60),
    "sparse.mm": (lambda x: torch.sparse.mm(x, column()), 6),
    "linear": (lambda x: F.linear(x, column().t()), 6),
    "mm reduce": (lambda x: torch.sparse.mm(x, column(), "amax"), 8),
    "softmax": (lambda x: torch.sparse.softmax(x, 1), 3),
    "sampled_addmm": (lambda x: torch.sparse.sampled_addmm(x, column(), column().t()), 10),
    "einsum": (lambda x: torch.einsum("ij,ik,jk->ij", x, column(), column()) + torch.einsum("ij,kj->ik", x, x), 36),
    "attention": (lambda x: torch.sparse.attention(x @ column(), column(), column(), x), 3),
    "triangular solve": (lambda x: torch.linalg.solve_triangular(x, column(), upper=True, unitriangular=True), N - 7),
}


def huge(values, layout):
    x = torch.sparse_coo_tensor([ROWS, COLUMNS], values, (N, N))
    return x.to_sparse(layout=layout, blocksize=(2, 2) if layout.is_blocked else None)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_bsc], ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_stays_small(name, layout):
    call, total = CALLS[name]
    if layout.is_blocked and name in ("mm reduce", "softmax", "sampled_addmm", "attention"):
        layout = torch.sparse_csc  # these count the zeros that blocks store
    values = torch.tensor(VALUES, dtype=torch.float64, requires_grad=True)
    tracemalloc.start()
    try:
        result = call(huge(values, layout)).sum()
        result.backward()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.item() == pytest.approx(total)
    assert values.grad.isfinite().all()
    assert peak < CAP


@pytest.mark.parametrize(
    "call", [lambda x: x + 1, torch.exp, lambda x: x == 0, lambda x: x.softmax(1), torch.ones_like]
)
def test_a_dense_result_is_refused_at_once(call):
    with pytest.raises(RuntimeError, match=r"1000000000000 elements.*to_dense\(\)"):
        call(huge(VALUES, torch.sparse_coo))


def test_the_dense_gradient_of_a_leaf_is_refused_by_naming_sparse_mm():
    product = huge(VALUES, torch.sparse_csr).requires_grad_() @ torch.ones(N, 1)
    with pytest.raises(RuntimeError, match=r"sparse\.mm"):
        product.sum().backward()


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_every_op_stays_small_or_is_refused_with_a_way_out():
    verdicts = every_op.verdicts()
    allowed = (every_op.SPARSE, every_op.REFUSED, every_op.UNTRIED)
    assert not {name: verdict for name, verdict in verdicts.items() if verdict not in allowed}
    assert {verdicts[name] for name in (*every_op.OWN_CALLS, "cholesky", "median")} <= {*allowed[:2]}
    assert {verdicts[name] for name in ("cholesky", "linalg_lstsq", "logdet", "matrix_exp", "topk")} == {allowed[0]}
    assert [*verdicts.values()].count(every_op.UNTRIED) < len(verdicts) / 8


def test_a_billion_rows():
    x = torch.sparse_coo_tensor([[3, 3, 10**9 - 1], [3, 4, 0]], [3.0, 4, 2], (10**9, 10**9))
    tracemalloc.start()
    try:
        assert F.normalize(x).coalesce().values().tolist() == pytest.approx([0.6, 0.8, 1])
        assert x.fill_diagonal_(0).coalesce().values().tolist() == [4, 2]
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_full_row_does_not_make_every_batch_as_full():
    x = torch.sparse_csr_tensor([0] + [2000] * 2000, torch.arange(2000), torch.ones(2000), (2000, 2000))
    assert x.reshape(1000, 2, 2000).values().numel() == 2000


def test_more_than_2_to_the_31_rows():
    far = 2**33 + 5
    x = torch.sparse_coo_tensor([[far, 7, far], [2, 2**20, 2]], [1.0, 2.0, 3.0], (2**34, 2**21))
    assert x.coalesce().indices().tolist() == [[7, far], [2**20, 2]]
    assert x[far, 2] == 4
    assert x.argmax() == far * 2**21 + 2
    assert (x.t() @ x).coalesce().values().tolist() == [16, 4]
    assert x.sum(1).indices().tolist() == [[7, far]]
    assert x.flip(0).coalesce().indices()[0].tolist() == [2**34 - 1 - far, 2**34 - 8]
    wide = x.t().to_sparse_csr()
    assert wide.col_indices().tolist() == [far, 7]
    assert (wide + wide * wide).values().tolist() == [20, 6]


def test_more_than_2_to_the_31_cells_on_32_bit_coordinates():
    n = 70_000
    x = torch.sparse_coo_tensor([[n - 1, 0, n - 1], [n - 1, 1, n - 2]], [1.0, 2.0, 3.0], (n, n))
    assert x.flatten().coalesce().indices().tolist() == [[1, n * n - 2, n * n - 1]]
    assert (x + x.t()).coalesce().values().tolist() == [2, 2, 3, 3, 2]
    with pytest.raises(RuntimeError, match="overflow"):
        torch.kron(x, x)
