"""The operands that a call asks for by its parameters' names, made for one library."""

import re
from functools import cache

import numpy as np

from benchmarks.matrices import matrix, partner


@cache
def _array(name, operand):
    """An operand that is an ndarray for SciPy, and a strided tensor for the others."""
    a, rng = matrix(name), np.random.default_rng(list(operand.encode()))
    rows, columns = a.shape
    if match := re.fullmatch(r"([a-z]+)(\d+)", operand):
        length = {"x": columns, "y": rows, "e": a.nnz}[match[1][0]]
        block = rng.standard_normal((length, int(match[2]))).astype(a.dtype)
        return np.ascontiguousarray(block.T) if match[1].endswith("t") else block
    shuffle = np.random.default_rng(2).permutation(a.nnz)
    return {
        "vector": lambda: rng.standard_normal(columns).astype(a.dtype),
        "picks": lambda: rng.integers(0, rows, max(rows // 10, 1)),
        "edges": lambda: np.array(a.tocoo().coords, np.int64)[:, shuffle].copy(),
        "mask": lambda: rng.random(a.nnz) < 0.8,
        "labels": lambda: rng.integers(0, 7, columns),
        "weights": lambda: a.data[shuffle],
        "targets": lambda: a.indices.astype(np.int64),
        "square": lambda: rng.standard_normal((int(a.nnz**0.5),) * 2).astype(a.dtype),
    }[operand]()


def _tensor(torch, array):
    return torch.from_numpy(array).clone()


def _sparse(torch, a, layout):
    if layout == "coo":
        edges = _tensor(torch, np.array(a.tocoo().coords, np.int64))
        return torch.sparse_coo_tensor(edges, _tensor(torch, a.data), a.shape, is_coalesced=True)
    a = _scipy(a, layout)
    parts = (_tensor(torch, part) for part in (a.indptr.astype(np.int64), a.indices.astype(np.int64), a.data))
    return torch.sparse_compressed_tensor(*parts, a.shape, layout=getattr(torch, f"sparse_{layout}"))


def _scipy(a, layout):
    if layout != "bsr":
        return a.asformat(layout, copy=True)
    blocked = a[: a.shape[0] // 2 * 2, : a.shape[1] // 2 * 2].tobsr((2, 2))
    blocked.sort_indices()
    return blocked


def operand(library, name, parameter):
    """`library` is None for SciPy. Each call makes a new sparse operand, on which nothing is cached."""
    layout = parameter.removeprefix("other_")
    if parameter == "torch":
        return library
    if parameter == "shape":
        return matrix(name).shape
    if layout in ("coo", "csr", "csc", "bsr"):
        a = matrix(name) if layout == parameter else partner(name)
        return _scipy(a, layout) if library is None else _sparse(library, a, layout)
    if parameter == "parts":
        a = matrix(name)
        parts = (a.indptr.astype(np.int64), a.indices.astype(np.int64), a.data)
        return parts if library is None else [_tensor(library, part) for part in parts]
    if parameter == "unsorted":
        edges, weights, shape = (operand(library, name, part) for part in ("edges", "weights", "shape"))
        if library is None:
            return type(matrix(name).tocoo())((weights, tuple(edges.astype(np.int32))), shape)
        return library.sparse_coo_tensor(edges, weights, shape)
    array = _array(name, parameter)
    return array if library is None else _tensor(library, array)
