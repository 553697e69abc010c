"""Solvers and row work beside SciPy and NumPy, results checked: `python -m benchmarks.algebra [name ...]`.

Each side of a row is warmed up once if it is quick, and its best time counts. A name picks the rows that contain it.
"""

import argparse
import tempfile
from functools import cache, partial
from pathlib import Path
from time import perf_counter, sleep

import numpy as np
import scipy.io
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as peer

import atenshim as torch
from atenshim.sparse import linalg as ours
from benchmarks.worker import as_after_a_while

SECONDS_FOR_REPEATS = 1.0
SPIN_SECONDS = 0.15  # for which the BLAS threads of one side would slow the other


def chain(size, centre=2.0):
    return sp.diags_array([-1.0, centre, -1.0], offsets=[-1, 0, 1], shape=(size, size), format="csr")


@cache
def cube(unknowns):
    """Trilinear elements on a cube, with a mass term: 27 entries in a row, and about 30 steps of cg."""
    line = abs(chain(round(unknowns ** (1 / 3)), 1.0))
    neighbours = sp.kron(sp.kron(line, line), line, format="csr")
    return 29 * sp.eye_array(neighbours.shape[0], format="csr") - neighbours


def strip(unknowns):
    """The five-point Laplacian on a square, or past 100,000 unknowns on a strip, whose factors take seconds."""
    width = round(unknowns**0.5) if unknowns <= 100_000 else 25
    return sp.kronsum(chain(width), chain(unknowns // width), format="csr")


def scattered(rows, columns, per_row, dtype=np.float64):
    generator = np.random.default_rng(0)
    where = (
        np.arange(rows, dtype=np.int32).repeat(per_row),
        generator.integers(columns, size=rows * per_row, dtype=np.int32),
    )
    return sp.csr_array((generator.standard_normal(rows * per_row).astype(dtype), where), (rows, columns))


def vector(size):
    return np.random.default_rng(1).standard_normal(size)


def with_peaks(size):
    """Ones, and a few large numbers, which set the leading values of a spectrum apart."""
    return sp.diags_array(1 + 4 / np.arange(1, size + 1), format="csr")


# Each row returns our call and the peer's, which give the same array.


def system(name, unknowns):
    A = cube(unknowns)
    if name in ("bicgstab", "gmres"):
        A = A + 0.1 * sp.triu(A, 1, format="csr")
    tensor, b = torch.from_scipy(A), vector(A.shape[0])
    solve, options = partial(getattr(ours, name), tensor, torch.tensor(b), rtol=1e-6), {"rtol": 1e-6}
    if name == "minres":  # SciPy stops on a looser test, so it is given as many steps as reach that residual
        solve(callback=(steps := []).append)
        options = {"rtol": 0, "maxiter": len(steps)}
    return solve, lambda: getattr(peer, name)(A, b, **options)[0]


def lsmr(unknowns):
    A, b = scattered(2 * unknowns, unknowns, 5), vector(2 * unknowns)
    return partial(ours.lsmr, torch.from_scipy(A), torch.tensor(b), 5.0), lambda: peer.lsmr(A, b, 5.0)[0]


def eigsh(unknowns):
    peaks = with_peaks(cube(unknowns).shape[0])
    A, start = (peaks @ cube(unknowns) @ peaks).sorted_indices(), vector(peaks.shape[0])
    options = {"k": 3, "tol": 1e-6, "return_eigenvectors": False}
    return (
        partial(ours.eigsh, torch.from_scipy(A), v0=torch.tensor(start), **options),
        lambda: np.sort(peer.eigsh(A, v0=start, **options)),
    )


def svds(unknowns):
    items = unknowns // 10
    A, start = (scattered(unknowns, items, 16) @ with_peaks(items)).sorted_indices(), vector(items)
    tensor = torch.from_scipy(A)
    return lambda: ours.svds(tensor, 4, v0=torch.tensor(start))[1], lambda: np.sort(peer.svds(A, 4, v0=start)[1])


def expm_multiply(unknowns):
    A = cube(unknowns) / -8
    b = vector(A.shape[0])
    return partial(ours.expm_multiply, torch.from_scipy(A), torch.tensor(b)), partial(peer.expm_multiply, A, b)


def factorized(unknowns, solves=1):
    A = strip(unknowns)
    b = vector(A.shape[0])

    def solved(factorize, matrix, side):
        solve = factorize(matrix)
        return [solve(side) for _ in range(solves)][-1]

    return partial(solved, ours.factorized, torch.from_scipy(A), torch.tensor(b)), partial(
        solved, peer.factorized, A.tocsc(), b
    )


def smallest_modes(unknowns):
    A, options = strip(unknowns), {"k": 4, "sigma": 0, "return_eigenvectors": False}
    return partial(ours.eigsh, torch.from_scipy(A), **options), lambda: np.sort(peer.eigsh(A, **options))


def writes(unknowns, write, peer_write=None):
    """Both change a fresh copy, which is made outside the timing, and give the product of the result with a vector."""
    A = chain(3 * unknowns)
    return (
        Timed(lambda: torch.from_scipy(A).clone(), partial(write, torch), lambda K: K @ torch.tensor(vector(len(K)))),
        Timed(A.copy, partial(peer_write or write, np), lambda K: K @ vector(K.shape[0])),
    )


class Timed:
    """A call that needs a fresh operand, and leaves its result there."""

    def __init__(self, fresh, change, read):
        self.fresh, self.change, self.read = fresh, change, read


def add_to_cells(_, K):
    for i in range(0, 1000, 5):
        K[i, i] += 1


def fix_nodes(_, K):
    for i in range(0, 1000, 10):
        K[i, :] = 0
        K[:, i] = 0
        K[i, i] = 1


def fix_nodes_in_arrays(_, K):
    """SciPy's own row assignment stores a zero in every cell of the row, so its users write to the arrays."""
    for i in range(0, 1000, 10):
        K.data[K.indptr[i] : K.indptr[i + 1]] = 0
        K.data[K.indices == i] = 0
        K[i, i] = 1


def add_elements(library, K):
    element = library.ones((2, 2), dtype=library.float64)
    for first in range(0, 500, 10):
        nodes = library.arange(first, first + 2)
        K[nodes[:, None], nodes] += element


def topk(unknowns):
    A = scattered(unknowns // 50, 50_000, 2300, np.float32)
    tensor = torch.from_scipy(A)

    def by_partitions():
        return [np.sort(row[np.argpartition(-row, 20)[:20]])[::-1] for row in np.split(A.data, A.indptr[1:-1])]

    return lambda: tensor.topk(20, 1).values, by_partitions


def cdist(unknowns):
    B = scattered(2100, unknowns // 2, 50, np.float32)
    A, B = B[:100], B[100:]

    def by_gram_product():
        return np.sqrt(np.maximum((A * A).sum(1)[:, None] + (B * B).sum(1) - 2 * (A @ B.T).toarray(), 0))

    return partial(torch.cdist, torch.from_scipy(A), torch.from_scipy(B)), by_gram_product


def logdet(unknowns):
    A = chain(unknowns * 6 // 100, 3.0)
    return torch.from_scipy(A).logdet, lambda: np.log(peer.splu(A.tocsc()).U.diagonal()).sum()


def einsum(unknowns):
    A = torch.from_scipy(scattered(unknowns // 5, 5000, 50, np.float32))
    left, right = torch.randn(2, 5000, 16)
    return (
        partial(torch.einsum, "ui,ik,il->ukl", A, left, right),
        lambda: (A @ (left[:, :, None] * right[:, None]).flatten(1)).reshape(-1, 16, 16),
    )


def qr(unknowns):
    A = torch.randn(unknowns, 32)
    return lambda: torch.linalg.qr(A).R, lambda: scipy.linalg.qr(A.numpy(), mode="economic")[1]


def read_mtx(unknowns):
    folder = tempfile.TemporaryDirectory()
    scipy.io.mmwrite(Path(folder.name, "a.mtx"), scattered(unknowns, unknowns, 20))
    return (
        lambda: torch.io.read(Path(folder.name, "a.mtx")).sum(),
        lambda: scipy.io.mmread(Path(folder.name, "a.mtx")).sum(),
    )


SOLVERS = {
    **{name: partial(system, name) for name in ("cg", "minres", "bicgstab", "gmres")},
    **{row.__name__: row for row in (lsmr, eigsh, svds, expm_multiply, factorized)},
}
CALLS = {
    "add to 200 stored cells": partial(writes, write=add_to_cells),
    "fix 100 nodes": partial(writes, write=fix_nodes, peer_write=fix_nodes_in_arrays),
    "add 50 elements": partial(writes, write=add_elements),
    "ten solves": partial(factorized, solves=10),
    **{row.__name__: row for row in (smallest_modes, topk, cdist, logdet, einsum, qr, read_mtx)},
}


def rows(unknowns):
    """Each row's name, its size, and the least speed beside the peer's that it aims for."""
    for size in (unknowns, 10 * unknowns):
        yield from ((name, row, size, 1.5 if name in ("cg", "svds") else 0.9) for name, row in SOLVERS.items())
    yield from ((name, row, unknowns, 0.5) for name, row in CALLS.items())


def measured(call):
    """The best time in seconds, and the result."""
    sleep(SPIN_SECONDS)
    timed = call if isinstance(call, Timed) else Timed(list, lambda results: results.append(call()), list.pop)
    times = []
    while len(times) < 2 or sum(times[1:]) < SECONDS_FOR_REPEATS:
        operand, start = timed.fresh(), perf_counter()
        timed.change(operand)
        times.append(perf_counter() - start)
        if times[-1] > 3 * SECONDS_FOR_REPEATS or len(times) > 20:
            break
    return min(times), np.asarray(timed.read(operand))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--unknowns", type=int, default=100_000, help="the solvers also run on ten times as many")
    options = parser.parse_args()
    as_after_a_while()
    print(f"{torch.get_num_threads()} threads; above 1x atenshim is faster\n")
    print("| Call | Size | atenshim, ms | Peer, ms | Speed | Target |\n|---|---|---|---|---|---|")
    for name, row, size, target in rows(options.unknowns):
        if not options.names or any(wanted in name for wanted in options.names):
            (seconds, result), (peer_seconds, expected) = map(measured, row(size))
            error = np.linalg.norm(result - expected) / np.linalg.norm(expected)
            assert error < 1e-4, f"{name}: the results differ by {error:.1e}"
            speed = peer_seconds / seconds
            cells = name, size, f"{seconds * 1e3:.1f}", f"{peer_seconds * 1e3:.1f}", f"{speed:.2f}x", f"{target}x"
            print("|", " | ".join(map(str, cells)), "missed |" if speed < target else "|", flush=True)


if __name__ == "__main__":
    main()
