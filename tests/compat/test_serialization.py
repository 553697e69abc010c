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


def checkpoint_of(pickled):
    return rezipped(saved(None), lambda name, data: pickled if name.endswith("data.pkl") else data)


def test_named_results_survive():
    result = torch.arange(3.0).topk(1)
    version_1 = b"\x80\x02catenshim.return_types\nmax\nK\x05K\x07\x86\x81."
    torchs = checkpoint_of(b"\x80\x02ctorch.return_types\nmax\nK\x05K\x07\x86}\x86R.")
    for back in (torch.load(saved(result), weights_only=False), pickle.loads(pickle.dumps(result))):
        assert type(back) is type(result) and back.indices.tolist() == [2]
    for back in (pickle.loads(version_1), torch.load(torchs, weights_only=False)):
        assert (back.values, back.indices) == (5, 7)


def test_a_generator_takes_the_state_that_version_1_stored():
    generator, twin = torch.Generator().manual_seed(3), torch.Generator()
    twin.__setstate__(generator.get_state().numpy().tobytes())
    assert torch.equal(torch.rand(2, generator=twin), torch.rand(2, generator=generator))


def test_torchs_private_names():
    assert torch.load(checkpoint_of(b"\x80\x02ctorch._C._nn\ngelu\n."), weights_only=False) is torch.nn.functional.gelu
    assert torch.load(checkpoint_of(b"\x80\x02ctorch.torch_version\nTorchVersion\nX\3\0\0\0002.9\x85\x81.")) < "2.10"


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize(("encoding", "text"), [("utf-8", "\xe9"), ("latin1", "\xc3\xa9"), ("bytes", b"\xc3\xa9")])
def test_text_from_python_2(encoding, text, weights_only):
    assert torch.load(checkpoint_of(b"\x80\x02U\x02\xc3\xa9."), weights_only=weights_only, encoding=encoding) == text


def test_what_decides_weights_only(monkeypatch):
    def loads(**options):
        try:
            return torch.load(saved(range(2)), **options) == range(2)
        except pickle.UnpicklingError:
            return False

    assert [loads(), loads(pickle_module=pickle)] == [False, True]
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    assert [loads(), loads(weights_only=True)] == [True, False]
    monkeypatch.setenv("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "yes")
    with pytest.raises(RuntimeError, match="both set"):
        loads()
    monkeypatch.delenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    assert not loads(weights_only=False)


def test_an_index_write_through_an_out_of_band_pickle_is_followed():
    columns, buffers = torch.arange(2), []
    matrix = torch.sparse_csr_tensor(torch.arange(3), columns, torch.ones(2), (2, 2))
    pickle.loads(pickle.dumps(columns, 5, buffer_callback=buffers.append), buffers=buffers).fill_(1)
    assert matrix.to_dense().tolist() == [[0, 1], [0, 1]]
    matrix, buffers = torch.eye(2).to_sparse_csr(), []
    pickle.loads(pickle.dumps(matrix, 5, buffer_callback=buffers.append), buffers=buffers).col_indices().zero_()
    assert matrix.to_dense().tolist() == [[1, 0], [1, 0]]


@pytest.mark.parametrize("make", [torch.Tensor.to_sparse, torch.Tensor.detach, lambda x: x.to("meta")])
def test_a_stored_size_past_the_cell_limit_is_refused(make):
    small, huge = (pickle.dumps(size, 2)[2:-1] for size in (77, 2**32))
    tensor = make(torch.ones(1).expand(77, 77))

    def enlarged(pickled):
        return pickled.replace(small + small, huge + huge)

    with pytest.raises(RuntimeError, match="overflow"):
        pickle.loads(enlarged(pickle.dumps(tensor, 2)))
    with pytest.raises(RuntimeError, match="overflow"):
        torch.load(rezipped(saved(tensor), lambda name, data: enlarged(data) if name.endswith(".pkl") else data))
