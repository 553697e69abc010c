"""MapTensor, held to a model made of dicts."""

import copy
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import atenshim as torch
from atenshim._kernels import hashing
from tests.checkpoints import saved

pytest.importorskip("numba")

KEYS = st.lists(st.integers(-2, 9) | st.sampled_from([-(2**63), 2**63 - 1, 2**32, 2**33]), max_size=8)
DEFAULT = -1.0


def contents(table):
    keys, values = table.get_data()
    return dict(zip(keys.tolist(), values[:, 0].tolist(), strict=True))


class Machine(RuleBasedStateMachine):
    @initialize(permit=st.integers(1, 3), evict=st.none() | st.integers(0, 2))
    def start(self, permit, evict):
        options = {"default_value": DEFAULT, "permit_filter_value": permit}
        self.table, self.replica = (
            torch.MapTensor(1, evict_filter_value=evict, **options),
            torch.MapTensor(1, **options),
        )
        self.permit, self.evict, self.clock = permit, evict, 0
        self.rows, self.stamps, self.counts, self.changes = {}, {}, Counter(), {}

    def write(self, key, value, status=1):
        self.rows[key], self.stamps[key], self.changes[key] = value, self.clock, status

    def drop(self, key):
        del self.counts[key]
        if self.rows.pop(key, None) is not None:
            self.changes[key] = 2

    @rule(keys=KEYS, insert=st.booleans())
    def get(self, keys, insert):
        self.counts.update(key for key in keys if insert and key not in self.rows)
        for key in [key for key, count in self.counts.items() if count >= self.permit]:
            del self.counts[key]
            self.write(key, DEFAULT)
        assert self.table.get(keys, insert).tolist() == [[self.rows.get(key, 0 if insert else DEFAULT)] for key in keys]

    @rule(keys=KEYS, erasing=st.sets(st.integers(0, 7), max_size=3))
    def put(self, keys, erasing):
        self.clock += 1
        values = [10.0 * self.clock + position for position in range(len(keys))]
        statuses = [2 if position in erasing else 1 for position in range(len(keys))]
        self.table.put(keys, torch.tensor(values)[:, None], statuses if erasing else None)
        for key, (value, status) in dict(zip(keys, zip(values, statuses, strict=True), strict=True)).items():
            if status == 2:
                self.drop(key)
            elif self.permit == 1 or key in self.rows:
                self.write(key, value)

    @rule(keys=KEYS)
    def erase(self, keys):
        self.table.erase(keys)
        for key in keys:
            self.drop(key)

    @rule(incremental=st.booleans())
    def export(self, incremental):
        for key in list(self.rows) if self.evict is not None else ():
            if self.clock - self.stamps[key] > self.evict:
                self.drop(key)
        data = self.table.export_data(incremental)
        expected = self.changes if incremental else dict.fromkeys(self.rows, 1)
        assert sorted(zip(data.keys.tolist(), data.statuses.tolist(), strict=True)) == sorted(expected.items())
        self.changes = {}
        self.replica.import_data(data)
        assert contents(self.replica) == self.rows

    @rule()
    def restart(self):
        self.table = pickle.loads(pickle.dumps(self.table))

    @invariant()
    def agrees(self):
        assert len(self.table) == len(self.rows) and contents(self.table) == self.rows


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=60, stateful_step_count=30, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize("stride", [1, 2**20, 2**40 + 1])
def test_growth_and_shrinking_keep_every_row(stride):
    rng, table, present = (
        np.random.default_rng(0),
        torch.MapTensor((), value_dtype=torch.int64, default_value=-1),
        set(),
    )
    for size in (10, 1000, 40_000, 300):
        added = rng.integers(0, 50_000, size)
        table.put(added * stride, added)
        removed = rng.integers(0, 50_000, 2 * size)
        table.erase(removed * stride)
        present = (present | set(added.tolist())) - set(removed.tolist())
        found = table.get(np.arange(50_000) * stride, insert_default_value=False).tolist()
        assert found == [key if key in present else -1 for key in range(50_000)]


def test_memory_stays_under_twice_the_values():
    table = torch.MapTensor(16)
    for batch in torch.arange(100_000).split(2500):
        table.get(batch.repeat(2))
        assert table.nbytes <= 2 * len(table) * 64


