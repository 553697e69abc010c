"""Finding the files, and handing each to its reader."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from atenshim._cli.check.cpp import read_cpp
from atenshim._cli.check.findings import Place, Survey
from atenshim._cli.check.notebook import read_ipython_script, read_notebook
from atenshim._cli.check.python import read_python

_READERS = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), read_python),
    ".ipy": read_ipython_script,
    ".ipynb": read_notebook,
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".inl"), read_cpp),
}
# A CPU port leaves these behind, so they are read only when named.
_CUDA_SUFFIXES = (".cu", ".cuh")


def _files_under(folder: Path, found: Survey) -> Iterator[Path]:
    """Hidden folders and virtual environments are left out."""

    def complain(error: OSError) -> None:
        found.errors.append((Place(error.filename), str(error.strerror)))

    for parent, folders, names in os.walk(folder, onerror=complain):
        folders[:] = sorted(name for name in folders if name[0] != "." and not _is_environment(Path(parent, name)))
        yield from filter(_is_source, (Path(parent, name) for name in sorted(names) if name[0] != "."))


def _is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / marker) for marker in ("pyvenv.cfg", "conda-meta"))


def _is_source(file: Path) -> bool:
    """By its suffix or, for a command that has none, by its first line."""
    if file.suffix or not (file.is_file() and os.access(file, os.R_OK)):
        return _suffix(file) in _READERS
    with file.open("rb") as opened:
        return re.match(rb"#!.*python", opened.readline(200)) is not None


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
        # The packages among the sources. A file named after a call, such as torch.stft.py, is none.
        found.own_names.update(filter(str.isidentifier, (file.stem, *file.absolute().parent.parts)))
        try:
            if b"\0" in (source := file.read_bytes()) and read is not read_notebook:  # JSON may be in UTF-16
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
