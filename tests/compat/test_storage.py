"""Addressing a tensor's memory directly."""

import ctypes
from functools import partial

import numpy as np
import pytest

import atenshim as torch
from atenshim._core.storage import SparseStorage


def test_data_ptr_is_the_first_elements_address():
    x = torch.arange(6, dtype=torch.int32)
    assert ctypes.c_int32.from_address(x[2:].data_ptr()).value == 2
    assert torch.is_storage(x.untyped_storage())
    assert x[2:].untyped_storage().data_ptr() == x.data_ptr()


def test_typed_data_ptr_is_a_flat_view():
    x = torch.zeros(2, 3)
    x[1].data_ptr(torch.float32)[:] = [1, 2, 3]
    assert x.tolist() == [[0, 0, 0], [1, 2, 3]]
    with pytest.raises(RuntimeError, match="expected scalar type Double but found Float"):
        x.data_ptr(torch.float64)


def test_a_write_through_data_ptr_reaches_a_sparse_tensor():
    indices = torch.tensor([[0]])
    sparse = torch.sparse_coo_tensor(indices, torch.ones(1), (2,))
    sparse.to_dense()
    indices.data_ptr(torch.int64)[0] = 1
    assert sparse.to_dense().tolist() == [0, 1]


@pytest.mark.parametrize("count", [4, 100_000])
def test_as_strided_stays_inside_the_storage(count):
    x = torch.ones(count)
    assert x[1:2].as_strided((count,), (1,), 0).sum().item() == count
    with pytest.raises(RuntimeError, match="out of bounds"):
        x[1:].as_strided((count,), (1,))


def test_the_storage_of_a_numpy_slice_is_that_slice():
    assert torch.from_numpy(np.arange(9)[3:5]).storage().tolist() == [3, 4]


def test_read_only_memory_stays_so():
    x = torch.frombuffer(bytes(8), dtype=torch.int32)
    for view in (x.as_strided((1,), (1,)), x.unfold(0, 1, 1), x.view(2, 1).diagonal()):
        with pytest.raises(RuntimeError, match="read-only"):
            view.fill_(1)


def test_earlier_views_follow_a_growing_resize():
    buffer = torch.zeros(2, dtype=torch.complex64)
    head, data, conjugate = buffer[:1], buffer.data, buffer.conj()
    buffer.resize_(4).fill_(7j)
    assert (head.tolist(), data.tolist(), conjugate.tolist()) == ([7j], [7j, 7j], [-7j, -7j])


def test_const_data_ptr_is_a_read_only_view():
    x = torch.arange(4)
    pointer = x[1:].const_data_ptr(torch.int64)
    x[1] = 9
    assert (pointer[0], pointer.flags.writeable) == (9, False)


def test_const_data_ptr_leaves_the_tensor_writable():
    x = torch.arange(4)
    x.const_data_ptr(torch.int64)
    assert x.add_(1).tolist() == [1, 2, 3, 4]


def test_data_ptr_of_a_strided_view_spans_its_gaps():
    assert torch.arange(6).view(2, 3)[:, 1].data_ptr(torch.int64).tolist() == [1, 2, 3, 4]


def test_taking_a_sparse_tensor_apart_reads_no_index(monkeypatch):
    matrix = torch.eye(2).to_sparse_csr()
    matrix.col_indices().data_ptr(torch.int64)  # from now on, each use of the pattern compares the indices
    monkeypatch.delattr(SparseStorage, "pattern")
    parts = matrix.crow_indices(), matrix.col_indices(), matrix.values()
    assert [part.tolist() for part in parts] == [[0, 1, 2], [0, 1], [1, 1]]


@pytest.mark.parametrize("size", [2**16, 2**21 + 16, 2**25 + 16])
@pytest.mark.parametrize(
    ("dtype", "value"),
    [(torch.bool, True), (torch.uint64, 2**64 - 1), (torch.bfloat16, -0.0), (torch.complex128, 1 - 2j)],
    ids=str,
)
def test_large_factories_fill_memory_that_starts_on_a_cache_line(size, dtype, value):
    shape = (size // dtype.itemsize,)
    for make, expected in ((partial(torch.full, fill_value=value), value), (torch.empty, 0), (torch.ones, 1)):
        x = make(shape, dtype=dtype)  # most likely on the memory of the one before
        assert x.data_ptr() % 64 == 0
        assert x.data_ptr(dtype).tobytes() == np.full(shape, expected, dtype.numpy).tobytes()
        del x


def test_a_large_fill_keeps_the_memory_order():
    x = torch.full_like(torch.zeros(1001, 999).t(), 3)
    assert (x.stride(), x.min().item(), x.max().item()) == ((1, 999), 3, 3)
