"""A truncated or altered checkpoint gives valid tensors or a clear error, in memory that the file's size bounds."""

import io
import pickle
import random
import struct
import tracemalloc

import numpy as np
import pytest

import atenshim as torch
from atenshim._primitives.buffers import root_buffer
from tests import checkpoints
from tests.checkpoints import rezipped, saved

REFUSALS = (RuntimeError, pickle.UnpicklingError, EOFError)
MEMORY_CAP = 4 << 20


@pytest.fixture(autouse=True)
def _memory_cap():
    torch.load(saved(checkpoints.tensors(torch)))  # imports are not the file's doing
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < MEMORY_CAP


def altered(data, rng):
    data, at = bytearray(data), rng.randrange(len(data) or 1)
    match rng.randrange(5):
        case 0:
            del data[at:]
        case 1:
            data[at : at + 4] = rng.choice([b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", bytes(4)])
        case 2:
            start = rng.randrange(len(data) or 1)
            data[at:at] = data[start : start + rng.randrange(1, 12)]
        case _:
            data[at : at + 1] = [rng.choice([0, 1, 2, 3, 255, rng.randrange(256)])]
    return bytes(data)


def check_valid(tensor):
    *indices, values = torch.sparse.components(tensor.detach())
    for part in (*indices, values):
        low, high = np.lib.array_utils.byte_bounds(root_buffer(part)[0])
        start, end = np.lib.array_utils.byte_bounds(part._array)
        assert not part.numel() or low <= start <= end <= high
    if tensor.is_sparse:
        assert all(
            0 <= index < size for row, size in zip(indices[0].tolist(), tensor.shape, strict=False) for index in row
        )
    elif indices:
        torch.sparse_compressed_tensor(*indices, values, tensor.shape, layout=tensor.layout)


def alter_file(value, rng):
    return io.BytesIO(altered(saved(value).read(), rng))


def alter_old_format(value, rng):
    return io.BytesIO(altered(saved(value, _use_new_zipfile_serialization=False).read(), rng))


def alter_record(value, rng):
    target = rng.choice(["data.pkl", "data.pkl", "data.pkl", "data/0", "data/1"])
    return rezipped(saved(value), lambda name, data: altered(data, rng) if name.endswith(target) else data)


@pytest.mark.parametrize("alter", [alter_file, alter_old_format, alter_record])
def test_fuzz(alter):
    rng, values, loads, rounds = random.Random(0), list(checkpoints.tensors(torch).values()), 0, 300
    for _ in range(rounds):
        try:
            result = torch.load(alter(rng.choice(values), rng))
        except REFUSALS:
            continue
        loads += 1
        if isinstance(result, torch.Tensor):
            check_valid(result)
    assert 0 < loads < rounds


def with_pickle(program):
    return rezipped(saved(torch.ones(2)), lambda name, data: b"\x80\2" + program + b"." if "pkl" in name else data)


def test_no_code_runs(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for options in ({}, {"_use_new_zipfile_serialization": False}):
        with pytest.raises(pickle.UnpicklingError, match="open"):
            torch.load(saved(Touch(), **options))
    assert not list(tmp_path.iterdir())


HUGE = pickle.dumps(10**12, 2)[2:-1]
PROGRAMS = {
    "patches a class": b"ctorch\nTensor\nN}X\3\0\0\0addNs\x86b",
    "patches a dtype": b"ctorch\nfloat32\n}X\3\0\0\0rowNsb",
    "allocates a tensor": b"ctorch\nTensor\n" + HUGE + b"\x85R",
    "allocates with __new__": b"ctorch\nTensor\n" + HUGE + b"\x85\x81",
    "allocates a legacy tensor": b"ctorch\nFloatTensor\n" + HUGE + b"\x85R",
    "allocates bytes": b"c__builtin__\nbytearray\n" + HUGE + b"\x85R",
    "claims a long string": b"\x8e" + struct.pack("<Q", 2**40),
    "nests a key deeply": b"}N" + b"\x85" * 100_000 + b"Ns",
    "doubles a key": b"}N" + b"q\0h\0\x86" * 100 + b"Ns",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_hostile_pickle_is_refused(name):
    with pytest.raises(REFUSALS):
        torch.load(with_pickle(PROGRAMS[name]))
    assert (torch.ones(1).add(1).item(), torch.float32.itemsize) == (2, 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b"K\7t", HUGE + b"t", "should have 4000000000000 bytes"), (b"K\7\x85", HUGE + b"\x85", "out of bounds")],
)
def test_a_size_that_the_file_cannot_back(old, new, message):
    with pytest.raises(RuntimeError, match=message):
        torch.load(rezipped(saved(torch.ones(7)), lambda _, data: data.replace(old, new)))


def test_expanded_indices_are_refused():
    indices, values = torch.zeros(1, 1).long().expand(1, 2**40), torch.ones(1).expand(2**40)

    class Sparse:
        def __reduce__(self):
            return torch.serialization._tensors.rebuild_sparse_tensor, (torch.sparse_coo, (indices, values, (1,)))

    with pytest.raises(RuntimeError, match="expands"):
        torch.load(saved(Sparse()))


def test_sparse_indices_are_checked():
    file = saved(torch.sparse_coo_tensor([[77]], [1.0], (78,)))
    with pytest.raises(RuntimeError, match="found index 78"):
        torch.load(rezipped(file, lambda name, data: struct.pack("<q", 78) if name.endswith("data/0") else data))


def test_a_flipped_bit_is_noticed():
    data = saved(torch.tensor([0x0102030405060708])).read()
    with pytest.raises(RuntimeError, match="checksum"):
        torch.load(io.BytesIO(data.replace(b"\x08\7\6\5", b"\x08\7\6\4")))
