"""Samplers and DataLoader give torch's batches, and leave the random stream where torch does."""

import collections
import random

import numpy as np
import pytest

from atenshim.testing import assert_parity

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

Point = collections.namedtuple("Point", "x y")

SAMPLERS = {
    "random": lambda data, g: data.RandomSampler(range(7), generator=g),
    "random_longer": lambda data, g: data.RandomSampler(range(7), num_samples=17, generator=g),
    "replacement": lambda data, g: data.RandomSampler(range(7), True, 70, generator=g),
    "subset": lambda data, g: data.SubsetRandomSampler([5, 3, 9, 1], g),
    "weighted": lambda data, g: data.WeightedRandomSampler([0.1, 0, 3, 1], 9, generator=g),
    "batches": lambda data, g: data.BatchSampler(data.RandomSampler(range(7), generator=g), 3, True),
    "split": lambda data, g: [part.indices for part in data.random_split(range(11), [0.3, 0.3, 0.4], *[g] * bool(g))],
    "split_counts": lambda data, g: [list(part) for part in data.random_split(range(5), [2, 3], *[g] * bool(g))],
}


@pytest.mark.parametrize("own_generator", [False, True])
@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers(name, own_generator):
    def run(torch):
        generator = torch.Generator().manual_seed(3) if own_generator else None
        sampler = SAMPLERS[name](torch.utils.data, generator)
        return len(sampler), list(sampler), list(sampler), torch.rand(2, generator=generator), torch.rand(2)

    assert_parity(run)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 4, "shuffle": True},
        {"batch_size": 4, "shuffle": True, "drop_last": True},
        {"batch_size": None},
        {"batch_sampler": [[0, -1], [3]]},
        {"batch_size": 3, "collate_fn": len},
        {"batch_size": 2, "shuffle": True, "num_workers": 2},
        {"batch_size": 2, "shuffle": True, "num_workers": 2, "persistent_workers": True},
    ],
)
def test_epochs(options):
    def run(torch):
        data = torch.utils.data
        dataset = data.Subset(data.TensorDataset(torch.rand(3, 12).t(), torch.arange(12)), range(1, 11))
        loader = data.DataLoader(dataset, **options)
        return len(loader), [[(batch, torch.rand(1)) for batch in loader] for _ in range(2)]

    assert_parity(run)


def test_workers_have_the_streams_of_torchs():
    def run(torch):
        class Noise(torch.utils.data.IterableDataset):
            def __iter__(self):
                info = torch.utils.data.get_worker_info()
                for _ in range(3 + 4 * (info.id % 2)):
                    yield info.id, info.seed, random.random(), np.random.rand(), torch.rand(())

        return list(torch.utils.data.DataLoader(Noise(), batch_size=2, num_workers=3))

    assert_parity(run)


@pytest.mark.parametrize(
    "batch",
    [
        [1, 2],
        [True, False],
        [1.5, 2],
        ["a", "b"],
        [np.float32(1), np.float32(2)],
        [np.ones((2, 3), np.int32)] * 2,
        [(1, "a", [0.5, 2.5]), (2, "b", [1.5, 3.5])],
        [{"p": Point(1, 2.0)}, {"p": Point(3, 4.0)}],
        [collections.OrderedDict(a=1), collections.OrderedDict(a=2)],
        [range(2), range(2)],
    ],
)
@pytest.mark.parametrize("name", ["default_collate", "default_convert"])
def test_collation(name, batch):
    def run(torch):
        result = getattr(torch.utils.data, name)(batch)
        return result, type(result).__name__

    assert_parity(run)


@pytest.mark.parametrize(
    "call",
    [
        lambda data: data.default_collate([None, None]),
        lambda data: data.default_collate([[1], [1, 2]]),
        lambda data: data.default_collate([np.array(["a"])]),
        lambda data: data.default_collate([np.ones(1), np.ones(2)]),
        lambda data: data.DataLoader([1], batch_size=0),
        lambda data: data.DataLoader([], shuffle=True),
        lambda data: data.DataLoader([1], shuffle=True, sampler=[0]),
        lambda data: data.DataLoader([1], batch_size=2, batch_sampler=[[0]]),
        lambda data: data.DataLoader([1], num_workers=-1),
        lambda data: data.DataLoader([1], persistent_workers=True),
        lambda data: setattr(data.DataLoader([1]), "batch_size", 2),
        lambda data: data.random_split(range(5), [2, 2]),
        lambda data: data.ConcatDataset([[1], [2]])[2],
        lambda data: data.ConcatDataset([[1], [2]])[-3],
        lambda data: data.StackDataset([1], [2, 3]),
    ],
)
def test_refusals(call):
    def run(torch):
        with pytest.raises((TypeError, ValueError, RuntimeError, IndexError)) as caught:
            call(torch.utils.data)
        return caught.type.__name__

    assert_parity(run)
