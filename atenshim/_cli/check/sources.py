"""Finding the files, and handing each to its reader."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from atenshim._cli.check.cpp import read_cpp
from atenshim._cli.check.findings import Place, Survey
from atenshim._cli.check.notebook import read_notebook
from atenshim._cli.check.python import read_python

_READERS = {
    ".py": read_python,
    ".ipynb": read_notebook,
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".h", ".hh", ".hpp"), read_cpp),
}
# A CPU port leaves these behind, so they are read only when named.
_CUDA_SUFFIXES = (".cu", ".cuh")


def _files_under(folder: Path, found: Survey) -> Iterator[Path]:
    """Hidden folders and virtual environments are left out."""

    def complain(error: OSError) -> None:
        found.errors.append((Place(error.filename), str(error.strerror)))

    for parent, folders, names in os.walk(folder, onerror=complain):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and not os.path.exists(Path(parent, name, "pyvenv.cfg"))
        )
        yield from (Path(parent, name) for name in sorted(names) if name[0] != "." and _suffix(name) in _READERS)


def _suffix(path: str | Path) -> str:
    return Path(path).suffix.lower()


def survey(paths: Sequence[Path]) -> Survey:
    found = Survey()
    files: dict[Path, None] = {}
    for path in paths:
        if not (inside := list(_files_under(path, found)) if path.is_dir() else [path]):
            found.errors.append((Place(str(path)), "holds no Python, notebook or C++ file"))
        files |= dict.fromkeys(inside)
    for file in files:
        place = Place(str(file))
        read = read_cpp if _suffix(file) in _CUDA_SUFFIXES else _READERS.get(_suffix(file), read_python)
        found.own_names.update((file.stem, *file.absolute().parent.parts))
        try:
            if b"\0" in (source := file.read_bytes()):
                raise ValueError("holds null bytes, as UTF-16 and binary files do; save it as UTF-8")
            read(source, place, found)
        except SyntaxError as error:
            found.errors.append((place._replace(line=error.lineno), f"not valid Python: {error.msg}"))
        except OSError as error:
            found.errors.append((place, str(error.strerror)))
        except (ValueError, RecursionError) as error:
            found.errors.append((place, str(error)))
        else:
            found.files += 1
    return found
