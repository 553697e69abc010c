"""The examples in docstrings run."""

import doctest

import pytest

import atenshim
from atenshim._core.registry import OPS
from atenshim.sparse import linalg

CANDIDATES = {name: declared.call for name, declared in OPS.items()} | vars(atenshim.sparse) | vars(linalg)
WITH_EXAMPLES = {
    name: value
    for name, value in CANDIDATES.items()
    if callable(value) and value.__module__.startswith("atenshim") and ">>>" in (value.__doc__ or "")
}


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_prints_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(WITH_EXAMPLES[name].__doc__, {"torch": atenshim}, name, None, 0)
    assert not doctest.DocTestRunner(verbose=False).run(example).failed
