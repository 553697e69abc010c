"""Making `import torch` give atenshim.

The boot directory holds a `torch` package that calls `alias_torch`, a module for each extension that comes with
atenshim, and their metadata. It is on no path until `redirect` puts it there, so installing atenshim shadows nothing.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

import atenshim
from atenshim import torch_version
from atenshim._missing import describe_missing
from atenshim._python.sharing import share_when_sent
from atenshim.c10.device import CUDA_AS_CPU
from atenshim.torch_version import TorchVersion as TorchVersion  # version 0.1's pickles look for it here

BOOT = os.path.join(os.path.dirname(__file__), "boot")


def redirect(*, cuda_as_cpu: bool = False) -> None:
    """Make `import torch` give atenshim from now on, in this process and its children.

    Call it before anything imports torch. With `cuda_as_cpu`, tensors that are sent to cuda stay on the CPU.
    """
    if sys.modules.get("torch") not in (None, atenshim):
        raise RuntimeError(
            "real torch has been imported already, and whatever holds it would go on using it. "
            "Restart the kernel or the program, and call atenshim.redirect() first."
        )
    if cuda_as_cpu:
        os.environ[CUDA_AS_CPU] = "1"
    if BOOT not in sys.path:
        sys.path.insert(1, BOOT)
    if BOOT not in (inherited := os.environ.get("PYTHONPATH", "")).split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (BOOT, inherited)))
    alias_torch()


def alias_torch() -> None:
    if not any(isinstance(finder, _Submodules) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Submodules())
    atenshim.__version__ = torch_version.__version__
    sys.modules["torch"] = atenshim
    share_when_sent()  # as `import torch` does, also for a program that uses Python's own `multiprocessing`


class _Submodules:
    """Finds `torch.x` as `atenshim.x`: the same module object, never a second copy."""

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        if not name.startswith("torch."):
            return None
        if find_spec(_own_name(name)) is None:
            raise ModuleNotFoundError(describe_missing(name), name=name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        module = sys.modules[placeholder.__name__] = import_module(_own_name(placeholder.__name__))
        # Importing a submodule rebinds its name in the package, which must not undo `from .gradcheck import gradcheck`.
        for name, member in list(vars(module).items()):
            if (hidden := sys.modules.get(f"{module.__name__}.{name}", member)) is not member:
                sys.modules[f"{placeholder.__name__}.{name}"] = hidden


def _own_name(torch_name: str) -> str:
    return "atenshim" + torch_name.removeprefix("torch")
