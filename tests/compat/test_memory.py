"""Row tensors, components, flat buffers and offload."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import atenshim as torch
from atenshim import memory, sparse
from tests import checkpoints

LAYOUTS = list(checkpoints.sparse_tensors(torch))


def parts(tensor):
    return [(part.dtype, part.shape, part.tolist()) for part in sparse.components(tensor)]


def test_row_tensors_add():
    values = torch.tensor([[1.0, 2], [3, 4]], requires_grad=True)
    rows, other = sparse.row_tensor([2, 2], values, (3, 2)), sparse.row_tensor([0], [[5.0, 6]], (3, 2))
    assert (rows.sparse_dim(), rows.dense_dim(), (rows + other).sparse_dim()) == (1, 1, 1)
    assert (rows + other).to_dense().tolist() == [[5, 6], [0, 0], [4, 6]]
    assert (rows + torch.ones(3, 2)).tolist() == (torch.ones(3, 2) + rows).tolist() == [[1, 1], [1, 1], [5, 7]]
    (sparse.components(rows)[1] * 2).sum().backward()
    assert values.grad.tolist() == [[2, 2], [2, 2]]
    for indices in ([3], [0.5], [[0]]):
        with pytest.raises(RuntimeError, match="indices"):
            sparse.row_tensor(indices, [[1.0, 2]], (3, 2))


@pytest.mark.parametrize("name", LAYOUTS)
def test_components_and_their_description(name):
    tensor = checkpoints.sparse_tensors(torch)[name]
    meta, components = tensor.to("meta"), sparse.components(tensor)
    construct = torch.sparse_coo_tensor if tensor.is_sparse else torch.sparse_compressed_tensor
    assert parts(construct(*components, tensor.shape, layout=tensor.layout)) == parts(tensor)
    assert memory.nbytes(tensor) == memory.nbytes(meta) == sum(part.nbytes for part in components)
    assert [(part.dtype, part.shape) for part in sparse.components(meta)] == [part[:2] for part in parts(tensor)]
    for describe in ("size", "_nnz", "sparse_dim", "dense_dim"):
        assert getattr(meta, describe)() == getattr(tensor, describe)()
    with pytest.raises(NotImplementedError, match="meta"):
        meta.to("cpu")


def test_flattening_packs_by_dtype_and_size():
    tensors = [torch.ones(2, 2), torch.arange(2), torch.full((2,), 2.0), torch.arange(3.0)[None].t()]
    before = [tensor.tolist() for tensor in tensors]
    assert not memory.is_flattened(tensors) and memory.get_flattened_tensors(tensors) == []
    chunks = memory.flatten_tensors(tensors, fusion_size=20)
    assert [chunk.tolist() for chunk in chunks] == [[0, 1], [1, 1, 1, 1], [2, 2, 0, 1, 2]]
    assert [tensor.tolist() for tensor in tensors] == before and memory.is_flattened(tensors)
    assert list(map(id, memory.get_flattened_tensors(tensors))) == list(map(id, chunks))
    assert memory.get_fusion_size(chunks) == 20 and memory.get_fusion_size(chunks[:2]) == 0
    chunk, offset = memory.get_chunk_offset(tensors[3])
    assert chunk is chunks[2] and offset == 8
    chunk.zero_()
    assert not tensors[3].any()
    tensors[3].data = torch.ones(1)
    assert memory.get_chunk_offset(tensors[3]) == (None, 0)


def test_flattened_parameters_keep_training():
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), 1.0)
    (chunk,) = memory.flatten_tensors(model.parameters())
    chunk.zero_()
    model(torch.tensor([2.0, 3])).backward()
    optimizer.step()
    assert chunk.tolist() == [-2, -3, -1]


@pytest.mark.parametrize(
    "make",
    [
        lambda _: torch.ones(9),
        lambda _: torch.ones(0),
        lambda _: torch.ones(1).to_sparse(),
        lambda _: torch.ones(1, requires_grad=True) * 2,
        lambda first: first[1:],
    ],
)
def test_a_refused_flattening_changes_nothing(make):
    first = torch.ones(2)
    address = first.data_ptr()
    with pytest.raises(ValueError, match="tensor"):
        memory.flatten_tensors([first, make(first)], fusion_size=32)
    assert first.data_ptr() == address and not memory.is_flattened([first])


@pytest.fixture
def path(tmp_path):
    gc.disable()  # what is freed must be freed without the collector
    yield tmp_path.resolve() / "data"
    gc.enable()


@pytest.mark.parametrize("name", checkpoints.tensors(torch))
def test_the_next_use_brings_a_tensor_back(name, path):
    tensor, expected = (checkpoints.tensors(torch)[name] for _ in range(2))
    for _ in range(2):
        memory.offload(tensor, path)
        assert (tensor.shape, tensor.dtype, tensor.layout) == (expected.shape, expected.dtype, expected.layout)
        assert memory.nbytes(tensor) == memory.nbytes(expected)
        assert memory.offload_path(tensor) == str(path) and os.listdir(path.parent) == ["data"]
        assert parts(tensor) == parts(expected) and memory.offload_path(tensor) is None
        assert not tensor.is_sparse or tensor.is_coalesced() == expected.is_coalesced()


def test_an_offloaded_parameter_trains_and_its_aliases_stay_aliases(path):
    weight = torch.nn.Parameter(torch.ones(2))
    loss = (weight * weight).sum()
    memory.offload(weight, path)
    alias = weight.detach()
    loss.backward()
    torch.optim.SGD([weight], 1.0).step()
    assert weight.tolist() == alias.tolist() == [-1, -1]


def sharers():
    yield (base := torch.ones(2, 2)), base[0]
    yield base.t(), base
    yield base.detach()[0].detach(), base
    yield base, base.numpy()
    yield torch.from_numpy(array := np.ones(4)), array
    yield torch.from_numpy(array[1:]), array
    yield torch.sparse_coo_tensor([[0, 1]], values := torch.ones(2), (2,)), values


def test_shared_memory_is_refused_and_stays_shared(path):
    path.write_text("old")
    for tensor, sharer in sharers():
        with pytest.raises(RuntimeError, match="also used"):
            memory.offload(tensor, path)
        sharer += 1
        assert tensor.to_dense().max() == sharer.max() > 1 and memory.offload_path(tensor) is None
    assert os.listdir(path.parent) == ["data"] and path.read_text() == "old"


@pytest.mark.parametrize("layout", [torch.strided, torch.sparse_csr])
class TestFailures:
    @pytest.fixture
    def tensor(self, layout):
        return torch.eye(2) if layout is torch.strided else torch.eye(2).to_sparse(layout=layout)

    @pytest.mark.parametrize("failing", ["fsync", "replace"])
    def test_a_failed_write_leaves_the_tensor(self, tensor, path, failing, monkeypatch):
        def fail(source, target=path):
            if Path(target) == path:
                raise OSError("No space left on device")
            os.rename(source, target)

        monkeypatch.setattr(os, failing, fail)
        with pytest.raises(OSError, match="No space"):
            memory.offload(tensor, path)
        assert tensor.to_dense().tolist() == [[1, 0], [0, 1]] and not os.listdir(path.parent)

    def test_a_bad_file_raises_until_it_is_put_right(self, tensor, path):
        memory.offload(tensor, path)
        data = path.read_bytes()
        for damaged in (data[:-1], data[:-1] + b"\1", bytes(len(data))):
            path.write_bytes(damaged)
            with pytest.raises(RuntimeError, match="damaged"):
                tensor.sum()
        path.unlink()
        with pytest.raises(FileNotFoundError, match="offloaded"):
            tensor.sum()
        path.write_bytes(data)
        assert tensor.sum() == 2

    def test_another_tensor_cannot_take_the_file(self, tensor, path):
        memory.offload(tensor, path)
        with pytest.raises(FileExistsError):
            memory.offload(torch.ones(1), path)
        assert tensor.sum() == 2


RESIDENT = """
import os, sys
import atenshim as torch

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

for tensor in (torch.ones(10_000_000), torch.sparse.row_tensor([0, 5], torch.ones(2, 5_000_000), (9, 5_000_000))):
    before = resident()
    torch.memory.offload(tensor, sys.argv[1])
    print(before - resident(), tensor.sum().item())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_resident_memory_falls(path):
    output = subprocess.check_output([sys.executable, "-c", RESIDENT, path], cwd=Path(torch.__file__).parents[1])
    results = [tuple(map(float, line.split())) for line in output.splitlines()]
    assert len(results) == 2 and all(freed > 35e6 and total == 1e7 for freed, total in results)
