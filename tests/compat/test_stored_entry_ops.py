"""Ops that act on stored entries alone, and the solvers, each against a strided formula and its gradient."""

import numpy as np
import pytest
from hypothesis import given, settings

import atenshim as torch
from tests.compat.sparse_specs import seeds, twins

pytestmark = pytest.mark.loops
examples = settings(max_examples=40)


def matrices(rng, square=False):
    """Twins of one matrix or a batch, and which cells are stored."""
    rows, columns = rng.choice([1, 2, 3, 4, 6], 2)
    pair = twins(rng, (*[2] * (rng.random() < 0.3), int(rows), int(rows if square else columns)))
    *indices, values = torch.sparse.components(pair.sparse)
    if pair.sparse.is_sparse:
        ones = torch.sparse_coo_tensor(*indices, torch.ones_like(values), pair.sparse.shape)
    else:
        ones = torch.sparse_compressed_tensor(
            *indices, torch.ones_like(values), pair.sparse.shape, layout=pair.sparse.layout
        )
    return pair, ones.to_dense() > 0


def strided(rng, *shape):
    return torch.tensor(rng.normal(size=shape), requires_grad=True)


def assert_same(ours, expected, *variables):
    torch.testing.assert_close(ours.to_dense(), expected)
    weights = (torch.arange(expected.numel()).reshape(expected.shape) % 5 - 1.5).double()
    grads = (
        torch.autograd.grad(result.to_dense(), variables, weights, retain_graph=True) for result in (ours, expected)
    )
    torch.testing.assert_close(*grads)


def masked_softmax(scores, stored, dim, log=False):
    logits = scores.masked_fill(~stored, -1e30)
    return (logits.log_softmax(dim) if log else logits.softmax(dim)).masked_fill(~stored, 0)


@examples
@given(seeds)
def test_softmax(seed):
    rng = np.random.default_rng(seed)
    (pair, stored), dim = matrices(rng), int(rng.integers(-2, 2))
    assert_same(torch.sparse.softmax(pair.sparse, dim), masked_softmax(pair.strided, stored, dim), pair.values)
    assert_same(
        torch.sparse.log_softmax(pair.sparse, dim), masked_softmax(pair.strided, stored, dim, True), pair.values
    )


@examples
@given(seeds)
@pytest.mark.parametrize("reduce", ["sum", "mean", "amax", "amin"])
def test_mm_reduce(reduce, seed):
    rng = np.random.default_rng(seed)
    pair, stored = matrices(rng)
    x = strided(rng, stored.size(-1), int(rng.choice([1, 3, 17, 70])))
    terms, present = pair.strided.unsqueeze(-1) * x, stored.unsqueeze(-1)
    if reduce in ("sum", "mean"):
        expected = terms.sum(-2) / (present.sum(-2).clamp(min=1) if reduce == "mean" else 1)
    else:
        sign = 1 if reduce == "amax" else -1
        expected = sign * (sign * terms).masked_fill(~present, -1e30).max(-2).values.masked_fill(~present.any(-2), 0)
    sparse = pair.sparse
    if sparse.is_sparse_csr and sparse.ndim == 2:  # its repeated entries are terms of their own, as tested below
        sparse = sparse.to_sparse_coo().coalesce().to_sparse_csr()
    ours = torch.sparse.mm(sparse, x, reduce)
    ties_in_zeros = reduce in ("amax", "amin") and ((pair.strided == 0) & stored).any()
    assert_same(ours, expected, x, *([] if ties_in_zeros else [pair.values]))


def test_mm_reduce_counts_each_repeated_entry_of_csr():
    values, x = torch.tensor([1.0, 3, 2], requires_grad=True), torch.tensor([[1.0], [0.25]], requires_grad=True)
    matrix = torch.sparse_csr_tensor([0, 3], [0, 0, 1], values, (1, 2))
    mean, largest = (torch.sparse.mm(matrix, x, reduce) for reduce in ("mean", "amax"))
    assert (mean.item(), largest.item()) == (1.5, 3)
    assert (torch.autograd.grad(3 * mean, values)[0] == torch.tensor([1, 1, 0.25])).all()
    assert torch.autograd.grad(largest, x, retain_graph=True)[0].tolist() == [[3], [0]]
    with pytest.raises(RuntimeError, match="repeats a column"):
        largest.backward()


