"""Second derivatives of an elastic energy for many 3 x 3 matrices, against torch: `python -m benchmarks.func`."""

import argparse
import json
import math
import sys
from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.turns import Worker
from benchmarks.worker import best_time, fingerprint

TARGET = 2  # our time over torch's


def neo_hookean(torch, strain):
    log_volume = torch.log(torch.det(strain))
    return (torch.trace(strain.T @ strain) - 3) / 2 - log_volume + 2 * log_volume**2


def saint_venant(torch, strain):
    green = (strain.T @ strain - torch.eye(3, dtype=strain.dtype)) / 2
    return torch.trace(green) ** 2 + (green * green).sum()


ENERGIES = {"neo-Hookean": neo_hookean, "Saint Venant-Kirchhoff": saint_venant}


def serve(side, threads, matrices):
    """Answer an energy's name with the fingerprint of its Hessians, and an empty request with a turn at them."""
    torch = import_module(side)
    torch.set_num_threads(threads)
    strains = torch.tensor(np.eye(3) + 0.05 * np.random.default_rng(0).standard_normal((matrices, 3, 3)))
    for line in sys.stdin:
        if name := json.loads(line):
            hessian = torch.func.jacrev(torch.func.jacrev(partial(ENERGIES[name], torch)))
            call = partial(torch.vmap(hessian), strains)
        print(json.dumps(fingerprint(call()) if name else best_time(call)), flush=True)


def compare(threads, matrices, turns):
    options = f"--threads={threads}", f"--matrices={matrices}"
    sides = [Worker(__spec__.name, f"--side={side}", *options) for side in ("torch", "atenshim")]
    print("| Energy | torch, ms | atenshim, ms | atenshim / torch |\n|---|---:|---:|---:|")
    for name in ENERGIES:
        if not math.isclose(*(checks := [side.ask(name) for side in sides]), rel_tol=1e-6):
            sys.exit(f"{name}: the results differ, {checks[0]} against {checks[1]}")
        theirs, ours = 1e3 * np.min([[side.ask() for side in sides] for _ in range(turns)], axis=0)
        mark = " (over)" if ours > TARGET * theirs else ""
        print(f"| {name} | {theirs:.3g} | {ours:.3g} | {ours / theirs:.2f}{mark} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--matrices", type=int, default=100_000)
    parser.add_argument("--turns", type=int, default=3, help="that each side takes at each energy")
    parser.add_argument("--side", choices=["torch", "atenshim"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        serve(options.side, options.threads, options.matrices)
    else:
        compare(options.threads, options.matrices, options.turns)


if __name__ == "__main__":
    main()