def test_normal_defaults_depend_on_the_seed_and_the_key_alone():
    torch.manual_seed(0)
    one, other = torch.MapTensor((2, 3)), torch.MapTensor((2, 3))
    torch.manual_seed(0)
    same, keys = torch.MapTensor((2, 3)), torch.arange(20_000)
    rows = one.get(keys)
    assert torch.equal(rows, same.get(keys.flip(0), False).flip(0)) and not len(same)
    assert not torch.equal(rows, other.get(keys))
    cells = rows.reshape(10_000, 12).numpy() / 0.01
    assert np.abs(cells.mean(0)).max() < 0.05 and np.abs(np.cov(cells.T) - np.eye(12)).max() < 0.06


@pytest.mark.parametrize(("key_dtype", "key"), [(torch.int32, -(2**31)), (torch.uint64, 2**64 - 1), (torch.uint8, 255)])
@pytest.mark.parametrize("value_dtype", [torch.bfloat16, torch.float64, torch.complex128, torch.int8])
def test_dtypes(key_dtype, key, value_dtype):
    table = torch.MapTensor(2, key_dtype=key_dtype, value_dtype=value_dtype, default_value="ones")
    table[[key]] = [[2, 3]]
    for each in (table, copy.deepcopy(table), torch.load(saved(table))):
        assert each[[[1, key]]].tolist() == [[[1, 1], [2, 3]]] and key in each and 2 not in each
        assert (each.get_keys().tolist(), each.get_keys().dtype) == ([key, 1], key_dtype)
        assert each.get_values().dtype is each.value_dtype is value_dtype


def test_a_saved_snapshot_still_replaces():
    table, replica = torch.MapTensor(1), torch.MapTensor(1)
    table[1], replica[2] = 1.0, 2.0
    replica.import_data(torch.load(saved(table.export_data())))
    assert contents(replica) == {1: 1.0}


def test_a_row_put_as_unchanged_stays_out_of_the_delta():
    table = torch.MapTensor(1)
    table.put([1, 2], [[1], [2]], [0, 1])
    assert table.export_data(incremental=True).keys.tolist() == [2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda table: table.get(torch.ones(1)), TypeError, "integer dtype"),
        (lambda table: table.get([1.5]), TypeError, "must be integers"),
        (lambda table: table.get(torch.tensor([2**31])), ValueError, "does not fit"),
        (lambda table: table.put([1, 2], torch.ones(2, 3)), ValueError, r"need values of \[2, 2\]"),
        (lambda table: table.put([1], torch.ones(1, 2) * 1j), TypeError, "can't be cast"),
        (lambda table: table.put([1], [[1, 2]], [3]), ValueError, "statuses"),
        (lambda table: table.import_data(([1], [[1, 2]])), TypeError, "export_data"),
        (list, TypeError, "not iterable"),
        (lambda _: torch.MapTensor(2, default_value="xavier"), ValueError, "xavier"),
        (lambda _: torch.MapTensor(2, value_dtype=torch.int32), TypeError, "floating point"),
        (lambda _: torch.MapTensor(2, key_dtype=torch.float32), TypeError, "key_dtype"),
        (lambda _: torch.MapTensor(2, permit_filter_value=0), ValueError, "permit_filter_value"),
    ],
)
def test_a_refused_call_changes_nothing(call, error, message):
    table = torch.MapTensor(2, key_dtype=torch.int32)
    with pytest.raises(error, match=message):
        call(table)
    assert not len(table) and not table.state_dict()["clock"]


def test_threads_share_a_table():
    table = torch.MapTensor((), default_value=0)

    def work(start):
        for keys in torch.arange(start, 40_000, 4).split(500):
            table[keys] = keys
            table.erase(keys[::2])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(table) == 20_000 and torch.equal(table.get_keys().float(), table.get_values())


def test_without_numba_the_table_says_so(monkeypatch):
    monkeypatch.setattr(hashing, "has_numba", lambda: False)
    hashing._loops.cache_clear()
    with pytest.raises(ImportError, match="needs Numba"):
        torch.MapTensor(1)
