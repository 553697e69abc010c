"""MapTensor's rates and memory against their targets: `python -m benchmarks.tables`."""

import argparse
import tracemalloc
from time import perf_counter

import numpy as np

import atenshim as torch

WIDTH = 16
TARGETS = {"hits": 10e6, "inserting get": 5e6, "inserting put": 5e6}
MEMORY_TARGET = 2


def key_sets(count):
    return {
        "random": np.random.default_rng(0).integers(-(2**63), 2**63, count),
        "sequential": np.arange(count),
        "strided by 2**32": np.arange(count) << 32,
    }


def rates(keys, batch):
    """Keys a second. Inserts start from an empty table, and hits come in another order than the inserts did."""
    batches = torch.from_numpy(keys).split(batch)
    shuffled = torch.from_numpy(np.random.default_rng(1).permutation(keys)).split(batch)
    looked_up, written, rows = torch.MapTensor(WIDTH), torch.MapTensor(WIDTH), torch.ones(batch, WIDTH)

    def rate(call, parts):
        start = perf_counter()
        for part in parts:
            call(part)
        return len(keys) / (perf_counter() - start)

    return {
        "inserting get": rate(looked_up.get, batches),
        "inserting put": rate(lambda part: written.put(part, rows[: len(part)]), batches),
        "hits": rate(looked_up.get, shuffled),
    }


def memory_ratio(keys, batch):
    """All that the table has allocated, over its values' own bytes."""
    tracemalloc.start()
    table = torch.MapTensor(WIDTH)
    for part in torch.from_numpy(keys).split(batch):
        table.get(part)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held / (len(table) * WIDTH * table.value_dtype.itemsize)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5, help="the best of them counts")
    options = parser.parse_args()
    rates(np.arange(options.keys), options.keys)  # compiles the loops
    print(f"{options.keys} int64 keys, {WIDTH} float32 a row, {torch.get_num_threads()} threads; M keys/s\n")
    print("| keys | batch |", " | ".join(TARGETS), "| memory / values |\n" + "|---" * (len(TARGETS) + 3) + "|")
    print("| target | |", " | ".join(f"{target / 1e6:.0f}" for target in TARGETS.values()), f"| {MEMORY_TARGET} |")
    for name, keys in key_sets(options.keys).items():
        for batch in (options.keys, 8192):
            runs = [rates(keys, batch) for _ in range(options.repeats)]
            best = " | ".join(f"{max(run[case] for run in runs) / 1e6:.1f}" for case in TARGETS)
            print(f"| {name} | {batch} | {best} | {memory_ratio(keys, batch):.2f} |")


if __name__ == "__main__":
    main()
