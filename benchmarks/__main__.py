"""Time atenshim beside torch and SciPy, check every result, and print the ratios, worst first."""

import argparse
import math
import os
import re
import sys
from itertools import product
from pathlib import Path

from benchmarks.processes import process_rows
from benchmarks.report import Row, chart, scaling, table
from benchmarks.suites import SUITES, inputs_of
from benchmarks.turns import Worker

LIBRARIES = ("atenshim", "torch", "scipy")


def timed(suite, only, inputs):
    """The libraries take turns at each row, so that a machine's changing speed weighs on all alike."""
    workers = [Worker("benchmarks.worker", library, suite) for library in LIBRARIES]
    for name, call in product(inputs, filter(re.compile(only).search, SUITES[suite].calls)):
        ours, *theirs = firsts = [worker.ask([suite, call, name]) for worker in workers]
        for peer in filter(None, theirs):
            if not math.isclose(ours["check"], peer["check"], rel_tol=2e-3):
                sys.exit(f"{call} on {name}: the results differ, {ours['check']} against {peer['check']}")
        if any(theirs):
            turns = [[first and worker.ask() for worker, first in zip(workers, firsts, strict=True)] for _ in range(3)]
            seconds = (times[0] and min(times) for times in zip(*turns, strict=True))
            yield Row(call, Path(name).name, *seconds, "us" if suite == "tiny" else "ms", ours["bytes"])
    for worker in workers:
        worker.process.kill()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SUITES)}, processes (default: all)")
    parser.add_argument("--only", default="", help="a regular expression for the calls to time")
    parser.add_argument("--data", help="a folder of Matrix Market files, for the `files` suite")
    parser.add_argument("--chart", help="where to save a chart of the ratios")
    arguments, tables = parser.parse_args(), {}
    if unknown := set(arguments.suites) - {*SUITES, "processes"}:
        parser.error(f"no such suite: {', '.join(unknown)}")
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    for suite in arguments.suites or [*SUITES, "processes"]:
        if suite == "processes":
            for name, rows, *targets in process_rows():
                tables[name] = rows
                print(table(name, rows, *targets), flush=True)
        elif rows := list(timed(suite, arguments.only, inputs := inputs_of(suite, arguments.data))):
            tables[suite] = rows
            print(table(suite, rows, SUITES[suite].mean_target, SUITES[suite].row_target), flush=True)
            if suite == "sizes":
                print(scaling(rows, *inputs[-2:]), flush=True)
    if arguments.chart:
        chart(tables, arguments.chart)


main()
