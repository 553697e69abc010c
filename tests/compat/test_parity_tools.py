"""The parts of atenshim.testing that need no torch: samples, messages and replay."""

import functools
import importlib.util
import json
import sys
from types import ModuleType

import numpy as np
import pytest

import atenshim
from atenshim.testing import (
    SPARSE_LAYOUTS,
    Recording,
    assert_close,
    assert_parity,
    dense_samples,
    describe,
    make_sparse,
    sparse_samples,
)


@pytest.fixture
def stand_in(monkeypatch):
    """A second module to play torch, which a function tells from atenshim by `torch is atenshim`."""
    module = ModuleType("torch")
    module.__getattr__ = functools.partial(getattr, atenshim)
    monkeypatch.setitem(sys.modules, "torch", module)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "made" / "recording.jsonl"


def test_samples_cover_what_they_claim():
    samples = sparse_samples(dtypes=[atenshim.int8])
    for layout in SPARSE_LAYOUTS:
        own = [sample for sample in samples if sample.layout is layout]
        assert any(sample.dense_dim() == 2 for sample in own)
        assert any(sample.ndim - sample.dense_dim() == 4 for sample in own)
        assert any(sample.numel() == 0 for sample in own)
        assert any(sample.numel() and sample._nnz() == 0 for sample in own)
        assert any(not (sample._values() if sample.is_sparse else sample.values()).all() for sample in own)
    assert any(sample.is_sparse and sample.coalesce()._nnz() < sample._nnz() for sample in samples)
    assert_close(samples, sparse_samples(dtypes=[atenshim.int8]))
    assert {sample.ndim for sample in sparse_samples(batched=False, hybrid=False, edge_shapes=False)} == {2}
    assert [sample.stride() for sample in dense_samples(edge_shapes=False)] == [(6, 1), (1, 4), (12, 2), (0, 1)]


def test_make_sparse_costs_its_entries_and_refuses_the_impossible():
    assert make_sparse((2**40, 2**20), nnz=7).coalesce()._nnz() == 7
    for options in ({"nnz": 7}, {"dense_dim": 3}, {"blocksize": (1, 1)}, {"layout": atenshim.strided}):
        with pytest.raises(ValueError, match=r"nnz|layout|blocksize"):
            make_sparse((2, 3), **options)


def bump(tensor, position):
    dense = tensor.to_dense().clone()
    dense[position] += 1
    return dense.to_sparse(layout=tensor.layout, blocksize=(2, 3) if tensor.layout.is_blocked else None)


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize("layout", SPARSE_LAYOUTS)
def test_a_difference_is_shown_at_its_place_in_the_tensor(layout):
    block = (2, 3) if layout.is_blocked else None
    full = atenshim.ones(2, 4, 6).to_sparse(layout=layout, blocksize=block)
    with pytest.raises(AssertionError, match=r"^result\[1, 3, 2\]: atenshim has 2.0, torch has 1.0 \(1 of 48"):
        assert_parity(lambda torch, x: bump(x, (1, 3, 2)) if torch is atenshim else x, full)
    empty = atenshim.zeros(4, 6).to_sparse(layout=layout, blocksize=block)
    where = r"block at \[1, 0\]" if block else r"entry at \[3, 2\]"
    with pytest.raises(AssertionError, match=rf"atenshim stores the {where} and torch does not.*\ninputs: \(sparse_"):
        assert_parity(lambda torch, x: bump(x, (3, 2)) if torch is atenshim else x, empty)


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        (lambda x: x.double(), lambda x: x, "result.dtype: atenshim has float64, torch has float32"),
        (lambda x: x + (x - x.detach()), lambda x: x + 0, r"gradients\[0\]\[0\]"),
        (lambda x: x.detach().zero_().sum(), lambda x: x.detach().sum() * 0, r"inputs after the call\[0\]\[0\]"),
        (lambda x: x[5], lambda x: x.view(5), "torch raised RuntimeError.*\nbut atenshim raised IndexError"),
        (lambda x: x.sum(), lambda x: x.sum().item(), r"the tensor strided float32 \[\].*the float 2.0"),
        (lambda x: {"a": x}, lambda x: {"b": x}, r"the keys \['a'\], torch has \['b'\]"),
    ],
)
def test_each_kind_of_difference_is_found(ours, theirs, message):
    x = atenshim.ones(2, requires_grad=True)
    with pytest.raises(AssertionError, match=message):
        assert_parity(lambda torch, x: (ours if torch is atenshim else theirs)(x), x)


@pytest.mark.usefixtures("stand_in")
def test_an_error_on_both_sides_fails_unless_it_is_expected(path):
    def misshapen(torch):
        return torch.ones(2).view(3)

    def overwritten(_torch, x):
        return x.exp().add_(1)

    for compare in (assert_parity, Recording(path, record=True).assert_parity):
        compare(misshapen, raises=RuntimeError)
        compare(misshapen, may_raise=True)
        compare(lambda torch: torch.ones(2), may_raise=True)
        for args, options, message in [
            ((misshapen,), {}, "both sides raised.*\n.*raises=RuntimeError"),
            ((misshapen,), {"raises": TypeError}, "expected .*TypeError"),
            ((lambda torch: torch.ones(2),), {"raises": TypeError}, "neither side raised"),
            ((lambda torch: torch.ones(2).misspelt(),), {"may_raise": True}, "AttributeError"),
            ((overwritten, atenshim.ones(1, requires_grad=True)), {}, "both sides raised"),
        ]:
            with pytest.raises(AssertionError, match=message):
                compare(*args, **options)


