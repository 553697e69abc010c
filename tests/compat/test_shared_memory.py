"""Tensors that processes share, and storages that move under their tensors."""

import gc
import os
import pickle
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import atenshim as torch
from atenshim.utils.data import DataLoader, get_worker_info

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these fork, and read /proc")
FORK = torch.multiprocessing.get_context("fork")


def open_segments():
    gc.collect()
    links = (os.path.realpath(entry) for entry in Path("/proc/self/fd").iterdir())
    return sum(link.endswith("(deleted)") for link in links)


def run(target, *args, context=FORK):
    process = context.Process(target=target, args=args)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def data_alias(x):
    alias = torch.empty(0)
    alias.data = x
    return alias


ALIASES = {
    "view": lambda x: x.view(2, 2).t(),
    "detach": lambda x: x.detach(),
    "data": lambda x: x.data,
    "assigned data": data_alias,
    "parameter": lambda x: torch.nn.Parameter(x, requires_grad=False),
    "set_": lambda x: torch.empty(0).set_(x),
    "storage": lambda x: x.new(x.untyped_storage()),
    "sparse values": lambda x: torch.sparse_coo_tensor([[0, 1, 2, 3]], x),
}


@pytest.mark.parametrize("alias_moves", [False, True])
@pytest.mark.parametrize("make", ALIASES.values(), ids=ALIASES)
def test_every_alias_moves_to_shared_memory_and_sees_another_process_write(make, alias_moves):
    x, bystander = torch.ones(4), torch.ones(4)
    alias = make(x)
    assert not x.is_shared()
    (alias if alias_moves else x).share_memory_()
    run(x.add_, 1)
    assert x.is_shared() and alias.is_shared() and not bystander.is_shared()
    assert alias.to_dense().flatten().tolist() == [2] * 4


def test_a_sparse_tensor_follows_its_indices_to_shared_memory():
    indices = torch.tensor([[0]])
    a = torch.sparse_coo_tensor(indices, [1.0], (3,))
    run(indices.share_memory_().fill_, 2)
    assert a.to_dense().tolist() == [0, 0, 1]


def test_autograd_follows_a_view_through_the_move():
    leaf = torch.ones(3, requires_grad=True)
    base = leaf * 1
    part = base[:2]
    base.share_memory_()
    part.mul_(5)
    base.sum().backward()
    assert leaf.grad.tolist() == [5, 5, 1]


def train_one_step(model):
    model(torch.ones(2)).sum().backward()
    torch.optim.SGD(model.parameters(), lr=1).step()


def test_a_spawned_process_trains_a_shared_model():
    model = torch.nn.Linear(2, 1).share_memory()
    before = model.weight.detach().clone()
    run(train_one_step, model, context=torch.multiprocessing.get_context("spawn"))
    assert torch.allclose(model.weight, before - 1)


def test_tensors_on_a_queue_are_shared_with_their_layouts():
    base = torch.arange(6.0)
    sent = [base.view(2, 3).t()[1:], torch.eye(2).to_sparse_csr(), torch.tensor(1, dtype=torch.bfloat16), base[:0]]
    queue = FORK.Queue()
    worker = FORK.Process(
        target=lambda: [(x.values() if x.is_sparse_csr else x).mul_(2) for x in queue.get(timeout=30)]
    )
    worker.start()
    queue.put(sent)
    worker.join(60)
    assert (base.tolist(), sent[1].to_dense().tolist(), sent[2]) == ([0, 2, 4, 3, 8, 10], [[2, 0], [0, 2]], 2)


def test_a_result_arrives_after_its_sender_has_ended():
    queue = FORK.Queue()
    run(lambda: queue.put(torch.arange(3)))
    assert queue.get(timeout=30).tolist() == [0, 1, 2]
    run(lambda: queue.put(torch.arange(30_000).share_memory_()))
    with pytest.raises(RuntimeError, match="the process that sent it has ended"):
        queue.get(timeout=30)


def test_many_shared_tensors_take_few_descriptors_and_give_them_back():
    before = open_segments()
    kept = [torch.full((3,), number).share_memory_() for number in range(2000)]
    assert open_segments() - before < 20 and [x[0].item() for x in kept] == list(range(2000))
    del kept
    assert open_segments() - before <= 2


