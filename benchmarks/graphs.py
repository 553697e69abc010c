"""PyTorch Geometric's training steps, on atenshim and on torch: `python -m benchmarks.graphs`."""

import argparse
import math
import os
import re
import sys

from benchmarks.report import Row, table
from benchmarks.turns import Worker

MODELS = ("GCN", "GraphSAGE", "GAT", "GIN", "APPNP", "link prediction")
# Nodes, edges, features and graphs; then the targets for the mean and for each row.
SIZES = {
    "large": ((70_000, 1_000_000, 64, 1), 3, 2),
    "small": ((2_700, 10_500, 128, 1), 1.5, 1),
    "batches": ((26, 56, 16, 640), 1.5, 1),
}
WARM_UP, TURN = 0.3, 0.3  # seconds


def workers(**options):
    module = "benchmarks.graph_models"
    return [Worker("atenshim", "run", "-m", module, **options), Worker(module, **options)]


def start(sides, request):
    losses = [side.ask(request) for side in sides]
    if not math.isclose(*losses, rel_tol=1e-3):
        sys.exit(f"{request}: the third step's losses differ, {losses[0]} against {losses[1]}")
    return [side.ask(WARM_UP) for side in sides]


def peak_memory(request):
    """Of a whole process with the system's usual allocator."""
    sides = workers(steady=False)
    peaks = [peak for _, peak in start(sides, request)]
    for side in sides:
        side.process.kill()
    return peaks


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.graphs", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SIZES)}, memory (default: all)")
    parser.add_argument("--only", default="", help="a regular expression for the models to time")
    parser.add_argument("--seed", type=int, default=0, help="of the graphs and the weights")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the nodes and edges")
    options = parser.parse_args()
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    sides = workers()
    for suite in options.suites or [*SIZES, "memory"]:
        (nodes, edges, *rest), *targets = SIZES["large" if suite == "memory" else suite]
        nodes, edges, rows = int(nodes * options.scale), int(edges * options.scale), []
        for model in filter(re.compile(options.only).search, MODELS[: 5 if suite == "batches" else None]):
            request, name = [model, nodes, edges, *rest, options.seed], f"{edges:,} edges"
            if suite == "memory":
                rows.append(Row(model, name, *peak_memory(request), unit="MB"))
                continue
            start(sides, request)
            turns = [[side.ask(TURN)[0] for side in sides] for _ in range(3)]
            rows.append(Row(model, name, *map(min, zip(*turns, strict=True))))
        print(table(f"PyG, {suite}", rows, *targets), flush=True)


if __name__ == "__main__":
    main()
