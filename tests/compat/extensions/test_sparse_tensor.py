"""atenshim.extensions.sparse, against dense matrices."""

import io
import pickle

import numpy as np
import pytest

import atenshim as torch
from atenshim.extensions import sparse as ext
from atenshim.extensions.sparse import SparseTensor
from atenshim.testing import assert_close

pytestmark = pytest.mark.loops

PICKS, MASK = torch.tensor([3, 0, 0, -1]), torch.tensor([True, False, True, True, False])
COLUMN = torch.arange(1.0, 6)[:, None]


@pytest.fixture
def dense():
    torch.manual_seed(1)
    matrix = torch.randn(5, 6) * (torch.rand(5, 6) < 0.6)
    matrix[2] = 0
    return matrix.requires_grad_()


def with_diagonal(dense, value, k=0):
    return dense.diagonal_scatter(torch.full_like(dense.diagonal(k), value), k)


CALLS = {
    "t": (lambda a: a.t(), lambda d: d.t()),
    "row": (lambda a: a[-1], lambda d: d[-1:]),
    "slices": (lambda a: a[1:4, 2:], lambda d: d[1:4, 2:]),
    "steps": (lambda a: a[::2, ..., 1::3], lambda d: d[::2, 1::3]),
    "picks": (lambda a: a[PICKS, PICKS.numpy()], lambda d: d[PICKS][:, PICKS]),
    "mask": (lambda a: a[MASK], lambda d: d[MASK]),
    "permute": (lambda a: a[:, :5].permute(torch.arange(5).flip(0)), lambda d: d[:, :5].flip(0, 1)),
    "remove_diag": (lambda a: a.remove_diag(1), lambda d: with_diagonal(d, 0, 1)),
    "set_diag": (lambda a: a.set_diag(), lambda d: with_diagonal(d, 1)),
    "fill_diag": (lambda a: a.fill_diag(2.5, -2), lambda d: with_diagonal(d, 2.5, -2)),
    "get_diag": (lambda a: a.get_diag(), lambda d: d.diagonal()),
    "scale": (lambda a: COLUMN * a, lambda d: COLUMN * d),
    "shift": (lambda a: a + COLUMN, lambda d: d + COLUMN * (d != 0)),
    "add": (lambda a: a + a[:, 1:], lambda d: d + torch.nn.functional.pad(d[:, 1:], (0, 1))),
    "mul": (lambda a: a * a[:, 1:], lambda d: d * torch.nn.functional.pad(d[:, 1:], (0, 1))),
    "sums": (lambda a: a.sum(0) * a.sum(1)[:, None] + a.sum(), lambda d: d.sum(0) * d.sum(1)[:, None] + d.sum()),
    "mean": (lambda a: a.mean(1), lambda d: d.sum(1) / (d != 0).sum(1).clamp(min=1)),
    "spspmm": (lambda a: a @ a.t(), lambda d: d @ d.t()),
    "cat rows": (lambda a: ext.cat([a, a[:2]], 0), lambda d: torch.cat([d, d[:2]])),
    "cat columns": (lambda a: ext.cat([a, a], 1), lambda d: torch.cat([d, d], 1)),
    "cat diagonal": (lambda a: ext.cat([a, a.t()], (0, 1)), lambda d: torch.block_diag(d, d.t())),
    "symmetric": (lambda a: a[:, :5].to_symmetric(), lambda d: d[:, :5] + d[:, :5].t()),
    "reshape": (lambda a: a.sparse_reshape(-1, 10), lambda d: d.reshape(3, 10)),
    "by column": (lambda a: a.set_value(a.csc()[2] * 2, "csc"), lambda d: d * 2),
    "coo": (lambda a: SparseTensor.from_torch_sparse_coo_tensor(a.to_torch_sparse_coo_tensor()), lambda d: d),
    "csc": (lambda a: a.to_torch_sparse_csc_tensor(), lambda d: d),
    "to": (lambda a: a.clone().to("cpu", torch.float64), lambda d: d.double()),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_the_dense_result_and_gradient(dense, name):
    on_sparse, on_dense = CALLS[name]
    result, expected = on_sparse(SparseTensor.from_dense(dense)), on_dense(dense)
    assert not isinstance(result, SparseTensor) or result.is_coalesced()
    assert_close(result.to_dense(), expected)
    weights = torch.randn_like(expected)
    ours, theirs = (torch.autograd.grad(each, dense, weights)[0] for each in (result.to_dense(), expected))
    if name != "mul":  # whose absent cells also gate the other operand
        assert_close(ours, theirs * (dense != 0))


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_a_product_reduces_each_rows_terms(reduce, repeats):
    torch.manual_seed(0)
    row, col = torch.tensor([[2, 0, 0, 2, 0], [1, 3, 0, 0, 3 if repeats else 2]])
    value, x = torch.randn(5, requires_grad=True), torch.randn(2, 4, 3, requires_grad=True)
    terms, combine = x[:, col] * value[:, None], getattr(torch, {"min": "amin", "max": "amax"}.get(reduce, reduce))
    rows = [combine(terms[:, row == 0], 1), torch.zeros(2, 3), combine(terms[:, row == 2], 1)]
    result, expected = SparseTensor(row=row, col=col, value=value).matmul(x, reduce), torch.stack(rows, 1)
    assert_close(result, expected)
    assert_close(SparseTensor(row=row, col=col, value=value.detach()).matmul(x, reduce), expected)
    assert_close(*(torch.autograd.grad(each.square().sum(), (value, x)) for each in (result, expected)))


def test_a_matrix_without_values_counts_as_ones(dense):
    matrix, ones = SparseTensor.from_dense(dense, has_value=False), (dense != 0).float()
    assert_close(matrix @ dense.t(), ones @ dense.t())
    assert matrix.sum(0).equal(ones.sum(0)) and matrix.fill_diag(3).to_dense().equal(with_diagonal(ones, 3))
    assert not any(each.has_value() for each in (matrix.set_diag(), matrix.t(), matrix @ matrix.t(), matrix + matrix))


def test_edge_lists(dense):
    index, value = torch.tensor([[1, 0, 1], [2, 1, 2]]), torch.tensor([1.0, 2, 3])
    assert [part.tolist() for part in ext.coalesce(index, value, 2, 3, "max")] == [[[0, 1], [1, 2]], [2, 3]]
    assert [part.tolist() for part in ext.transpose(index, value, 2, 3)] == [[[1, 2], [0, 1]], [2, 4]]
    assert ext.spadd(index, value, *ext.eye(2), 2, 3)[1].tolist() == [1, 2, 1, 4]
    assert ext.spspmm(index, value, index.flip(0), value, 2, 3, 2)[1].tolist() == [4, 16]
    assert_close(ext.spmm(index, value, 2, 5, dense), torch.stack([2 * dense[1], 4 * dense[2]]))
    assert ext.from_scipy(ext.to_scipy(index, value, 2, 3))[0].equal(index)


def test_scipy_pickles_and_checkpoints(dense):
    matrix, file = SparseTensor.from_dense(dense.detach()), io.BytesIO()
    for layout in ("coo", "csr", "csc"):
        converted = matrix.to_scipy(layout)
        assert converted.format == layout and SparseTensor.from_scipy(converted) == matrix
        assert np.array_equal(converted.toarray(), dense.detach().numpy())
    torch.save(matrix, file)
    assert torch.load(io.BytesIO(file.getvalue()), weights_only=False) == pickle.loads(pickle.dumps(matrix)) == matrix


def test_reordering_narrows_the_band():
    path = torch.tensor([0, 5, 1, 4, 2, 3])
    matrix, order = SparseTensor(row=path[:-1], col=path[1:]).reverse_cuthill_mckee()
    assert matrix.bandwidth() == 1 and order.tolist() in (path.tolist(), path.flip(0).tolist())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda row: SparseTensor(row=row, col=row + 5, sparse_sizes=(2, 6)), "col holds index 6"),
        (lambda row: SparseTensor(row=row - 1, col=row), "row holds index -1"),
        (lambda row: SparseTensor(rowptr=row, col=row), "from 0 to 2"),
        (lambda row: SparseTensor(row=row, col=row, value=torch.ones(3)), "for 2 entries"),
        (lambda row: SparseTensor(row, None, row + 9, None, (2, 2), trust_data=True) @ torch.ones(2, 1), "index 10"),
        (lambda row: SparseTensor(row=row, col=row)[row + 1], "index 2"),
        (lambda row: SparseTensor(row=row, col=row) @ torch.ones(3, 1), r"\[3, 1\]"),
        (lambda row: SparseTensor(row=row, col=row).partition(2), "METIS"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        call(torch.tensor([0, 1]))
