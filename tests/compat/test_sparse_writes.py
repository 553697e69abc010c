"""Writes through views and aliases of sparse tensors. Where torch refuses a program, it acts as on strided tensors."""

import gc
import weakref

import numpy as np
import pytest

import atenshim as torch
from tests.compat.sparse_specs import LAYOUTS, twins

VIEWS_BEYOND_TORCH = {
    "tail": lambda x: x[1:],
    "every other": lambda x: x[..., ::2],
    "narrow": lambda x: x.narrow(-1, 1, 1),
    "chunk": lambda x: x.chunk(2)[0],
    "diagonal": lambda x: x.diagonal(),
    "split last": lambda x: x.unflatten(-1, (2, -1)),
}
VIEWS_IN_TORCH = {
    "first": lambda x: x[0],
    "last column": lambda x: x.select(-1, -1),
    "transpose": lambda x: x.transpose(0, -1),
    "permute": lambda x: x.permute(*range(1, x.ndim), 0),
    "unsqueeze": lambda x: x.unsqueeze(0),
}
ALIASES = {"detach": lambda x: x.detach(), "data": lambda x: x.data}
# Each takes the target, and a function that gives a new operand of its shape: sparse beside a sparse target.
WRITES_BEYOND_TORCH = {
    "clamp_": lambda x, _: x.clamp_(-0.5, 1.5),
    "add_ of a number": lambda x, _: x.add_(0.5),
    "add_ of a strided": lambda x, new: x.add_(new().to_dense()),
    "copy_ of a strided": lambda x, new: x.copy_(new().to_dense()),
    "masked_fill_": lambda x, _: x.masked_fill_(x > 1, 0),
    "addcmul_": lambda x, new: x.addcmul_(new(), new()),
    "index_fill_": lambda x, _: x.index_fill_(0, torch.tensor([0]), 3),
    "item": lambda x, _: x.__setitem__((0,) * x.ndim, 7),
    "line": lambda x, new: x.__setitem__(-1, new()[0].clone()),
    "mask": lambda x, _: x.__setitem__(x < 0, 0),
    "fill_ of a slice": lambda x, _: x[:1].fill_(2),
}
WRITES_IN_TORCH = {
    "mul_": lambda x, _: x.mul_(-2),
    "div_": lambda x, _: x.div_(2),
    "neg_": lambda x, _: x.neg_(),
    "abs_": lambda x, _: x.abs_(),
    "zero_": lambda x, _: x.zero_(),
    "add_": lambda x, new: x.add_(new()),
    "mul_ by a sparse": lambda x, new: x.mul_(new()),
    "copy_": lambda x, new: x.copy_(new()),
}


def run_program(seed, views, writes, recorded):
    """Views and writes at random, on a sparse tensor and its strided twin. Every alias is compared after each."""
    rng = np.random.default_rng(seed)

    def choose(items):
        return list(items)[rng.integers(len(items))]

    root = twins(rng, choose([(4, 4), (2, 6), (2, 4, 4)]))
    pairs, log = [(root.sparse.clone(), root.strided.clone())], []
    with torch.set_grad_enabled(recorded):
        for _ in range(8):
            sparse, strided = pairs[position := rng.integers(len(pairs))]
            if rng.random() < 0.5:
                log.append((position, name := choose(views)))
                try:
                    expected = views[name](strided)
                except (RuntimeError, IndexError):
                    continue
                if expected.numel() and (view := views[name](sparse)).layout is not torch.strided:
                    pairs.append((view, expected))
                continue
            log.append((position, name := choose(writes)))
            through = (lambda x: x) if recorded or rng.random() < 0.7 else ALIASES[choose(ALIASES)]
            operand = twins(rng, tuple(sparse.shape), sparse.layout)
            writes[name](through(strided), operand.strided.detach)
            writes[name](through(sparse), operand.sparse.detach)
            for mine, expected in pairs if rng.random() < 0.6 else ():
                assert torch.equal(mine.detach().to_dense(), expected), log
    results = []
    for tensors in zip(*pairs, strict=True):
        cells = torch.cat([tensor.to_dense().reshape(-1) for tensor in tensors])
        total = (cells * (torch.arange(len(cells)) % 7 - 2)).sum()
        results.append([cells, *(torch.autograd.grad(total, root.values, materialize_grads=True) if recorded else ())])
    torch.testing.assert_close(*results, msg=lambda text: f"{log}\n{text}")


