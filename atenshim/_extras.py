"""Importing a package that atenshim does not install by default."""

from importlib import import_module
from types import ModuleType


def required(module: str, feature: str, *, install: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{feature} needs {module}. Install it with: pip install '{install}'", name=module) from error
