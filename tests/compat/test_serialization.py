"""save, load, pickle and copy."""

import argparse
import copy
import io
import pickle
import zipfile

import numpy as np
import pytest

import atenshim as torch
from atenshim.c10.device import CUDA_AS_CPU
from tests import checkpoints
from tests.checkpoints import rezipped, saved

COPIERS = {
    "save": lambda value: torch.load(saved(value)),
    "save with protocol 5": lambda value: torch.load(saved(value, pickle_protocol=5)),
    "old format": lambda value: torch.load(saved(value, _use_new_zipfile_serialization=False)),
    "trusting load": lambda value: torch.load(saved(value), weights_only=False),
    "pickle 2": lambda value: pickle.loads(pickle.dumps(value, 2)),
    "pickle 5": lambda value: pickle.loads(pickle.dumps(value, 5)),
    "deepcopy": copy.deepcopy,
}


def summary(tensor):
    parts = [(part.dtype, part.shape, part.tolist()) for part in torch.sparse.components(tensor)]
    flag = tensor.is_sparse and tensor.is_coalesced()
    return type(tensor), tensor.layout, tensor.shape, tensor.requires_grad, tensor.is_leaf, flag, parts


@pytest.mark.parametrize("copier", COPIERS)
def test_every_kind_survives(copier):
    originals = checkpoints.tensors(torch)
    copies, data = COPIERS[copier]((originals, checkpoints.plain_data()))
    assert data == checkpoints.plain_data()
    for name, original in originals.items():
        assert summary(copies[name]) == summary(original), name
        mine, theirs = (torch.sparse.components(each)[-1]._array for each in (copies[name], original))
        assert mine.flags.writeable and not np.shares_memory(mine, theirs), name


@pytest.mark.parametrize("copier", COPIERS)
def test_meta_tensors_survive(copier):
    for tensor in (torch.ones(2, 4), *checkpoints.sparse_tensors(torch).values()):
        meta = COPIERS[copier](tensor.to("meta"))
        assert (meta.is_meta, meta.layout, torch.memory.nbytes(meta)) == (
            True,
            tensor.layout,
            torch.memory.nbytes(tensor),
        )


class Marked(torch.Tensor):
    pass


@pytest.mark.parametrize("copier", [*COPIERS.values(), copy.copy])
def test_subclass_and_attributes_survive(copier):
    marked = Marked([1, 2]).requires_grad_()
    marked.note = ["a"]
    with torch.serialization.safe_globals([Marked]):
        result = copier(marked)
    assert (summary(result), result.note) == (summary(marked), ["a"])


def test_deepcopy_keeps_grad_and_sharing():
    leaf = torch.ones(3, requires_grad=True)
    (leaf * 2).sum().backward()
    whole, part = copy.deepcopy((leaf, leaf.detach()[1:]))
    part.zero_()
    assert (whole.tolist(), whole.grad.tolist(), leaf.tolist()) == ([1, 0, 0], [2, 2, 2], [1, 1, 1])
    assert whole.grad is not leaf.grad
    with pytest.raises(RuntimeError, match="graph leaves"):
        copy.deepcopy(leaf * 2)


@pytest.mark.parametrize("make", [torch.Tensor.t, torch.Tensor.bfloat16, torch.Tensor.to_sparse_csr])
def test_protocol_5_copies_nothing(make):
    tensor, buffers = make(torch.ones(100, 100)), []
    pickled = pickle.dumps(tensor, 5, buffer_callback=buffers.append)
    restored = pickle.loads(pickled, buffers=buffers)
    assert len(pickled) < 2000
    assert np.shares_memory(*(torch.sparse.components(each)[-1]._array for each in (tensor, restored)))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    torch.save(1, path := tmp_path / "a.pt")
    with pytest.raises(pickle.PicklingError):
        torch.save(lambda: 2, path)

    def full_disk(*_args):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        torch.save(2, path)
    assert torch.load(path) == 1 and list(tmp_path.iterdir()) == [path]


def test_a_mapped_file_can_be_saved_over(tmp_path):
    torch.save([torch.ones(1).bool(), torch.arange(5000.0)], path := tmp_path / "a.pt")
    mapped = torch.load(path, mmap=True)[1]
    assert mapped.data_ptr() % 64 == 0 and not mapped._array.flags.owndata
    torch.save(mapped.add_(1), path)
    assert mapped.tolist() == torch.load(path).tolist() == list(range(1, 5001))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_part_of_a_numpy_array_is_saved_without_the_rest(dtype):
    part = torch.from_numpy(np.arange(100).astype(dtype.numpy)[3:5])
    assert torch.load(saved(part)).storage().tolist() == [3, 4]


def test_a_recompressed_file_loads():
    assert not torch.load(rezipped(saved(torch.zeros(10_000)), compression=zipfile.ZIP_DEFLATED)).any()


def test_old_format_checkpoints_follow_each_other_in_a_stream():
    values = (torch.ones(2), "text", torch.zeros(1))
    stream = io.BytesIO(b"".join(saved(value, _use_new_zipfile_serialization=False).read() for value in values))
    assert [str(torch.load(stream)) for _ in values] == list(map(str, values))


def test_map_location(monkeypatch):
    def load(*args):
        on_gpu = rezipped(saved(torch.ones(2)), lambda _, data: data.replace(b"\3\0\0\0cpu", b"\6\0\0\0cuda:0"))
        return torch.load(on_gpu, *args)

    for location in ("cpu", torch.device("cpu"), {"cuda:0": "cpu"}, lambda storage, _: storage):
        assert load(location).tolist() == [1, 1]
    assert load("meta").is_meta
    with pytest.raises(RuntimeError, match="map_location='cpu'"):
        load()
    monkeypatch.setenv(CUDA_AS_CPU, "1")
    assert load().tolist() == [1, 1]


def test_other_classes_need_consent():
    options = argparse.Namespace(rate=0.1)
    with pytest.raises(pickle.UnpicklingError, match=r"argparse\.Namespace.*weights_only=False"):
        torch.load(saved(options))
    assert torch.load(saved(options), weights_only=False) == options
    with torch.serialization.safe_globals([argparse.Namespace]):
        assert torch.load(saved(options)) == options
    assert not torch.serialization.get_safe_globals()
