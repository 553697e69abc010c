"""vmap against a Python loop over the samples, and which calls it makes only once."""

import itertools

import pytest

import atenshim as torch
from atenshim import func, linalg
from atenshim.func._batched import Call
from atenshim.nn import functional as F
from atenshim.testing import assert_close

GENERATOR = torch.Generator().manual_seed(0)
A, B = torch.randn(2, 4, 3, 3, dtype=torch.float64, generator=GENERATOR)
INDEX, EYE = torch.tensor([2, 0, 2]), torch.eye(3, dtype=torch.float64)
COO = (A[0] * (B[0] > 0)).to_sparse()
CSR = COO.to_sparse_csr()


def written(a, b):
    result = a * 1 + b.sum() * 0
    result[0], result[1:, 1] = b[1], 2.0
    result[INDEX[:2], 2] = b[0, 0]
    result += b
    return result.mul_(a).index_add_(1, INDEX, b).masked_fill_(EYE > 0, b.mean()).t_()


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.from_numpy(x.detach().numpy() ** 3)

    @staticmethod
    def backward(ctx, grad):
        return 3 * grad * ctx.saved_tensors[0] ** 2


BATCHED = [
    lambda a, b: (a.sin() * b[0] + 2 / b - a[0, 0], -a, a > b, torch.where(a > 0, a, b), a.clamp(min=b), 2**a),
    lambda a, b: (a.float() * b[0, 0], a[0, 0].float() * b[0, 0], a.long() + b[0, 0], a.type_as(b.float())),
    lambda a, b: (a.sum(), a.mean(0, True), b.sum(axis=-1), a[0, 0].sum(), a.sum(None, True), b.prod(), a.std(1)),
    lambda a, b: (a.max(), a.max(0), torch.max(a, b), b.argmin(), a.median(), (b > 0).any(), b.logsumexp((0, 1))),
    lambda a, b: (a.norm(), b.norm(dim=0), linalg.norm(a[0]), linalg.matrix_norm(b), F.normalize(a), a.var()),
    lambda a, b: (
        a.sort(0),
        b.topk(2),
        a.cumsum(-1),
        b.softmax(0),
        a.flip(0),
        b.roll(1, 0),
        a.diff(),
        a.repeat(2, 1, 2),
    ),
    lambda a, b: (
        a.T,
        b.mT,
        a.view(-1),
        a.reshape_as(b.flatten()),
        a[None].squeeze(),
        b[0].expand_as(a),
        b.movedim(0, 1),
    ),
    lambda a, b: (
        torch.cat([a, b], -1),
        torch.stack([a, b], 2),
        a.split(2),
        *b,
        torch.hstack([a, b]),
        F.pad(a, (1, 2)),
    ),
    lambda a, b: (a.diagonal(), torch.diag(b[0]), a.trace(), b.tril(), a.new_ones(2) * torch.zeros_like(b)[0, :2]),
    lambda a, b: (
        a[1],
        a[..., 1:],
        b[:, INDEX],
        a[INDEX, None, INDEX],
        b[EYE > 0],
        a[b.argmax(1)],
        a[b.argmax(0), INDEX],
    ),
    lambda a, b: (a.gather(1, b.argsort()), a.scatter_add(0, b.argsort(), b), a.index_select(1, b.argmax(0))),
    lambda a, b: (a.index_add(0, INDEX, b), F.embedding(b.argmax(0), a), F.one_hot(b.argmax(0), 3)),
    lambda a, b: (a @ b, a[0] @ b, a @ b[0], a[0] @ b[0], a[0].dot(b[1]), a.mm(b), a.mv(b[0]), a[None] @ b),
    lambda a, b: (torch.einsum("ij,kj->ik", a, b), a[0].outer(b[0]), torch.tensordot(a, b), linalg.cross(a, b)),
    lambda a, b: (a.det(), b.inverse(), linalg.solve(a, b), linalg.solve(a, b[0]), linalg.slogdet(b), a.addmm(a, b)),
    lambda a, b: (linalg.cholesky(a @ a.T + EYE), linalg.eigvalsh(b + b.T), linalg.svdvals(a), torch.cdist(a, b)),
    lambda a, b: (
        F.linear(a, b, b[0]),
        F.gelu(a),
        F.mse_loss(a, b),
        F.layer_norm(a, [3], b[0], b[1]),
        F.log_softmax(b, 1),
    ),
    lambda a, b: (F.conv1d(a, b.unsqueeze(2), padding=1), F.max_pool1d(a, 2), F.scaled_dot_product_attention(a, b, b)),
    lambda a, b: (COO @ a, CSR @ b[0], torch.sparse.mm(COO, a), a @ COO),
    lambda a, b: written(a + b, b),
]
LOOPED = [
    lambda a, b: (a.quantile(0.3), torch.kron(a, b), F.cross_entropy(a, b.argmax(1)), torch.fft.rfft(a).abs()),
    lambda a, b: (a.select_scatter(b[0], 0, 1), a[None, None].float(memory_format=torch.channels_last)),
    lambda a, b: (Cube.apply(a) * b, (a + b).fill_diagonal_(0), F.relu(a * b, inplace=True)),
    lambda a, b: ((COO * a).to_dense(), a.to_sparse() @ b, (a.to_sparse_csr() * 2).to_dense()),
    lambda a, b: torch.sparse_coo_tensor(INDEX.expand(2, 3), a[0], (3, 3)) @ b,
]


