"""Sharing memory with real torch."""

import pytest
import torch

import atenshim

DENSE = torch.tensor([[1.0, 0, 2, 0], [0, 0, 0, 3]])
CONVERSIONS = {
    "strided": lambda x: x.t(),
    "coo": lambda x: x.to_sparse(),
    "uncoalesced": lambda x: x.to_sparse().t(),
    "hybrid": lambda x: x.to_sparse(1),
    "csr": lambda x: x.to_sparse_csr(),
    "batched csc": lambda x: torch.stack([x, x]).to_sparse_csc(),
    "bsr": lambda x: x.to_sparse_bsr((1, 2)),
    "bsc": lambda x: x.to_sparse_bsc((2, 2)),
}


def addresses(tensor):
    accessors = {
        "torch.strided": ["detach"],
        "torch.sparse_coo": ["_indices", "_values"],
        **dict.fromkeys(["torch.sparse_csr", "torch.sparse_bsr"], ("crow_indices", "col_indices", "values")),
        **dict.fromkeys(["torch.sparse_csc", "torch.sparse_bsc"], ("ccol_indices", "row_indices", "values")),
    }
    return [getattr(tensor, name)().data_ptr() for name in accessors[str(tensor.layout)]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex128, torch.bool], ids=str)
@pytest.mark.parametrize("kind", CONVERSIONS)
def test_every_layout_crosses_without_a_copy(kind, dtype):
    theirs = CONVERSIONS[kind](DENSE.to(dtype, copy=True))
    ours = atenshim.from_torch(theirs)
    back = atenshim.to_torch(ours)
    assert addresses(theirs) == addresses(ours) == addresses(back)
    assert ours.to_dense().tolist() == theirs.to_dense().tolist()
    torch.testing.assert_close(back, theirs)
    assert not theirs.is_sparse or back.is_coalesced() == theirs.is_coalesced()


def test_torch_writing_to_shared_indices_is_seen():
    theirs = DENSE.to_sparse_csr()
    ours = atenshim.from_torch(theirs)
    ours.to_dense()
    theirs.col_indices()[0] = 1
    assert ours.to_dense().tolist() == theirs.to_dense().tolist()
    theirs.col_indices()[0] = 99
    with pytest.raises(RuntimeError, match="99"):
        ours.to_dense()


def test_torch_gets_sorted_columns():
    theirs = atenshim.sparse_csr_tensor([0, 3], [2, 0, 2], [1.0, 2, 3], (1, 3)).to_torch()
    assert (theirs.col_indices().tolist(), theirs.values().tolist()) == ([0, 2], [2, 4])


def test_lazy_conjugation_is_resolved():
    assert atenshim.from_torch(torch.tensor([1j]).conj()).tolist() == [-1j]


def test_history_is_not_dropped_silently():
    with pytest.raises(RuntimeError, match="detach"):
        atenshim.from_torch(torch.ones(1, requires_grad=True))


def test_dlpack_shares_memory_both_ways():
    theirs = DENSE.clone()
    for ours in (atenshim.from_dlpack(theirs), atenshim.from_dlpack(torch.to_dlpack(theirs))):
        ours += 1
        torch.from_dlpack(ours).mul_(2)
    assert torch.equal(theirs, 4 * DENSE + 6)
