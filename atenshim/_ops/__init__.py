"""One module per family of ops. Importing this package declares them all."""

import os
from importlib import import_module


def _import_families(package: str, directory: str) -> None:
    # Not pkgutil, which would import `inspect` and add a tenth to our import time.
    for entry in sorted(os.listdir(directory), key=lambda entry: (entry == "sparse", entry)):
        if os.path.exists(os.path.join(directory, entry, "__init__.py")):
            _import_families(f"{package}.{entry}", os.path.join(directory, entry))
        elif entry.endswith(".py") and entry != "__init__.py":
            import_module(f"{package}.{entry.removesuffix('.py')}")


_import_families(__name__, os.path.dirname(__file__))  # sparse last: its kernels attach to the other ops
import_module("atenshim._ops.sparse.elementwise").lift_elementwise_ops()
