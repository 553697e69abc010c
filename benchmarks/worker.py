"""Times one suite on one library, in a process of its own, since torch's idle threads spin. Prints JSON."""

import json
import re
import sys
import tracemalloc
import warnings
from importlib import import_module
from time import perf_counter

import numpy as np
import scipy.sparse as sp

from benchmarks.operands import operand
from benchmarks.suites import SUITES

BUDGET = 0.25  # seconds for the repeats of one row


def fingerprint(result):
    """A sum over the cells, weighted by where they are, that any layout of one result agrees on."""
    if hasattr(result, "layout"):
        result = result.detach()
        if "strided" in str(result.layout):
            return fingerprint(result.numpy())
        result = result.to_sparse()
        coords, values = result._indices().numpy(), result._values().numpy()
    elif sp.issparse(result):
        coords, values = (result := result.tocoo()).coords, result.data
    else:
        values = np.asarray(result)
        coords = np.indices(values.shape, sparse=True)
    place = sum((dim + 1) * coord.astype(np.int64) for dim, coord in enumerate(coords))
    return float((np.abs(values.astype(np.float64)) * (1 + place % 7)).sum())


def measure(library, call, name):
    function = call.scipy if library is None else call.torch
    parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
    arguments = {parameter: operand(library, name, parameter) for parameter in parameters}

    def renewed():
        for parameter in parameters if call.fresh else ():
            if re.fullmatch("(other_)?(coo|csr|csc|bsr)|unsorted|edges|parts", parameter):
                arguments[parameter] = operand(library, name, parameter)
        return arguments.values()

    check, times, repeats, began = fingerprint(function(*renewed())), [], 1, perf_counter()
    while len(times) < 3 or (perf_counter() - began < BUDGET and len(times) < 30):
        args, start = renewed(), perf_counter()
        for _ in range(repeats):
            function(*args)
        times.append((perf_counter() - start) / repeats)
        repeats = 1 if call.fresh else max(int(0.002 / times[-1]), 1)
    row = {"seconds": min(times), "check": check}
    if library is not None and library.__name__ == "atenshim":
        args = renewed()
        tracemalloc.start()
        function(*args)
        row["bytes"] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return row


def main(library_name, suite, only, *inputs):
    warnings.simplefilter("ignore")
    library, rows = None if library_name == "scipy" else import_module(library_name), {}
    for name in inputs:
        for label, call in SUITES[suite].calls.items():
            if re.search(only, label) and (library or call.scipy):
                try:
                    rows[f"{label}|{name}"] = measure(library, call, name)
                except (RuntimeError, ValueError):
                    if library_name == "atenshim":
                        raise  # a peer may lack the call
    print(json.dumps(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
