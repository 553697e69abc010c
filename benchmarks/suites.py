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
    numba: bool = True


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

MIDDLE = ("graph:1.2e4:float32", "uniform:6e4:float64", "mesh:2e5:float32")

SUITES = {
    "spmm": Suite(SPMM, ("graph:1e6:float32", "stencil:1e6:float32"), 2),
    "large-graph": Suite(LARGE, (GRAPH,), 3, 0.8),
    "large-stencil": Suite(LARGE, (STENCIL,), 3, 0.8),
    "held-out-uniform": Suite(LARGE, ("uniform:1e6:float64",), 3, 0.8),
    "held-out-mesh": Suite(LARGE, ("mesh:3e6:float64",), 3, 0.8),
    "middle": Suite(LARGE, MIDDLE, 2, 0.5),
    "no-numba-middle": Suite(LARGE, MIDDLE, row_target=0.3, numba=False),
    "no-numba-large": Suite(LARGE, (STENCIL,), row_target=0.3, numba=False),
    "loops": Suite(LOOPS, ("graph:1e5:float32", "graph:1e6:float32"), 5, 1.5),
    "tiny": Suite(TINY, ("mesh:360:float32",), 0.8, 0.4),
    "other": Suite(OTHER_SPARSE, (GRAPH, STENCIL), row_target=0.5),
    "dense": Suite(DENSE, (GRAPH,), row_target=0.5),
    "dense-middle": Suite(DENSE, ("graph:4e4:float32",), row_target=0.5),
    "sizes": Suite(CORE, tuple(f"graph:1e{power}:float32" for power in range(2, 8))),
    "files": Suite(CORE, ()),
}


def inputs_of(suite, data):
    return tuple(map(str, sorted(Path(data).glob("*.mtx")))) if suite == "files" and data else SUITES[suite].inputs
