"""What a program finds on looking a name up."""

from importlib import import_module
from operator import attrgetter

import pytest

import atenshim as torch
from atenshim._import_only import ANSWERS, REFUSED
from atenshim._missing import is_stand_in


def test_every_name_that_public_programs_use_resolves(outside_data):
    names = [line.split("\t")[0] for line in outside_data("--used-names").read_text().splitlines()[1:]]
    assert names
    for name in names:
        attrgetter(name.removeprefix("torch."))(torch)


def test_dir_and_star_import_include_the_lazy_names():
    assert {"nn", "sparse", "save", "zeros"} <= set(dir(torch))
    namespace = {}
    exec("from atenshim import *", namespace)
    assert {"save", "zeros", "Tensor", "float32"} <= namespace.keys()
    assert not {"Any", "random", "io", "slice", "type"} & namespace.keys()


@pytest.mark.parametrize(
    ("name", "reason"),
    [("onnx.utils", "compilation"), ("distributed.elastic", "distributed"), ("nonsense", "not provide")],
)
def test_a_missing_name_says_why(name, reason):
    with pytest.raises(AttributeError, match=reason):
        attrgetter(name)(torch)


def imported(name):
    module, _, member = f"atenshim.{name}".rpartition(".")
    return getattr(import_module(module), member)


@pytest.mark.parametrize("subject", REFUSED)
def test_an_import_only_class_can_be_named_and_subclassed_and_raises_when_used(subject):
    for name in REFUSED[subject]:
        kind = imported(name)
        assert is_stand_in(kind), f"{name} is provided, so it does not belong in the table"
        assert kind is attrgetter(name)(torch) and not isinstance(torch.nn.Identity(), kind)
        for call in (kind, type("Own", (kind,), {})):
            with pytest.raises(NotImplementedError, match=f"torch.{name}: the project leaves out {subject}"):
                call(1, key=2)


def test_queries_about_what_is_absent_are_answered():
    assert all(is_stand_in(imported(name)) for name in ANSWERS)
    assert not (torch.distributed.is_available() or torch.onnx.is_in_onnx_export() or torch.xpu.device_count())
    with torch.profiler.record_function("step"):
        assert torch.profiler.record_function("call")(abs)(-1) == 1
    assert torch.distributed.ReduceOp.SUM is not None


def test_mixed_precision_is_refused():
    # ids: no-mixed-precision
    for call in (lambda: torch.autocast("cpu"), lambda: torch.GradScaler("cpu")):
        with pytest.raises(NotImplementedError):
            call()
