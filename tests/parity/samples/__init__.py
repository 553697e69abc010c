"""One module per family of ops: our own samples, and how to compare the entries of torch's op_db."""

import pkgutil
from importlib import import_module


def load():
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
