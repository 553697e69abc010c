"""Picking the matrix out of a MATLAB file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
import scipy.io
import scipy.sparse


def _matrices(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """With those in structs, by names such as "Problem.A", where the SuiteSparse collection has its matrices."""
    for name, value in variables.items():
        if name.startswith("_"):
            continue
        if scipy.sparse.issparse(value) or (isinstance(value, np.ndarray) and value.dtype.kind in "biufc"):
            yield prefix + name, value
        elif isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            yield from _matrices(dict(zip(value.dtype.names, value.item(), strict=True)), f"{prefix}{name}.")


def read(file: IO[bytes], variable: str | None) -> Any:
    """The named matrix. Without a name, the only sparse one, or the only one of all."""
    wanted = None if variable is None else [variable.partition(".")[0]]
    matrices = dict(_matrices(scipy.io.loadmat(file, spmatrix=False, variable_names=wanted)))
    if variable is None:
        candidates = [name for name, matrix in matrices.items() if scipy.sparse.issparse(matrix)] or list(matrices)
        if len(candidates) != 1:
            raise ValueError(f"it holds the matrices {list(matrices)}; choose one with variable=")
        (variable,) = candidates
    if variable not in matrices:
        file.seek(0)
        names = [name for name, _ in _matrices(scipy.io.loadmat(file, spmatrix=False))]
        raise ValueError(f"it has no matrix named {variable!r}, only {names}")
    return matrices[variable]
