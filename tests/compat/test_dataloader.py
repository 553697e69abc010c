import multiprocessing
import os
import time

import pytest

import atenshim as torch
from atenshim.utils.data import ConcatDataset, DataLoader, Dataset, StackDataset, Subset, TensorDataset, get_worker_info


class Calling(Dataset):
    def __init__(self, function, length=6):
        self.function, self.length = function, length

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.length


def forked(dataset, **options):
    return DataLoader(dataset, **{"batch_size": None, "num_workers": 2, "multiprocessing_context": "fork", **options})


@pytest.fixture(autouse=True)
def _no_worker_is_left():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


def test_workers_are_processes_that_take_turns():
    def initialise(worker):
        get_worker_info().dataset.offset = 10 * worker

    dataset = Calling(lambda index: (os.getpid(), index + get_worker_info().dataset.offset))
    pids, values = zip(*forked(dataset, worker_init_fn=initialise), strict=True)
    assert values == (0, 11, 2, 13, 4, 15)
    assert len({*pids, os.getpid()}) == 3
    assert get_worker_info() is None


def test_spawned_workers():
    loader = DataLoader(TensorDataset(torch.arange(5)), 2, num_workers=1, multiprocessing_context="spawn")
    assert [batch.tolist() for (batch,) in loader] == [[0, 1], [2, 3], [4]]


def test_batches_and_keys_larger_than_a_pipe():
    loader = forked(TensorDataset(torch.arange(600_000)), batch_size=100_000)
    assert torch.equal(torch.cat([batch for (batch,) in loader]), torch.arange(600_000))


def test_an_error_keeps_its_type_and_the_epoch_goes_on():
    batches = iter(forked(Calling(lambda index: 6 // (index - 1), 4)))
    assert next(batches) == -6
    with pytest.raises(ZeroDivisionError, match="worker process 1"):
        next(batches)
    assert list(batches) == [6, 3]


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (lambda _: os._exit(3), {}, RuntimeError, "exit code 3"),
        (lambda _: time.sleep(0.5), {"timeout": 0.05}, RuntimeError, "timed out"),
        (lambda _: (item for item in ()), {}, TypeError, "pickle"),
        (lambda _: next(iter(())), {}, RuntimeError, "StopIteration"),
        (int, {"worker_init_fn": lambda _: {}["setting"]}, KeyError, "setting"),
    ],
)
def test_a_failing_worker_is_reported(function, options, error, message):
    with pytest.raises(error, match=message):
        list(forked(Calling(function, 2), **options))


def test_an_abandoned_epoch_stops_its_workers():
    assert next(iter(forked(Calling(int, 100)))) == 0


def test_persistent_workers_start_each_epoch_afresh():
    loader = forked(Calling(lambda index: (index, os.getpid())), persistent_workers=True)
    first = next(iter(loader))
    epoch = list(loader)
    assert epoch[0] == first
    assert [index for index, _ in epoch] == list(range(6))


def test_out_of_order_batches_do_not_wait_for_a_slow_one():
    release = multiprocessing.get_context("fork").Event()
    batches = iter(forked(Calling(lambda index: index if index or release.wait(60) else None), in_order=False))
    early = [next(batches), next(batches)]
    release.set()
    assert early == [1, 3]
    assert sorted([*early, *batches]) == list(range(6))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
@pytest.mark.parametrize("workers", [0, 1])
def test_sparse_samples_collate(layout, workers):
    dense = torch.arange(24.0).reshape(4, 2, 3) % 5 // 3
    samples = [sample.to_sparse(layout=layout) for sample in dense]
    batches = list(DataLoader(samples, batch_size=2, num_workers=workers))
    assert {batch.layout for batch in batches} == {layout}
    assert torch.equal(torch.cat([batch.to_dense() for batch in batches]), dense)


def test_datasets_combine():
    class Doubled(Subset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)

    joined = Doubled([1, 2, 3], [2, 0]) + ConcatDataset([[], [7]])
    assert [joined[index] for index in (0, 1, 2, -3)] == [6, 2, 7, 6]
    assert StackDataset(a=joined, b="xyz")[2] == {"a": 7, "b": "z"}
    assert next(iter(DataLoader(joined.datasets[0], 2))).tolist() == [6, 2]
