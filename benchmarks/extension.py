"""The port in examples/extension against its C++ original: `python -m benchmarks.extension`.

Each side runs in processes of its own, so that neither's threads or allocator disturb the other.
"""

import argparse
import json
import os
import subprocess
import sys
import timeit

import numpy as np

from benchmarks import STEADY_MALLOC

TARGET = 1.2  # the port's time over the C++ time
ROWS, DEGREE, WIDTH = 50_000, 16, 32


def load(side):
    if side == "port":
        import atenshim
        from examples.extension import graphops  # noqa: F401 - defines the ops

        return atenshim
    import torch

    from examples.extension import original

    original.load()
    return torch


def workloads(torch):
    random, ops = np.random.default_rng(0), torch.ops.graphops

    def normal(*shape):
        return torch.tensor(random.standard_normal(shape, np.float32))

    indptr = torch.tensor(np.concatenate([[0], random.poisson(DEGREE, ROWS).cumsum()]))
    entries = int(indptr[-1])
    columns = torch.tensor(random.integers(ROWS, size=entries))
    matrix = torch.sparse_csr_tensor(indptr, columns, normal(entries), (ROWS, ROWS), check_invariants=False)
    features, messages = normal(ROWS, WIDTH), normal(entries, WIDTH)
    leaf = messages.clone().requires_grad_()
    return {
        "segment_max": lambda: ops.segment_max(messages, indptr),
        "segment_max and backward": lambda: torch.autograd.grad(ops.segment_max(leaf, indptr)[0], leaf, features),
        "csr_matmul": lambda: ops.csr_matmul(matrix, features),
        "band": lambda: ops.band(ROWS, DEGREE // 2, layout=torch.sparse_csr),
    }


def measure(side, threads, repeats):
    torch = load(side)
    torch.set_num_threads(threads)
    # The first call, which may compile, is never the quickest.
    return {name: min(timeit.repeat(call, number=1, repeat=repeats + 1)) for name, call in workloads(torch).items()}


def measure_apart(side, threads, repeats):
    command = [sys.executable, "-W", "ignore::UserWarning", "-m", __spec__.name, f"--side={side}"]
    printed = subprocess.check_output(
        [*command, f"--threads={threads}", f"--repeats={repeats}"], text=True, env=os.environ | STEADY_MALLOC
    )
    return json.loads(printed.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=15, help="calls in each process; the best counts")
    parser.add_argument("--rounds", type=int, default=3, help="processes for each side, taken in turn")
    parser.add_argument("--side", choices=["cpp", "port"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        print(json.dumps(measure(options.side, options.threads, options.repeats)))
        return
    runs = {"cpp": [], "port": []}
    for _ in range(options.rounds):
        for side, times in runs.items():
            times.append(measure_apart(side, options.threads, options.repeats))
    print(f"| Op | C++, ms | Port, ms | Port / C++ | Within {TARGET}x |\n|---|---|---|---|---|")
    for name in runs["cpp"][0]:
        cpp, port = (1e3 * min(run[name] for run in times) for times in runs.values())
        print(f"| {name} | {cpp:.2f} | {port:.2f} | {port / cpp:.2f} | {'yes' if port <= TARGET * cpp else 'no'} |")


if __name__ == "__main__":
    main()