@pytest.mark.parametrize("recorded", [False, True])
def test_every_write_passes_through_the_views_that_torch_lacks(recorded):
    for seed in range(150):
        run_program(seed, VIEWS_BEYOND_TORCH, WRITES_BEYOND_TORCH | WRITES_IN_TORCH, recorded)


@pytest.mark.parametrize("recorded", [False, True])
def test_the_writes_that_torch_lacks_pass_through_every_view(recorded):
    views = VIEWS_BEYOND_TORCH | VIEWS_IN_TORCH | ({} if recorded else ALIASES)
    for seed in range(150):
        run_program(seed, views, WRITES_BEYOND_TORCH, recorded)


def matrix(layout=torch.sparse_csr):
    cells = torch.tensor([[0.0, 2, 0, 0], [1, 0, 0, 0], [-3, 0, 4, 0], [0, 0, 0, 5]])
    return cells.to_sparse(layout=layout, blocksize=2 if layout.is_blocked else None)


def cells(tensor):
    return tensor.to_dense().tolist()


@pytest.mark.parametrize("name", ["mul_", "add_", "sub_", "copy_"])
def test_a_coo_tensor_takes_new_values_and_leaves_the_given_ones(name):
    given = torch.ones(2)
    a = torch.sparse_coo_tensor([[0, 1]], given)
    version = a._version
    getattr(a, name)(a * 3)
    assert given.tolist() == [1, 1]
    assert a._version > version


def test_a_coo_row_is_a_copy_for_the_writes_that_torch_has():
    a = matrix(torch.sparse_coo)
    a[0].mul_(5), a[1].div_(5)
    assert cells(a) == cells(matrix())


def test_a_view_that_has_parted_from_its_source_refuses_to_pass_a_write_on():
    a = matrix(torch.sparse_coo)
    row = a[0]
    a *= 2
    with pytest.raises(RuntimeError, match="its source has changed"):
        row[0] = 1


def test_a_slice_stays_with_a_transpose_that_parts_from_its_source():
    a = matrix(torch.sparse_coo)
    tail = (transpose := a.t())[2:]
    transpose *= 2
    assert (cells(tail), cells(a)) == (cells(matrix().t()[2:] * 2), cells(matrix()))


def test_the_values_of_a_run_of_entries_are_shared_and_gathered_ones_are_read_only():
    a = matrix()
    a[2:3].values().mul_(10)
    assert cells(a)[2] == [-30, 0, 40, 0]
    with pytest.raises(RuntimeError, match="Write to the slice itself"):
        a[:, :1].values().mul_(10)


@pytest.mark.parametrize("write", [lambda a: a.values().mul_(2), lambda a: a.values().data.mul_(2)])
def test_a_gathered_view_shows_a_write_to_the_values(write):
    diagonal = (a := matrix()).diagonal()
    write(a)
    assert cells(diagonal) == [0, 0, 8, 10]


def test_a_compressed_transpose_shares_its_indices():
    transpose = (a := matrix()).t()
    transpose.row_indices()[0] = 3
    assert cells(a)[0] == cells(transpose.t())[0] == [0, 0, 0, 2]


def test_a_view_outlives_the_name_of_its_source():
    a = matrix()
    top, column = a[:2], a[:, :1]
    del a
    top.mul_(3)
    assert cells(column) == [[0], [3], [-3], [0]]


def test_earlier_views_stay_with_the_old_data_when_a_tensor_is_given_other():
    a = matrix()
    earlier = a[3:]
    a.data = matrix() * 2
    a[3:].mul_(10)
    assert (cells(earlier), cells(a)[3]) == ([[0, 0, 0, 5]], [0, 0, 0, 100])


def test_a_chain_of_views_keeps_only_its_root():
    middle = matrix()[1:]
    end, gone = middle[1:], weakref.ref(middle)
    gc.disable()
    try:
        del middle
        assert gone() is None and end._nnz() == 3
    finally:
        gc.enable()


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_a_write_to_a_saved_sparse_leaf_is_caught(layout):
    a, x = matrix(layout).requires_grad_(), torch.ones(4, 1, requires_grad=True)
    total = (a @ x).sum()
    with torch.no_grad():
        a.add_(a.t())
    with pytest.raises(RuntimeError, match="modified"):
        total.backward()


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
@pytest.mark.parametrize("name", ["mul_", "div_"])
def test_a_recorded_write_leaves_values_that_are_used_elsewhere(layout, name):
    p = torch.zeros(2, requires_grad=True)
    w = p.exp()
    a = getattr(torch.sparse_coo_tensor([[0, 1], [0, 1]], w, is_coalesced=True).to_sparse(layout=layout), name)(-1)
    (a.to_dense().sum() + (w * w).sum()).backward()
    assert (w.tolist(), p.grad.tolist()) == ([1, 1], [1, 1])


