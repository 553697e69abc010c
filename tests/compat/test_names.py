"""What a program finds on looking a name up."""

import sys
from operator import attrgetter
from pathlib import Path

import pytest

import atenshim as torch

USED_NAMES = Path(__file__).parents[3] / "shared" / "cases" / "api_names.tsv"


@pytest.mark.skipif(not USED_NAMES.exists(), reason="the list of names that public programs use is not here")
def test_every_name_that_public_programs_use_resolves():
    names = [line.split("\t")[0] for line in USED_NAMES.read_text().splitlines()[1:]]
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
    [
        ("nn.Conv2d", "convolutions"),
        ("nn.LSTM", "recurrent"),
        ("compile", "compilation"),
        ("distributed", "distributed"),
        ("distributions", "does not provide torch.distributions"),
    ],
)
def test_a_missing_name_says_why_and_where_to_look(name, reason):
    with pytest.raises(AttributeError, match=rf"{reason}.*docs/coverage\.md"):
        attrgetter(name)(torch)


def test_mixed_precision_and_shared_memory_are_refused():
    # ids: no-mixed-precision, process-copies
    sharing = torch.ones(1).share_memory_, torch.nn.Linear(1, 1).share_memory
    for call in (lambda: torch.autocast("cpu"), lambda: torch.GradScaler("cpu"), *sharing):
        with pytest.raises(NotImplementedError):
            call()


def test_spawn_waits_for_every_rank_and_reports_a_failure():
    torch.multiprocessing.spawn(sys.exit, nprocs=1)
    with pytest.raises(RuntimeError, match="process 1 terminated with exit code 1"):
        torch.multiprocessing.spawn(sys.exit, nprocs=2)
