"""Every public name has a docstring, the examples in them run, and the API reference shows them."""

import doctest
import pkgutil
import subprocess
import sys

import pytest

import atenshim
from tests.pages import ROOT
from tools import reference

pytest.importorskip("dask")  # the reference covers atenshim.dask

# These hold other namespaces, aliases, constants or types that are made on demand.
WITHOUT_A_PAGE = {
    "backends",
    "extensions",
    "ops",
    "return_types",
    "storage",
    "torch_version",
    "types",
    "utils",
    "version",
}
EXAMPLES = {
    f"{namespace}.{name}": value.__doc__
    for value, ((namespace, name), *_) in reference.spellings().items()
    if ">>>" in (value.__doc__ or "")
}


def output_of(code):
    """In a process of its own, since other tests declare ops and methods."""
    command = [sys.executable, "-c", f"from tools.reference import *; {code}"]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.split()


def test_every_public_name_has_a_docstring():
    assert output_of("print(*missing())") == []


def test_the_reference_is_fresh():
    stale = output_of("print(*(path.name for path, text in REFERENCE.items() if path.read_text() != text()))")
    assert not stale, "run python -m tools.stubs"
    assert set(reference.FOLDER.iterdir()) == set(reference.REFERENCE)


def test_the_reference_covers_every_namespace():
    public = {module.name for module in pkgutil.iter_modules(atenshim.__path__) if module.name[0] != "_"}
    assert public - set(reference.namespaces()) == WITHOUT_A_PAGE


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_prints_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], {"torch": atenshim}, name, None, 0)
    assert not doctest.DocTestRunner(verbose=False).run(example).failed


def test_derived_forms_say_what_the_op_computes():
    assert atenshim.arcsin.__doc__ == atenshim.asin.__doc__ != atenshim.acos.__doc__
    assert "in-place" in atenshim.Tensor.asin_.__doc__ and atenshim.asin.__doc__ in atenshim.Tensor.asin_.__doc__
    assert "Absent cells" in atenshim.sparse_csr_tensor.__doc__ and "Tensor.to_dense" in EXAMPLES
