"""Which calls run on SciPy, as docs/architecture.md lists them."""

import sys

import numpy as np
import pytest

import atenshim as torch
from atenshim._kernels import tuning

# Each call, and the compiled routines of SciPy's that it enters: with many entries, and with few.
CALLS = {
    "CSR @ vector": (lambda o: o.csr @ o.x[:, 0], "csr_matvec", "csr_matvec"),
    "CSR @ matrix": (lambda o: o.csr @ o.x, "csr_matvecs", "csr_matvecs"),
    "unsorted COO @ vector": (lambda o: o.unsorted @ o.x[:, 0], "coo_matvec", "csr_matvec"),
    "CSR.t() @ matrix": (lambda o: o.csr.t() @ o.x, "csc_matvecs", "csr_matvecs"),
    "matrix @ CSR": (lambda o: o.x.t() @ o.csr, "csc_matvecs", "csr_matvecs"),
    "CSR @ CSR": (lambda o: o.csr @ o.other, "csr_matmat", None),
    "COO @ COO": (lambda o: o.coo @ o.coo, "csr_matmat", None),
    "largest term": (lambda o: torch.sparse.mm(o.csr, o.x, "amax"), "csr_matvecs", "csr_matvecs"),
    "CSR + CSR": (lambda o: o.csr + o.other, "csr_plus_csr", None),
    "COO - COO": (lambda o: o.coo - o.unsorted, "csr_plus_csr", None),
    "CSR * CSR": (lambda o: o.csr * o.other, "csr_plus_csr", None),
    "maximum": (lambda o: o.csr.maximum(o.other), "csr_plus_csr", None),
    "coalesce": (lambda o: o.unsorted.coalesce(), "csr_tocsc", None),
    "unsorted COO to CSR": (lambda o: o.unsorted.to_sparse_csr(), "csr_tocsc", None),
    "CSR to CSC": (lambda o: o.csr.to_sparse_csc(), "csr_tocsc", None),
    "rows": (lambda o: o.csr[o.picks], "csr_row_index", None),
    "columns": (lambda o: o.csr[:, o.picks], "csr_row_index", None),
    "cells": (lambda o: o.csr[o.edges[0], o.edges[1]], "csr_sample_values", None),
    "row sums": (lambda o: o.csr.sum(1, keepdim=True), "csr_matvec", None),
    "softmax": (lambda o: torch.sparse.softmax(o.coo, 1), "csr_matvec", None),
    "index_add": (lambda o: o.x.index_add(0, o.edges[0], o.x[o.edges[1]]), "csc_matvecs", None),
    "sorted COO to CSR": (lambda o: o.coo.to_sparse_csr(), None, None),
    "sampled_addmm": (lambda o: torch.sparse.sampled_addmm(o.csr, o.x, o.x.t()), None, None),
    "column sums": (lambda o: torch.sparse.sum(o.coo, 0), "csc_matvec", None),
    "tanh": (lambda o: o.csr.tanh(), None, None),
    "to_dense": (lambda o: o.csr.to_dense(), None, None),
}


class Operands:
    def __init__(self, entries):
        rng, size = np.random.default_rng(0), entries // 5
        self.edges, self.picks = torch.tensor(rng.integers(0, size, (2, entries))), torch.arange(size).flip(0)
        self.unsorted, first, second, third = (
            torch.sparse_coo_tensor(rng.integers(0, size, (2, entries)), torch.ones(entries), (size, size))
            for _ in range(4)
        )
        self.coo, self.csr, self.other = first.coalesce(), second.to_sparse_csr(), third.to_sparse_csr()
        self.x = torch.ones(size, 8)


def routines_entered(call, operands):
    entered = set()

    def trace(_frame, event, function):
        if event == "c_call" and (function.__module__ or "").endswith("_sparsetools"):
            entered.add(function.__name__)

    sys.setprofile(trace)
    try:
        call(operands)
    finally:
        sys.setprofile(None)
    return entered


@pytest.mark.parametrize("name", CALLS)
def test_a_call_enters_scipy_where_the_manual_says_so(name, monkeypatch):
    monkeypatch.setattr(tuning, "threshold", 2**60)
    call, *routines = CALLS[name]
    for entries, routine in zip((6000, 100), routines, strict=True):
        entered = routines_entered(call, Operands(entries))
        assert routine in entered if routine else not entered
