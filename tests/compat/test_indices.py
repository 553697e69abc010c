"""Bad indices raise, and a write to index memory is followed or refused, never misread."""

import numpy as np
import pytest
from hypothesis import given, settings

import atenshim as torch
from tests.compat.sparse_specs import seeds, twins

pytestmark = pytest.mark.loops


def csr(pointers, columns, size=(2, 3), **options):
    return torch.sparse_csr_tensor(pointers, columns, torch.arange(1.0, len(columns) + 1), size, **options)


INVALID = {
    "found index 3": lambda **options: torch.sparse_coo_tensor([[0], [3]], [1.0], (2, 3), **options),
    "negative index -1": lambda **options: torch.sparse_coo_tensor([[1], [-1]], [1.0], (2, 3), **options),
    f"found index {2**32}": lambda **options: torch.sparse_coo_tensor([[2**32]], [1.0], (2,), **options),
    "is_coalesced": lambda **options: torch.sparse_coo_tensor([[1, 0]], [1.0, 2], (2,), is_coalesced=True, **options),
    "col_indices.* found index 3": lambda **options: csr([0, 1, 1], [3], **options),
    "negative index -2 in col_indices": lambda **options: csr([0, 1, 1], [-2], **options),
    "must not decrease": lambda **options: csr([0, 2, 1], [0], **options),
    "must start at 0": lambda **options: csr([1, 1, 1], [0], **options),
    "must end at nnz": lambda **options: csr([0, 1, 3], [0, 1], **options),
}


@pytest.mark.parametrize("message", INVALID)
def test_invalid_indices_raise_in_the_constructor(message):
    with pytest.raises(RuntimeError, match=message):
        INVALID[message]()


@pytest.mark.parametrize("message", INVALID)
def test_turning_checks_off_only_defers_them(message):
    x = INVALID[message](check_invariants=False)
    for use in (x.to_dense, x.sum, x.clone, x.to_dense):
        with pytest.raises(RuntimeError, match=message):
            use()


def test_pointers_of_the_wrong_length():
    with pytest.raises(RuntimeError, match="must have length 3"):
        csr([0, 1], [0], check_invariants=False)


@pytest.mark.parametrize(("columns", "row"), [([2, 0], [2, 0, 1]), ([1, 1], [0, 3, 0])])
def test_unsorted_and_repeated_columns_are_computed_right_or_refused_on_request(columns, row):
    x, dense = csr([0, 2, 2], columns), torch.tensor([row, [0.0] * 3])
    for call in (
        lambda x: x * x,
        lambda x: x + x.flip(1),
        torch.sin,
        lambda x: x * dense,
        lambda x: x.to_sparse_bsr(1),
    ):
        torch.testing.assert_close(call(x).to_dense(), call(dense).to_dense())
    assert not x.to_sparse().is_coalesced()
    with pytest.raises(RuntimeError, match="sorted and distinct"):
        csr([0, 2, 2], columns, check_invariants=True)
    with torch.sparse.check_sparse_tensor_invariants(), pytest.raises(RuntimeError, match="sorted and distinct"):
        csr([0, 2, 2], columns)
    assert not torch.sparse.check_sparse_tensor_invariants.is_enabled()


ROUTES = {
    "tensor": lambda index: index,
    "numpy": lambda index: index.numpy(),
    "data": lambda index: index.data,
    "dlpack": np.from_dlpack,
    "view": lambda index: index.detach()[...],
}


def rebuilt(x):
    parts = [part.clone() for part in torch.sparse.components(x)]
    return (
        torch.sparse_coo_tensor(*parts, x.shape)
        if x.is_sparse
        else torch.sparse_compressed_tensor(*parts, x.shape, layout=x.layout)
    )


@settings(max_examples=40)
@given(seed=seeds)
@pytest.mark.parametrize("route", ROUTES)
def test_writes_to_index_memory_between_calls(route, seed):
    rng = np.random.default_rng(seed)
    x, ones = twins(rng, (4, 6)).sparse.detach(), torch.ones(6, 2, dtype=torch.float64)
    calls = (lambda x: x @ ones, lambda x: x.to_dense(), lambda x: x.t() @ x, lambda x: x.abs()[1:], lambda x: x + x)
    handles = [ROUTES[route](index) for index in torch.sparse.components(x)[:-1] if index.numel()]
    for _ in range(4 * bool(handles)):
        calls[rng.integers(len(calls))](x) if is_valid(x) else None
        handle = handles[rng.integers(len(handles))]
        handle[tuple(int(rng.integers(size)) for size in handle.shape)] = int(rng.choice([0, 1, 2, 3, -1, 2**30]))
        call = calls[rng.integers(len(calls))]
        if is_valid(x):
            torch.testing.assert_close(call(x).to_dense(), call(rebuilt(x)).to_dense())
        else:
            with pytest.raises(RuntimeError, match="indices"):
                call(x)


def is_valid(x):
    try:
        rebuilt(x)
    except RuntimeError:
        return False
    return True


def test_public_indices_belong_to_one_tensor():
    x = torch.eye(2).to_sparse()
    y = x * 2
    y._indices()[1] = torch.tensor([1, 0])
    assert (x.to_dense().tolist(), y.to_dense().tolist()) == ([[1, 0], [0, 1]], [[0, 2], [2, 0]])


def test_building_again_on_the_same_indices_follows_them():
    indices = torch.tensor([[1, 0], [0, 1]])

    def built(size=(2, 2), **options):
        return torch.sparse_coo_tensor(indices, [1.0, 2.0], size, **options)

    assert (built() @ torch.eye(2)).tolist() == [[0, 2], [1, 0]]
    assert built((2, 3)).to_dense().tolist() == [[0, 2, 0], [1, 0, 0]]
    indices.numpy()[0] = [0, 1]
    assert (built() @ torch.eye(2)).tolist() == [[1, 0], [0, 2]]
    assert [built(is_coalesced=True).is_coalesced(), built().is_coalesced()] == [True, False]


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize("row", [0, 255, 256, 599])
def test_one_fault_is_found_in_any_row(row, dtype):
    def build(columns_of_row):
        columns = torch.tensor([0, 2], dtype=dtype).repeat(600, 1)
        columns[row] = torch.tensor(columns_of_row)
        return csr(torch.arange(0, 1201, 2, dtype=dtype), columns.view(-1), (600, 3), check_invariants=True)

    assert build([1, 2])._nnz() == 1200
    lowest, highest = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    faults = {(2, 1): "sorted", (1, 1): "distinct", (0, 3): "index 3", (lowest, 0): "negative", (0, highest): "found"}
    for columns, message in faults.items():
        with pytest.raises(RuntimeError, match=message):
            build(columns)
