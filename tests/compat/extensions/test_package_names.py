"""What `import torch_scatter` and its kind give."""

from importlib.util import find_spec
from textwrap import dedent

import pytest

from atenshim._cli.extension_names import EXTENSIONS
from tests.compat.processes import ROOT, printed, start_python

# A package in the form of torch_scatter's, which finds its library by name, and a port in the library's place.
WRAPPER = """
    import importlib.machinery, torch
    torch.ops.load_library(importlib.machinery.PathFinder.find_spec("_ops_cpu", __path__).origin)
    double = torch.ops.port.double
"""
PORT = """
    from atenshim import library
    from ._shared import FACTOR
    ops = library.Library("port", "DEF")
    ops.impl(ops.define("double(Tensor x) -> Tensor"), lambda x: x * FACTOR)
"""


def run(folder, script, *path):
    (folder / "script.py").write_text(dedent(script))
    search = ":".join(map(str, (ROOT, *path)))
    return printed(start_python("-m", "atenshim", "run", "script.py", cwd=folder, PYTHONPATH=search))


def test_installing_shadows_nothing():
    specs = filter(None, map(find_spec, EXTENSIONS))
    assert not any("atenshim" in spec.origin for spec in specs)


def test_the_packages_have_their_submodules_and_versions_in_children_too(tmp_path):
    script = """
        import importlib.metadata, subprocess, sys
        import pyg_lib, torch_cluster.knn, torch_scatter.composite.softmax, torch_sparse.matmul
        from pyg_lib.ops import index_sort
        from torch_sparse.cat import cat
        from torch_sparse.matmul import spspmm
        from torch_sparse.tensor import SparseTensor
        import atenshim

        assert torch_sparse is atenshim.extensions.sparse and torch_sparse.tensor.SparseTensor is SparseTensor
        assert all(map(callable, (torch_cluster.knn, torch_sparse.matmul, torch_sparse.cat, torch_scatter.scatter)))
        assert spspmm is not torch_sparse.spspmm and not hasattr(pyg_lib, "partition")
        for name in ("torch-scatter", "torch-sparse", "torch-cluster", "pyg-lib"):
            assert importlib.metadata.version(name) == sys.modules[name.replace("-", "_")].__version__
        assert "numba" not in sys.modules
        subprocess.run([sys.executable, "-c", "import torch_scatter; print(torch_scatter.__name__)"], check=True)
    """
    assert run(tmp_path, script) == "atenshim.extensions.scatter"


@pytest.mark.parametrize(("library", "expected"), [("_ops_cpu.py", "[2.0]"), ("_ops_cpu.so", "built in")])
def test_a_port_comes_before_ours_and_a_compiled_package_does_not(tmp_path, library, expected):
    (package := tmp_path / "site" / "torch_scatter").mkdir(parents=True)
    for name, text in {"__init__.py": WRAPPER, library: PORT, "_shared.py": "FACTOR = 2"}.items():
        (package / name).write_text(dedent(text))
    script = """
        import gc, torch, torch_scatter
        gc.collect()
        print(torch_scatter.double(torch.ones(1)).tolist() if hasattr(torch_scatter, "double") else "built in")
    """
    assert run(tmp_path, script, package.parent) == expected