@examples
@given(seeds)
def test_sampled_addmm(seed):
    rng = np.random.default_rng(seed)
    (pair, stored), width, beta = matrices(rng), int(rng.choice([1, 5, 40])), float(rng.choice([0, 1, -2]))
    left, right = strided(rng, stored.size(-2), width), strided(rng, width, stored.size(-1))
    ours = torch.sparse.sampled_addmm(pair.sparse, left, right, beta=beta, alpha=3)
    assert ours.layout is pair.sparse.layout or pair.sparse.dense_dim()
    assert_same(ours, (beta * pair.strided + 3 * left @ right) * stored, pair.values, left, right)


@examples
@given(seeds)
def test_attention(seed):
    rng = np.random.default_rng(seed)
    (pair, stored), heads = matrices(rng), [2] * (rng.random() < 0.5)
    query, key, value = (strided(rng, *heads, stored.size(dim), width) for dim, width in ((-2, 4), (-1, 4), (-1, 3)))
    expected = masked_softmax((query @ key.mT / 2) * stored, stored, -1) @ value
    assert_same(torch.sparse.attention(query, key, value, pair.sparse), expected, query, key, value)


@examples
@given(seeds)
def test_solvers(seed):
    rng = np.random.default_rng(seed)
    pair, stored = matrices(rng, square=True)
    size, (left, upper, unit) = stored.size(-1), (rng.random(3) < 0.5).tolist()
    shift = 40 * torch.eye(size, dtype=torch.float64)
    sparse, dense = pair.sparse + shift.to_sparse(), pair.strided + shift
    b = strided(rng, *[2] * (rng.random() < 0.3), *((size, 5) if left else (5, size)))
    assert_same(torch.sparse.spsolve(sparse, b, left=left), torch.linalg.solve(dense, b, left=left), pair.values, b)
    vector = strided(rng, size)
    assert_same(torch.linalg.solve(sparse, vector), torch.linalg.solve(dense, vector), pair.values, vector)
    options = {"upper": upper, "left": left, "unitriangular": unit}
    assert_same(*(torch.linalg.solve_triangular(A, b, **options) for A in (sparse, dense)), pair.values, b)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
def test_second_derivatives(dtype):
    torch.manual_seed(0)
    indices = [[0, 1, 2, 0, 2, 0], [0, 1, 2, 2, 1, 2]]
    values, b = (torch.randn(size, dtype=dtype).add(2).requires_grad_() for size in ((6,), (3, 2)))

    def products_and_solves(values, b):
        A = torch.sparse_coo_tensor(indices, values, (3, 3))
        return torch.sparse.spsolve(A @ A, A.t() @ b) + torch.linalg.solve_triangular(A, b, upper=True)

    assert torch.autograd.gradcheck(products_and_solves, (values, b))
    assert torch.autograd.gradgradcheck(products_and_solves, (values, b))


def test_backward_reuses_the_factorisation(monkeypatch):
    import scipy.sparse.linalg

    calls, splu = [], scipy.sparse.linalg.splu
    monkeypatch.setattr(scipy.sparse.linalg, "splu", lambda *args, **kwargs: calls.append(1) or splu(*args, **kwargs))
    A, b = torch.tensor([[2.0, 1], [0, 4]]).to_sparse_csr().requires_grad_(), torch.ones(2, requires_grad=True)
    torch.sparse.spsolve(A, b).sum().backward()
    assert len(calls) == 1
    assert (A.grad.layout, b.grad.tolist()) == (torch.sparse_csr, [0.5, 0.125])


@pytest.mark.parametrize("rows", [[[1.0, 2], [2, 4]], [[1.0, 0], [1, 0]], [[0.0, 0], [0, 0]]])
def test_a_singular_matrix_raises(rows):
    with pytest.raises(torch.linalg.LinAlgError, match="singular"):
        torch.sparse.spsolve(torch.tensor(rows).to_sparse(), torch.ones(2))
    with pytest.raises(torch.linalg.LinAlgError, match="singular"):
        torch.linalg.solve_triangular(torch.tensor(rows).triu(1).to_sparse(), torch.ones(2, 1), upper=True)
