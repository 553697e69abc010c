"""atenshim.extensions against the compiled packages: `python -m benchmarks.graph_extensions`.

Put torch_scatter, torch_sparse and torch_cluster on PYTHONPATH. Plain torch stands in for one that is absent.
"""

import argparse
import json
import math
import os
import statistics
import sys
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np

from benchmarks.turns import Worker
from benchmarks.worker import best_time, fingerprint

MEAN_TARGET, ROW_TARGET = 2, 0.8
NODES, EDGES, WIDTH, POINTS, SEEDS = 100_000, 1_000_000, 32, 100_000, 2048
SAMPLED_NODES, SAMPLED_DEGREE, FANOUTS = 500_000, 20, [15, 10]


def inputs(torch, scale):
    random = np.random.default_rng(0)
    nodes, edges, points, sampled = (int(size * scale) for size in (NODES, EDGES, POINTS, SAMPLED_NODES))
    cells = np.unique(random.integers(nodes**2, size=edges))
    rowptr = np.concatenate([[0], random.poisson(SAMPLED_DEGREE, sampled).cumsum()])
    arrays = {
        "row": cells // nodes,
        "col": cells % nodes,
        "ptr": (cells // nodes).searchsorted(np.arange(nodes + 1)),
        "weights": random.random(len(cells), np.float32),
        "messages": random.standard_normal((len(cells), WIDTH), np.float32),
        "scores": random.standard_normal((len(cells), 4), np.float32),
        "x": random.standard_normal((nodes, WIDTH), np.float32),
        "points": random.random((points, 3), np.float32),
        "batch": np.arange(points) // 1000,
        "rowptr": rowptr,
        "targets": random.integers(sampled, size=rowptr[-1]),
        "seeds": random.permutation(sampled)[:SEEDS],
        "starts": random.integers(sampled, size=nodes),
    }
    return SimpleNamespace(n=nodes, **{name: torch.tensor(array) for name, array in arrays.items()})


def with_backward(torch, call, x):
    leaf = x.detach().requires_grad_()
    return torch.autograd.grad(result := call(leaf), leaf, result.detach())[0]


def scatter_rows(torch, package, d):
    def plain(src, index, reduce):
        out, spread = src.new_zeros(d.n, src.size(1)), index[:, None].expand_as(src)
        return out.scatter_reduce_(0, spread, src, "amax" if reduce == "max" else reduce, include_self=False)

    def scatter(src, reduce):
        return package.scatter(src, d.col, 0, None, d.n, reduce) if package else plain(src, d.col, reduce)

    def segment(reduce):
        return package.segment_csr(d.messages, d.ptr, None, reduce) if package else plain(d.messages, d.row, reduce)

    def softmax():
        if package:
            return package.scatter_softmax(d.scores, d.col, 0, d.n)
        powers = (d.scores - plain(d.scores, d.col, "max")[d.col]).exp()
        return powers / plain(powers, d.col, "sum")[d.col]

    return {
        "scatter sum": lambda: scatter(d.messages, "sum"),
        "scatter mean": lambda: scatter(d.messages, "mean"),
        "scatter max": lambda: scatter(d.messages, "max"),
        "scatter max and backward": lambda: with_backward(torch, lambda src: scatter(src, "max"), d.messages),
        "gather and scatter sum": lambda: scatter(d.x[d.row], "sum"),
        "scatter_softmax": softmax,
        "segment_csr sum": lambda: segment("sum"),
        "segment_csr mean": lambda: segment("mean"),
        "segment_csr max": lambda: segment("max"),
    }


def sparse_rows(torch, package, d):
    if package:
        matrix = package.SparseTensor(None, d.ptr, d.col, d.weights, (d.n, d.n))
    else:
        matrix = torch.sparse_csr_tensor(d.ptr, d.col, d.weights, (d.n, d.n))

    def spmm(x, reduce):
        return package.matmul(matrix, x, reduce) if package else torch.sparse.mm(matrix, x, reduce)

    def any_neighbor(nodes):
        starts = d.rowptr[nodes]
        return d.targets[starts + (torch.rand(len(nodes)) * (d.rowptr[nodes + 1] - starts)).long()]

    def sample(replace):
        if package:
            return torch.ops.torch_sparse.neighbor_sample(d.rowptr, d.targets, d.seeds, FANOUTS, replace, True)[0]
        reached = [d.seeds]
        for fanout in FANOUTS:
            found = any_neighbor(reached[-1].repeat(fanout)).unique(return_inverse=True)[0]
            reached.append(found[~torch.isin(found, torch.cat(reached))])
        return torch.cat(reached)

    def walk(steps=20):
        if package:
            return torch.ops.torch_sparse.random_walk(d.rowptr, d.targets, d.starts, steps)
        nodes = [d.starts]
        for _ in range(steps):
            nodes.append(any_neighbor(nodes[-1]))
        return torch.stack(nodes, 1)

    return {
        "spmm sum": lambda: spmm(d.x, "sum"),
        "spmm mean": lambda: spmm(d.x, "mean"),
        "spmm max": lambda: spmm(d.x, "max"),
        "spmm sum and backward": lambda: with_backward(torch, lambda x: spmm(x, "sum"), d.x),
        "sample with replacement": lambda: sample(True),
        "sample without replacement": (lambda: sample(False)) if package else None,
        "random_walk": walk,
    }


def cluster_rows(torch, package, d):
    def plain_knn():
        clouds = d.points.view(-1, 1000, 3)
        nearest = torch.stack([torch.cdist(cloud, cloud).topk(16, largest=False).indices for cloud in clouds])
        sources = nearest + 1000 * torch.arange(len(clouds))[:, None, None]
        return torch.stack([sources.flatten(), torch.arange(len(d.points)).repeat_interleave(16)])

    if not package:
        return {"knn, many clouds": plain_knn}
    return {
        "knn, many clouds": lambda: package.knn_graph(d.points, 16, d.batch, loop=True),
        "knn, one cloud": lambda: package.knn_graph(d.points, 16, loop=True),
        "radius": lambda: package.radius_graph(d.points, 0.03),
        "fps": lambda: package.fps(d.points, d.batch, 0.1, random_start=False),
    }


ROWS = {"scatter": scatter_rows, "sparse": sparse_rows, "cluster": cluster_rows}


def serve(side, threads, scale):
    """Answer "rows" with their names, a row's name with its result's fingerprint, and None with a turn at that row."""
    torch, calls = import_module(side), {}
    torch.set_num_threads(threads)
    data = inputs(torch, scale)
    for name, rows in ROWS.items():
        module = f"torch_{name}" if side == "torch" else f"atenshim.extensions.{name}"
        package = import_module(module) if find_spec(module) else None
        rival = module if package else "plain torch"
        calls |= {row: (call, rival) for row, call in rows(torch, package, data).items() if call}
    for line in sys.stdin:
        if (request := json.loads(line)) == "rows":
            answer = {row: rival for row, (_, rival) in calls.items()}
        elif request:
            call = calls[request][0]
            answer = fingerprint(call())
        else:
            answer = best_time(call)
        print(json.dumps(answer), flush=True)


def compare(threads, scale, turns):
    os.environ.setdefault("ATENSHIM_TUNED_THRESHOLD", str(1 << 20))  # loops serve at once, as they do in a long program
    options = f"--threads={threads}", f"--scale={scale}"
    sides, ratios = [Worker(__spec__.name, f"--side={side}", *options) for side in ("torch", "atenshim")], []
    print("| Call | Against | Theirs, ms | atenshim, ms | Speed |\n|---|---|---:|---:|---:|")
    for row, rival in sides[0].ask("rows").items():
        # Results that are random, or in no set order, agree only roughly.
        tolerance = 0.05 if row.startswith(("sample", "random", "radius")) else 2e-3
        if not math.isclose(*(checks := [side.ask(row) for side in sides]), rel_tol=tolerance):
            sys.exit(f"{row}: the results differ, {checks[0]} against {checks[1]}")
        theirs, ours = 1e3 * np.min([[side.ask() for side in sides] for _ in range(turns)], axis=0)
        ratios.append(theirs / ours)
        mark = " (under)" if ratios[-1] < ROW_TARGET else ""
        print(f"| {row} | {rival} | {theirs:.3g} | {ours:.3g} | {ratios[-1]:.2f}x{mark} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}x, for a target of {MEAN_TARGET}x.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--turns", type=int, default=5, help="that each side takes at each row")
    parser.add_argument("--scale", type=float, default=1, help="of the inputs, in steps of 0.01")
    parser.add_argument("--side", choices=["torch", "atenshim"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        serve(options.side, options.threads, options.scale)
    else:
        compare(options.threads, options.scale, options.turns)


if __name__ == "__main__":
    main()
