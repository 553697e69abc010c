"""Making `import torch_scatter` and its kind give the modules of `atenshim.extensions`."""

from __future__ import annotations

import sys
import warnings
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from pkgutil import iter_modules

from atenshim._cli.redirect import BOOT, alias_torch

# Each package's counterpart, and those of its submodules that we lack, whose names are all in the package itself.
EXTENSIONS = {
    "torch_scatter": (
        "scatter",
        "scatter segment_coo segment_csr composite.logsumexp composite.softmax composite.std",
    ),
    "torch_sparse": (
        "sparse",
        "add bandwidth cat coalesce convert eye index_select masked_select metis mul narrow permute reduce rw saint "
        "sample select spadd spmm spspmm transpose",
    ),
    "torch_cluster": ("cluster", "fps graclus grid knn nearest radius rw sampler"),
    "pyg_lib": ("pyg", ""),
}


def _users_port(name: str) -> ModuleSpec | None:
    """Another package of this name on the path, unless it is a compiled one, which cannot load."""
    spec = PathFinder.find_spec(name, [entry for entry in sys.path if entry != BOOT])
    if spec is None or spec.origin is None:
        return None
    files = (file for folder in spec.submodule_search_locations or () for file in Path(folder).iterdir())
    return None if any(file.suffix in (".so", ".pyd") for file in files) else spec


def alias_extension(name: str) -> None:
    """Put our module, with its submodules, in the place of the boot module `name` that is being imported."""
    alias_torch()
    if (port := _users_port(name)) is not None and port.loader is not None:
        sys.modules[name] = module_from_spec(port)
        port.loader.exec_module(sys.modules[name])
        return
    if name == "pyg_lib":  # PyG imports this, and then scolds a user who never installed torch_cluster for having it
        warnings.filterwarnings("ignore", "'torch-cluster' is no longer necessary", DeprecationWarning)
    own_name, folded = EXTENSIONS[name]
    package = import_module(f"atenshim.extensions.{own_name}")
    submodules = dict.fromkeys(folded.split(), package) | {"testing": import_module("atenshim.extensions.testing")}
    for found in iter_modules(package.__path__):
        submodules[found.name] = import_module(f"{package.__name__}.{found.name}")
    # With these in place beforehand, importing `torch_sparse.matmul` cannot replace the function of that name.
    sys.modules.update({f"{name}.{sub}": module for sub, module in submodules.items()} | {name: package})
    for sub, module in submodules.items():
        if sub.isidentifier():
            vars(package).setdefault(sub, module)
