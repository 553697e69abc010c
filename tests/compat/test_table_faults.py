"""A MapTensor is whole wherever a call on it is cut short."""

import itertools
import multiprocessing
import sys
import threading
from functools import partial

import pytest

import atenshim as torch

pytest.importorskip("numba")

TABLE_CODE = ("map_tensor.py", "store.py", "hashing.py", "journal.py")
DEFAULT = -5.0


def trained_embedding():
    """Key k has the row k, the optimizer state 1, and the gradient k awaiting its step."""
    embedding, keys = torch.nn.MapEmbedding(1, default_value=DEFAULT), torch.arange(100)
    optimizer = torch.optim.Adagrad(embedding.parameters())
    embedding(keys).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    embedding.table[keys] = keys.float()[:, None]
    (embedding(keys)[:, 0] * keys).sum().backward()
    return embedding, optimizer.state[embedding.weight]["sum"]


def assert_whole(table, moments):
    keys, rows = table.get_data()
    assert len(keys.unique()) == len(keys) == len(table)
    assert torch.equal(table.get(keys, insert_default_value=False), rows)
    assert torch.equal(rows[:, 0], keys.where(keys < 1000, DEFAULT).to(rows.dtype))
    assert all((key in table) == (key in keys) for key in (0, 70, 99, 150, 1000))
    with_gradient, gradient = table.grad
    assert sorted(with_gradient.tolist()) == sorted(moments.get_keys().tolist()) == sorted(keys[keys < 100].tolist())
    assert gradient[:, 0].tolist() == with_gradient.tolist()


def load_the_upper_half(table):
    other = torch.MapTensor(1)
    other[torch.arange(50, 100)] = torch.arange(50.0, 100)[:, None]
    return partial(table.load_state_dict, other.state_dict())


CHANGES = {
    "lookup": lambda table: lambda: table[torch.arange(1000, 1100)],
    "put": lambda table: lambda: table.put(torch.arange(90, 200), torch.arange(90.0, 200)[:, None]),
    "erase": lambda table: lambda: table.erase(torch.arange(5, 95)),
    "export": lambda table: table.export_data,
    "load": load_the_upper_half,
}


def at_line(count, action, call):
    """Run `call`, and `action` before the count-th line of the table's code. False if there are fewer lines."""
    lines, previous = itertools.count(), sys.gettrace()

    def trace(frame, event, _arg):
        if event == "line" and next(lines) == count:
            action()
        return trace if frame.f_code.co_filename.endswith(TABLE_CODE) else None

    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(previous)
    return next(lines) > count


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("change", CHANGES)
def test_ctrl_c_at_every_line(change):
    for count in itertools.count():
        embedding, moments = trained_embedding()
        was_cut = at_line(count, interrupt, CHANGES[change](embedding.table))
        assert_whole(embedding.table, moments)
        if not was_cut:
            break
    assert count > 20


@pytest.mark.parametrize("change", ["put", "erase"])
def test_a_signal_handler_sees_a_whole_table_or_is_refused(change):
    refusals = []
    for count in range(0, 200, 3):
        embedding, moments = trained_embedding()
        try:
            at_line(count, partial(assert_whole, embedding.table, moments), CHANGES[change](embedding.table))
        except RuntimeError as error:
            refusals.append(str(error))
        assert_whole(embedding.table, moments)
    assert refusals and all("signal handler" in message for message in refusals)


@pytest.mark.skipif(sys.platform != "linux", reason="forks beside a thread")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("change", ["put", "erase"])
def test_a_fork_beside_a_thread_that_is_changing_the_table(change):
    for count in range(0, 100, 7):
        (embedding, moments), pause = trained_embedding(), threading.Barrier(2, timeout=60)
        call = CHANGES[change](embedding.table)
        thread = threading.Thread(target=at_line, args=(count, lambda p=pause: (p.wait(), p.wait()), call))
        thread.start()
        pause.wait()
        child = multiprocessing.get_context("fork").Process(target=assert_whole, args=(embedding.table, moments))
        child.start()
        pause.wait()
        thread.join()
        child.join(60)
        child.kill()
        assert child.exitcode == 0