def test_entries_that_began_as_one_number_get_their_own_results():
    a = torch.sparse_csr_tensor([0, 3], [0, 1, 2], torch.ones(1).expand(3))
    assert cells(a.mul_(torch.tensor([[1.0, 2, 3]]))) == [[1, 2, 3]]


def test_copy_broadcasts_a_smaller_source():
    assert cells(torch.eye(2).to_sparse().copy_(torch.tensor([[0.0, 3]]).to_sparse())) == [[0, 3], [0, 3]]


def test_an_expanded_sparse_tensor_refuses_writes():
    with pytest.raises(RuntimeError, match="expanded"):
        matrix()[:1].expand(3, 4).mul_(2)


def test_the_parts_of_a_complex_tensor_are_views():
    z = torch.tensor([[0, 1 + 2j]]).to_sparse_csr()
    z.imag[0, 0] = 5
    assert cells(z) == [[5j, 1 + 2j]]


@pytest.mark.parametrize(
    "fill",
    [
        lambda x: x.masked_fill_(torch.tensor([True, False]), 1),
        lambda x: x.index_fill_(1, torch.tensor([0]), 1),
        lambda x: x[:, 0].fill_(1),
    ],
)
def test_an_expanded_strided_tensor_can_be_filled(fill):
    fill(x := torch.zeros(1, 2).expand(2, 2))
    assert x.tolist() == [[1, 0], [1, 0]]


def test_writes_pass_both_ways_between_a_tensor_and_its_conjugate():
    z = torch.zeros(2, 2, dtype=torch.complex64)
    adjoint = z.mH
    row, negated = adjoint[1], adjoint.imag
    assert not row.any()
    adjoint[0, 1] = 1j
    row += 2j
    z[0, 0] = 3 + 4j
    negated[1, 1] = 5
    assert z.tolist() == [[3 + 4j, -2j], [-1j, -5j]]
    assert (row.tolist(), negated.tolist(), adjoint.real[0, 0].item()) == ([2j, 5j], [[-4, 1], [2, 5]], 3)
    assert (adjoint.is_conj(), negated.is_neg(), adjoint.conj().is_conj()) == (True, True, False)


def test_a_conjugate_shows_a_write_through_numpy():
    conjugate = torch.from_numpy(array := np.zeros(1, complex)).conj()
    assert not conjugate.any()
    array[0] = 1j
    assert conjugate.item() == -1j


def test_a_write_to_a_conjugate_is_differentiated():
    def scaled(z, factor):
        result = z.clone()
        result.mH[0].mul_(factor)
        return result

    arguments = torch.randn(2, 2, dtype=torch.complex128), torch.randn(2, dtype=torch.complex128)
    assert torch.autograd.gradcheck(scaled, [x.requires_grad_() for x in arguments])


def test_an_empty_or_0_dim_operand_costs_no_hybrid_dim():
    rows = torch.sparse_coo_tensor([[0, 2]], torch.ones(2, 3), (4, 3))
    for other in torch.zeros(4, 3, layout=torch.sparse_coo), torch.tensor(2.0).to_sparse():
        for apply in torch.add, torch.mul, lambda a, b: b - a:
            result = apply(rows, other)
            assert (result.dense_dim(), cells(result)) == (1, apply(rows.to_dense(), other.to_dense()).tolist())


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
def test_rows_divided_by_their_sparse_sums_stay_sparse(layout):
    a = torch.sparse_coo_tensor([[0, 0], [1, 2]], [1.0, 3], (10**5, 10**5)).to_sparse(layout=layout)
    assert (a / a.sum(1, keepdim=True)).values().tolist() == [0.25, 0.75]


def test_writes_down_a_long_chain_of_sparse_slices():
    rest = whole = torch.ones(200, 2).to_sparse_csr()
    for step in range(199):
        rest = rest[1:]
        rest[0, 1] = step
    assert cells(whole[1:, 1]) == list(range(199))


def test_writes_down_a_long_chain_of_strided_views():
    leaf = torch.ones(3, 40, requires_grad=True)
    rest = whole = (leaf * 1).t()
    for step in range(39):
        rest = rest[1:]
        rest[0] *= step
    whole.sum().backward()
    assert leaf.grad.tolist() == [[1, *range(39)]] * 3
