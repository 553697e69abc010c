"""Whole processes: importing, and each example with a warm and with an empty kernel cache."""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from benchmarks.report import Row

ROOT = Path(__file__).parents[1]
EXAMPLES = ("gcn", "graph_attention", "recommender", "bm25", "poisson")


def _run(*arguments, **environment):
    """Seconds, and peak resident bytes."""
    start = perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"python {' '.join(arguments)} failed")
    return perf_counter() - start, usage.ru_maxrss * 1024


def _best(*arguments, repeats=2):
    return min(_run(*arguments) for _ in range(repeats))


def process_rows():
    """Each table's name, its rows, and its targets for the mean and for every row."""
    compileall.compile_dir(ROOT / "atenshim", quiet=1)  # as installing does
    ours, theirs = (_best("-c", f"import {library}", repeats=3)[0] for library in ("atenshim", "torch"))
    yield "import", [Row("import", "", ours, theirs)], None, 5
    warm, cold, memory = [], [], []
    for example in EXAMPLES:
        script = str(ROOT / "examples" / f"{example}.py")
        (seconds, peak), (torch_seconds, torch_peak) = _best("-m", "atenshim", "run", script), _best(script)
        with tempfile.TemporaryDirectory() as cache:
            cold.append(
                Row(example, "", _run("-m", "atenshim", "run", script, NUMBA_CACHE_DIR=cache)[0], torch_seconds)
            )
        warm.append(Row(example, "", seconds, torch_seconds))
        memory.append(Row(example, "", peak, torch_peak, unit="MB"))
    yield "examples", warm, 3, 2
    yield "examples, empty kernel cache", cold, None, 1
    yield "examples, peak memory", memory, None, 2
