"""Loading the Python port of a compiled extension."""

from __future__ import annotations

import os
import sys
import zlib
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

loaded_libraries: set[str] = set()


def _package_in(folder: Path) -> str | None:
    """The name under which `folder` has been imported, if it has."""
    for name, module in list(sys.modules.items()):
        if name.rpartition(".")[2] == folder.name and folder in map(_resolved, getattr(module, "__path__", ())):
            return name
    return None


def _resolved(path: str | os.PathLike[str]) -> Path:
    return Path(path).resolve()


def load_library(path: str | os.PathLike[str]) -> None:
    """Run a `.py` file once, and keep it loaded, so that the ops which it registers stay.

    Inside a package that has been imported, the file is a module of that package and may use relative imports.
    """
    file = _resolved(path)
    if file.suffix != ".py":
        raise OSError(
            f"cannot load {path}: a compiled extension links against libtorch, which atenshim does not have. Port its "
            "kernels to a .py file that registers them with atenshim.library, and load that."
        )
    if str(file) in loaded_libraries:
        return
    if not file.is_file():
        raise OSError(f"cannot load {path}: there is no such file")
    if file.stem.isidentifier() and (package := _package_in(file.parent)) is not None:
        import_module(f"{package}.{file.stem}")
    else:
        # The name is the same in every process, since Numba's cache finds a loop's module by it.
        spec = spec_from_file_location(f"_port_{zlib.crc32(bytes(file)):x}", file)
        assert spec is not None and spec.loader is not None
        sys.modules[spec.name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[spec.name])
        except BaseException:
            vars(sys.modules.pop(spec.name)).clear()  # frees its libraries, so that a mended file can define them again
            raise
    loaded_libraries.add(str(file))