def test_atenshim_is_never_compared_with_itself(monkeypatch, path):
    monkeypatch.setitem(sys.modules, "torch", atenshim)
    for compare in (assert_parity, Recording(path, record=True).assert_parity):
        with pytest.raises(RuntimeError, match="compared with itself"):
            compare(lambda torch: torch.ones(1))
    assert not path.exists()


def everything(torch, x, *others):
    numbers = [1, 2.5, float("nan"), 1j, True, None, "text", np.float32(3), np.arange(3)]
    return {
        "tensors": (x * 2, x.detach().bfloat16()),
        1: numbers,
        "kinds": (torch.int8, x.device, x.shape, len(others)),
    }


@pytest.mark.usefixtures("stand_in")
def test_replay_needs_no_torch_and_survives_a_checkout_on_windows(monkeypatch, path):
    inputs = make_sparse((3, 4), requires_grad=True), slice(1, None), ..., atenshim.float32, print
    monkeypatch.setenv("ATENSHIM_RECORD", "1")
    for _ in range(2):
        Recording(path).assert_parity(everything, *inputs)
    assert len(path.read_text().splitlines()) == 1
    monkeypatch.delenv("ATENSHIM_RECORD")
    monkeypatch.setitem(sys.modules, "torch", None)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    Recording(path).assert_parity(everything, *inputs)
    monkeypatch.setattr(atenshim.Tensor, "bfloat16", lambda x: x.half())
    with pytest.raises(AssertionError, match="atenshim has float16, torch has bfloat16"):
        Recording(path).assert_parity(everything, *inputs)


MODULE = """
import math as extension
SCALE = 2
def helper(x): return x + 1 if x.ndim else extension.op(x)
def fn(torch, x, shift=0): return helper(x) * SCALE + shift
up, down = (lambda torch, x: x + 1), (lambda torch, x: x - 1)
def times(n): return lambda torch, x: x * n
"""


def load(folder, source):
    (file := folder / f"cases{len(list(folder.iterdir()))}.py").write_text(source)
    spec = importlib.util.spec_from_file_location("cases", file)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.usefixtures("stand_in")
def test_a_missing_or_stale_recording_fails(tmp_path, path):
    x, cases = atenshim.ones(2), load(tmp_path, MODULE)
    (source := tmp_path / "kernel.cpp").write_bytes(b"one\n")

    def replay(fn, input=x):
        Recording(path, record=False, depends_on=[source]).assert_parity(fn, input)

    with pytest.raises(AssertionError, match=r"is missing\. Record it"):
        replay(cases.fn)
    functions = cases.fn, cases.up, cases.down, cases.times(2), cases.times(3), functools.partial(cases.fn, shift=4)
    for fn in functions:
        Recording(path, record=True, depends_on=[source]).assert_parity(fn, x)
    source.write_bytes(b"one\r\n")
    for fn in (*functions, load(tmp_path, MODULE.replace(": return", ":  # a comment\n    return")).fn):
        replay(fn)
    replay(load(tmp_path, MODULE.replace("import math as extension", "extension = None")).fn)
    for old, new in (("* SCALE", "* 1 * SCALE"), ("SCALE = 2", "SCALE = 2.0"), ("x + 1", "1 + x"), ("=0", "=0.0")):
        with pytest.raises(AssertionError, match="is stale: fn"):
            replay(load(tmp_path, MODULE.replace(old, new)).fn)
    with pytest.raises(AssertionError, match="is stale"):
        replay(cases.times(4))
    with pytest.raises(AssertionError, match="other inputs only"):
        replay(cases.fn, x * 2)
    with pytest.raises(AssertionError, match="is missing helper"):
        replay(cases.helper)
    source.write_bytes(b"two\n")
    with pytest.raises(AssertionError, match="is stale"):
        replay(cases.fn)


@pytest.mark.usefixtures("stand_in")
def test_a_damaged_recording_fails(path):
    def fn(torch):
        return torch.ones(2)

    Recording(path, record=True).assert_parity(fn)
    good = path.read_text()
    entry = json.loads(good)
    for text in (good[:-9], "[]", good.replace("/1", "/2", 1), json.dumps(entry | {"outcome": [{"pickle": []}]})):
        path.write_text(text)
        with pytest.raises(AssertionError, match=r"cannot read .* of the recording"):
            Recording(path, record=False).assert_parity(fn)
    with pytest.raises(TypeError, match="a set cannot be recorded"):
        Recording(path, record=True).assert_parity(lambda _: {1})


def test_describe():
    assert describe([make_sparse((2, 2), atenshim.sparse_csr), {"dtype": atenshim.int8}]) == (
        "(sparse_csr float32 [2, 2] values=[2] int64-indices, {'dtype': int8})"
    )
