"""Times calls on one library, in a process of its own. Requests and answers are lines of JSON."""

import json
import re
import sys
import tracemalloc
from importlib import import_module
from time import perf_counter

import numpy as np
import scipy.sparse as sp

from benchmarks.operands import operand
from benchmarks.suites import SUITES

BUDGET = 0.04  # seconds for one turn at one row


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


def best_time(function, renewed=tuple, repeatable=True):
    """One turn: the best time of a few. `renewed()` gives the arguments, and is not timed."""
    times, repeats, began = [], 1, perf_counter()
    while not times or perf_counter() - began < BUDGET or (len(times) < 2 and times[0] < 0.1):
        args, start = renewed(), perf_counter()
        for _ in range(repeats):
            function(*args)
        times.append((perf_counter() - start) / repeats)
        repeats = max(int(0.002 / times[-1]), 1) if repeatable else 1
    return min(times)


class Timer:
    def __init__(self, library, call, name):
        self.library, self.name, self.fresh = library, name, call.fresh
        self.function = call.scipy if library is None else call.torch
        parameters = self.function.__code__.co_varnames[: self.function.__code__.co_argcount]
        self.arguments = {parameter: operand(library, name, parameter) for parameter in parameters}

    def renewed(self):
        for parameter in self.arguments if self.fresh else ():
            if re.fullmatch("(other_)?(coo|csr|csc|bsr)|unsorted|edges|parts", parameter):
                self.arguments[parameter] = operand(self.library, self.name, parameter)
        return self.arguments.values()

    def first_call(self):
        """Its result's fingerprint and, for atenshim, the peak bytes of a second call."""
        answer = {"check": fingerprint(self.function(*self.arguments.values()))}
        if getattr(self.library, "__name__", "") == "atenshim":
            args = self.renewed()
            tracemalloc.start()
            self.function(*args)
            answer["bytes"] = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return answer


def as_after_a_while():
    """Start each of atenshim's loops at its first call. A long program reaches the same state by paying for them."""
    tuning = import_module("atenshim._kernels.tuning")
    tuning.NUMBA_PRICE, tuning.LOOP_PRICE, tuning.COMPILE_ALLOWANCE = 0, 0, float("inf")


def main(library_name, suite):
    if not SUITES[suite].numba:
        sys.modules["numba"] = None  # importing it now fails
    if library_name == "atenshim":
        as_after_a_while()
    library, timer = None if library_name == "scipy" else import_module(library_name), None
    for line in sys.stdin:
        if (row := json.loads(line)) is None:
            answer = best_time(timer.function, timer.renewed, repeatable=not timer.fresh)
        elif library is None and SUITES[row[0]].calls[row[1]].scipy is None:
            answer = None
        else:
            timer = Timer(library, SUITES[row[0]].calls[row[1]], row[2])
            try:
                answer = timer.first_call()
            except (RuntimeError, ValueError):
                if library_name == "atenshim":
                    raise
                answer = None  # a peer may lack the call
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
