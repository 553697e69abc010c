"""`io.read` of Matrix Market files beside SciPy's reader, in time and peak memory: `python -m benchmarks.reading`."""

import argparse
import timeit
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.io
import scipy.sparse

import atenshim as torch

TARGET = 1.5
# Our result is sorted and free of duplicates, as the second is. The first leaves the entries as the file has them.
PEERS = {
    "mmread": partial(scipy.io.mmread, spmatrix=False),
    "mmread + tocsr": lambda path: scipy.sparse.csr_array(scipy.io.mmread(path, spmatrix=False)),
}


def written(folder, entries):
    size = max(entries // 10, 10)
    matrix = scipy.sparse.random_array((size, size), density=entries / size**2, rng=0)
    by_column = matrix.tocsc()
    for name, contents, options in [
        ("real, by column", by_column, {}),
        ("real, shuffled", matrix, {}),
        ("integer, by row", (matrix * 1000).astype(np.int64).tocsr(), {}),
        ("pattern, by column", by_column, {"field": "pattern"}),
        ("symmetric, by column", by_column + by_column.T, {"symmetry": "symmetric"}),
    ]:
        scipy.io.mmwrite(path := Path(folder) / f"{name}.mtx", contents, **options)
        yield path


def costs(read, path, repeats):
    seconds = min(timeit.repeat(partial(read, path), number=1, repeat=repeats))
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=3_000_000)
    parser.add_argument("--repeats", type=int, default=5, help="the best of them counts")
    parser.add_argument("--data", type=Path, help="a folder of Matrix Market files, to read in place of made-up ones")
    options = parser.parse_args()
    print(f"Our time and peak memory over SciPy's; the target is {TARGET}\n")
    print("| file | ms | MB |", " | ".join(f"time / {name} | memory / {name}" for name in PEERS), "|")
    print("|---" * (3 + 2 * len(PEERS)) + "|")
    with TemporaryDirectory() as folder:
        for path in sorted(options.data.rglob("*.mtx")) if options.data else written(folder, options.entries):
            assert not (torch.io.read(path).to_scipy() != PEERS["mmread"](path)).nnz
            seconds, peak = costs(torch.io.read, path, options.repeats)
            theirs = (costs(read, path, options.repeats) for read in PEERS.values())
            ratios = " | ".join(f"{seconds / time:.2f} | {peak / memory:.2f}" for time, memory in theirs)
            print(f"| {path.stem} | {seconds * 1e3:.0f} | {peak / 1e6:.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
