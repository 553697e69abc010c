"""The example extension's port against its C++ original, compiled against real torch."""

import os
import shutil

import pytest
import torch

import atenshim
from atenshim.testing import assert_parity, make_sparse
from examples.extension import original
from tests.extension_cases import CASES, csr_matmul, matrix


@pytest.fixture(scope="module", autouse=True)
def compiled():
    if not (shutil.which(os.environ.get("CXX", "c++")) and shutil.which("ninja")):
        pytest.skip("needs a C++ compiler and ninja")
    original.load()


@pytest.mark.parametrize("op", CASES)
def test_port_equals_original(op):
    for case in CASES[op]():
        assert_parity(*case, may_raise=True)


def test_a_product_large_enough_for_threads():
    ours, theirs = atenshim.get_num_threads(), torch.get_num_threads()
    atenshim.set_num_threads(3)
    torch.set_num_threads(2)
    try:
        assert_parity(csr_matmul, make_sparse((301, 200), atenshim.sparse_csr, nnz=9000), matrix(200, 32))
    finally:
        atenshim.set_num_threads(ours)
        torch.set_num_threads(theirs)
