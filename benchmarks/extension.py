"""The port in examples/extension against its C++ original: `python -m benchmarks.extension`."""

import argparse
import json
import math
import statistics
import sys
from functools import cache
from itertools import product

import numpy as np

from benchmarks.turns import Worker
from benchmarks.worker import best_time, fingerprint

TARGET = 1.2  # the port's time over the C++ time
# Rows, entries in a row, columns of the dense operand, dtype. The last shows what a call costs before it does any work.
INPUTS = ((50_000, 16, 32, "float32"), (120_000, 10, 24, "float32"), (30_000, 40, 12, "float64"), (10, 4, 8, "float32"))
OPS = ("segment_max", "segment_max and backward", "csr_matmul", "band")


def load(side):
    if side == "port":
        import atenshim
        from examples.extension import graphops  # noqa: F401 - defines the ops

        return atenshim
    import torch

    from examples.extension import original

    original.load()
    return torch


@cache
def workloads(torch, rows, degree, width, dtype):
    random, ops = np.random.default_rng(0), torch.ops.graphops

    def normal(*shape):
        return torch.tensor(random.standard_normal(shape, dtype))

    indptr = torch.tensor(np.concatenate([[0], random.poisson(degree, rows).cumsum()]))
    entries = int(indptr[-1])
    columns = torch.tensor(random.integers(rows, size=entries))
    matrix = torch.sparse_csr_tensor(indptr, columns, normal(entries), (rows, rows), check_invariants=False)
    features, messages = normal(rows, width), normal(entries, width)
    leaf = messages.clone().requires_grad_()
    calls = (
        lambda: ops.segment_max(messages, indptr)[0],
        lambda: torch.autograd.grad(ops.segment_max(leaf, indptr)[0], leaf, features)[0],
        lambda: ops.csr_matmul(matrix, features),
        lambda: ops.band(rows, degree // 2, dtype=features.dtype, layout=torch.sparse_csr),
    )
    return dict(zip(OPS, calls, strict=True))


def serve(side, threads):
    """Answer a request for a row with its result's fingerprint, and an empty one with a turn at that row."""
    torch = load(side)
    torch.set_num_threads(threads)
    for line in sys.stdin:
        if row := json.loads(line):
            call = workloads(torch, *row[0])[row[1]]
        print(json.dumps(fingerprint(call()) if row else best_time(call)), flush=True)


def compare(threads, turns):
    sides = [Worker(__spec__.name, f"--side={side}", f"--threads={threads}") for side in ("cpp", "port")]
    print("| Op | Input | C++, ms | Port, ms | Port / C++ | Median of turns |\n|---|---|---:|---:|---:|---:|")
    for shape, op in product(INPUTS, OPS):
        if not math.isclose(*(checks := [side.ask([shape, op]) for side in sides]), rel_tol=1e-5):
            sys.exit(f"{op} on {shape}: the results differ, {checks[0]} against {checks[1]}")
        times = [[side.ask() for side in sides] for _ in range(turns)]
        cpp, port = 1e3 * np.min(times, axis=0)
        median = statistics.median(ours / theirs for theirs, ours in times)
        mark = " (over)" if port > TARGET * cpp else ""
        name = "{:,} x {}, {} {}".format(*shape)
        print(f"| {op} | {name} | {cpp:.3g} | {port:.3g} | {port / cpp:.2f}{mark} | {median:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--turns", type=int, default=100, help="that each side takes at each row")
    parser.add_argument("--side", choices=["cpp", "port"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        serve(options.side, options.threads)
    else:
        compare(options.threads, options.turns)


if __name__ == "__main__":
    main()