def test_plain_pickle_still_copies():
    x = torch.ones(2).share_memory_()
    assert not pickle.loads(pickle.dumps(x)).is_shared()


def collate_in_place(rows):
    storage = rows[0].untyped_storage()._new_shared(len(rows) * rows[0].nbytes)
    return torch.stack(rows, out=rows[0].new(storage).resize_(len(rows), 2))


@pytest.mark.parametrize("collate_fn", [None, collate_in_place])
def test_batches_arrive_in_shared_memory(collate_fn):
    data = torch.arange(12.0).view(6, 2)
    batches = list(DataLoader(data, 2, num_workers=2, collate_fn=collate_fn))
    assert all(batch.is_shared() for batch in batches) and torch.equal(torch.cat(batches), data)


def test_kept_batches_do_not_use_up_the_descriptors(monkeypatch):
    monkeypatch.setattr("atenshim._primitives.shared_memory._SEGMENT_BYTES", 64)
    batches = list(DataLoader(torch.arange(600), num_workers=1))
    assert open_segments() < 300 and torch.cat(batches).tolist() == list(range(600))


def die_at_five(rows):
    if rows[0] == 5 and get_worker_info():
        os.kill(os.getpid(), signal.SIGKILL)
    return torch.tensor(rows).repeat(2**21)


def test_a_killed_worker_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = open_segments()
    with pytest.raises(RuntimeError, match="exited unexpectedly"):
        for _ in DataLoader(range(8), num_workers=2, collate_fn=die_at_five):
            pass
    _ = None
    assert open_segments() <= before and not list(tmp_path.iterdir())


def test_a_resized_storage_frees_its_memory_and_takes_its_tensors_along():
    x = torch.arange(4.0)
    tail, storage = x[2:], x.untyped_storage()
    x.storage().resize_(3)
    assert (storage.size(), x.shape) == (12, (4,))
    with pytest.raises(RuntimeError, match="resized to 12 bytes"):
        tail.sum()
    tail.untyped_storage().resize_(32)
    x[3] = 7
    assert tail.tolist() == [2, 7] and x.storage().size() == 8


def test_storages_are_made_sliced_and_pickled():
    storage = torch.FloatStorage([1, 2])
    x = torch.FloatTensor(storage)
    storage[0] = 5
    storage.untyped()[4:].fill_(0)
    assert x.tolist() == pickle.loads(pickle.dumps(storage)).tolist() == [5, 0]
    assert isinstance(x.storage(), x.storage_type()) and not isinstance(storage, torch.LongStorage)
    assert torch.ShortStorage.from_buffer(b"\1\0", "big").tolist() == [256]
    with pytest.raises(RuntimeError, match="cannot take over"):
        torch.LongTensor(storage)


def test_a_mapped_file_takes_writes_only_if_it_is_shared(tmp_path):
    path = str(tmp_path / "numbers")
    run(torch.from_file(path, True, 2).fill_, 3)
    private = torch.asarray(torch.UntypedStorage.from_file(path, nbytes=8)[4:], dtype=torch.uint8).view(torch.float32)
    assert private.add_(1).tolist() == [4] and np.fromfile(path, np.float32).tolist() == [3, 3]
    with pytest.raises(RuntimeError, match="has 8 bytes"):
        torch.from_file(path, size=3)


def fail_at_one(rank, how):
    if rank == 1:
        how(3)


@pytest.mark.parametrize(
    ("how", "message"), [(sys.exit, "process 1 terminated with exit code 3"), (len, "(?s)process 1 raised.*TypeError")]
)
def test_spawn_waits_for_every_rank_and_reports_a_failure(how, message):
    marks = torch.zeros(2).share_memory_()
    torch.multiprocessing.spawn(lambda rank: marks[rank].add_(1), nprocs=2, start_method="fork")
    assert marks.tolist() == [1, 1]
    with pytest.raises(RuntimeError, match=message):
        torch.multiprocessing.spawn(fail_at_one, (how,), nprocs=2, start_method="fork")
