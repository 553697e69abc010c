"""The docs' examples run, and what they list is up to date."""

import re

import pytest

from atenshim._core.registry import OPS
from tests.pages import ROOT, pages, run_page
from tools import mapping

ID = r"[a-z]+(?:-[a-z0-9]+)+"


@pytest.mark.parametrize("page", pages(needing_torch=False))
def test_the_examples_run(page, tmp_path):
    run_page(page, tmp_path, "-m", "atenshim", "run")


def test_the_dtype_and_layout_tables_are_fresh():
    assert mapping.PAGE.read_text() == mapping.text(), "run python -m tools.mapping"


def test_the_coverage_page_names_every_op():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "coverage.md").read_text()))
    public = {name for name, declared in OPS.items() if name[0] != "_" and (declared.is_function or declared.is_method)}
    assert not public - named, "run python -m tools.coverage --names"


def test_every_difference_that_a_test_allows_is_listed():
    listed = re.findall(rf"<!-- ({ID}) -->", (ROOT / "docs" / "differences.md").read_text())
    source = "".join(path.read_text() for path in ROOT.glob("tests/**/*.py"))
    mentions = re.findall(rf"(?:\bids?: |deliberate\(\s*\")({ID}(?:, {ID})*)", source)
    mentions += re.findall(rf'"({ID})":', (ROOT / "tests" / "parity" / "sparse_rules.py").read_text())
    used = set(re.findall(ID, " ".join(mentions)))
    assert {"more-kernels", "product-pattern"} <= used <= set(listed)
    assert len(listed) == len(set(listed))