def leaves(nest):
    return torch.utils._pytree.tree_leaves(nest)


def check_against_a_loop(f):
    for in_dims in [(0, 0), (0, None), (None, 0)]:
        a, b = (x.clone().requires_grad_() for x in (A, B))
        args = [x if dim == 0 else x[0] for x, dim in zip((a, b), in_dims, strict=True)]
        rows = [
            leaves(f(*(x if dim is None else x[at] for x, dim in zip(args, in_dims, strict=True)))) for at in range(4)
        ]
        results = leaves(torch.vmap(f, in_dims)(*args)), list(map(torch.stack, zip(*rows, strict=True)))
        assert_close(*results)
        losses = [sum(part.sin().sum() for part in result if part.requires_grad) for result in results]
        assert_close(*(torch.autograd.grad(loss, (a, b), materialize_grads=True) for loss in losses))


@pytest.mark.parametrize("f", BATCHED)
def test_batched_calls(f, monkeypatch):
    monkeypatch.setattr(Call, "looped", lambda call: pytest.fail(f"{call.name} ran once for each sample"))
    check_against_a_loop(f)


@pytest.mark.parametrize("f", LOOPED)
def test_looped_calls(f):
    check_against_a_loop(f)


@pytest.mark.parametrize("f", [*BATCHED[:-1], *LOOPED[:3]])
def test_nested(f):
    rows = [leaves(f(a, b)) for a, b in itertools.product(A[:2], B)]
    result = torch.vmap(torch.vmap(f, (None, 0)), (0, None))(A[:2], B)
    assert_close(leaves(result), [torch.stack(column).unflatten(0, (2, 4)) for column in zip(*rows, strict=True)])


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda a: a.sum().item(), "no single value"),
        (lambda a: a if a.sum() > 0 else -a, "no single value"),
        (lambda a: a[a > 0], "differs in size"),
        (lambda a: torch.zeros(3, 3).add_(a), "shared tensor"),
        (lambda a: a + torch.rand(3), "randomness"),
        (lambda a: F.dropout(a), "randomness"),
    ],
)
def test_what_cannot_be_batched_says_why(f, message):
    with pytest.raises(RuntimeError, match=message):
        torch.vmap(f)(A)
    assert torch.rand(1) >= 0  # and vmap has let go


@pytest.mark.parametrize("matrix", [COO, CSR])
def test_derivatives_through_sparse_products(matrix):
    dense, x = matrix.to_dense(), B[0, 0]
    assert_close(func.jacrev(lambda x: matrix @ x)(x), dense)
    assert_close(func.jvp(lambda x: matrix @ x, (x,), (x,))[1], dense @ x)
    assert_close(torch.vmap(func.hessian(lambda x: x @ (matrix @ x)))(B[0]), (dense + dense.T).expand(3, 3, 3))
    per_sample = torch.vmap(func.grad(lambda m, x: torch.sparse.mm(m, x).sum()), (None, 0))(matrix, B)
    assert_close(per_sample.to_dense(), B.sum(2).unsqueeze(1) * (dense != 0))


def test_mapping_over_sparse_matrices():
    assert_close(torch.vmap(torch.sparse.mm, (0, None), chunk_size=3)(A.relu().to_sparse(), B[0]), A.relu() @ B[0])


def test_running_statistics_move_once_for_each_sample():
    means, variances = torch.zeros(4, 3).double(), torch.ones(4, 3).double()
    torch.vmap(lambda *args: F.batch_norm(*args, training=True))(A, means, variances)
    assert_close(means, 0.1 * A.mean(1))


def test_a_sample_describes_itself():
    def facts(x):
        return (
            x.shape,
            x.size(-1),
            x.dim(),
            x.numel(),
            len(x),
            x.stride(),
            x.is_contiguous(),
            x.dtype,
            x.is_sparse,
            x.is_cpu,
        )

    for batch in (A, A.to_sparse()):
        assert torch.vmap(lambda x: str(facts(x)), out_dims=None)(batch) == str(facts(batch[0]))
