"""Which calls run on which inputs, and the ratios to the faster peer that they aim for."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.calls import DENSE, LARGE, OTHER_SPARSE, SPMM, TINY
from benchmarks.loops import LOOPS

GRAPH, STENCIL = "graph:1.26e6:float32", "stencil:1.83e6:float32"


class Suite(NamedTuple):
    calls: dict
    inputs: tuple
    mean_target: float | None = None
    row_target: float | None = None


def _some(calls, *names):
    return {name: calls[name] for name in names}


CORE = _some(
    LARGE,
    "build + coalesce",
    "CSR to CSC",
    "CSR @ vector, reused",
    "CSR @ 16 columns, reused",
    "CSR + CSR",
    "row sums",
    "softmax",
)

SUITES = {
    "spmm": Suite(SPMM, ("graph:1e6:float32", "stencil:1e6:float32"), 2),
    "large": Suite(LARGE, (GRAPH, STENCIL), 2, 0.8),
    "held-out": Suite(LARGE, ("uniform:7e5:float64", "mesh:3e6:float64"), 2, 0.8),
    "loops": Suite(LOOPS, ("graph:1e5:float32", "graph:1e6:float32"), 3, 1.5),
    "tiny": Suite(TINY, ("mesh:360:float32",), 0.8, 0.3),
    "other": Suite(OTHER_SPARSE, (GRAPH, STENCIL), row_target=0.5),
    "dense": Suite(DENSE, (GRAPH,), row_target=0.5),
    "sizes": Suite(CORE, tuple(f"graph:1e{power}:float32" for power in range(2, 8))),
    "files": Suite(CORE, ()),
}


def inputs_of(suite, data):
    return tuple(map(str, sorted(Path(data).glob("*.mtx")))) if suite == "files" and data else SUITES[suite].inputs
