"""Time atenshim beside torch and SciPy, check every result, and print the ratios, worst first."""

import argparse
import json
import math
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.processes import process_rows
from benchmarks.report import Row, chart, scaling, table
from benchmarks.suites import SUITES, inputs_of

LIBRARIES = ("atenshim", "torch", "scipy")
# Fresh-page faults swing a row threefold, so freed memory is kept, for all three libraries alike.
STEADY_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33)}


def timed(library, suite, only, inputs):
    command = [sys.executable, "-m", "benchmarks.worker", library, suite, only, *inputs]
    return json.loads(
        subprocess.run(command, env=os.environ | STEADY_MALLOC, stdout=subprocess.PIPE, check=True).stdout
    )


def compared(suite, ours, *peers):
    for key, row in ours.items():
        call, name = key.split("|")
        theirs = [peer.get(key) for peer in peers]
        for peer in filter(None, theirs):
            if not math.isclose(row["check"], peer["check"], rel_tol=2e-3):
                sys.exit(f"{call} on {name}: the results differ, {row['check']} against {peer['check']}")
        if any(theirs):
            seconds = (peer and peer["seconds"] for peer in (row, *theirs))
            yield Row(call, Path(name).name, *seconds, unit="us" if suite == "tiny" else "ms")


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
            for name, rows, target in process_rows():
                tables[name] = rows
                print(table(name, rows, row_target=target), flush=True)
        elif inputs := inputs_of(suite, arguments.data):
            results = [timed(library, suite, arguments.only, inputs) for library in LIBRARIES]
            if rows := list(compared(suite, *results)):
                tables[suite] = rows
                print(table(suite, rows, *SUITES[suite][2:]), flush=True)
            if suite == "sizes":
                print(scaling(results[0], *inputs[-2:]), flush=True)
    if arguments.chart:
        chart(tables, arguments.chart)


main()
