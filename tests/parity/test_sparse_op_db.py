"""Every op that torch declares sparse, on torch's own sparse samples."""

from unittest import SkipTest

import pytest
import torch
from torch.testing._internal.common_utils import TestCase as TorchTestCase

from tests.parity.op_db import caller, differentiable, entry_id, op_db
from tests.parity.sparse_rules import assert_sparse_parity

LAYOUTS = (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc)
DTYPES = (torch.float32, torch.float64, torch.complex128, torch.bfloat16, torch.int64, torch.bool)
CASES = [
    pytest.param(info, layout, id=f"{entry_id(info)}-{layout}")
    for info in op_db
    for layout in LAYOUTS
    if info.supports_sparse_layout(layout) and not info.name.startswith("masked.")
]
DELIBERATE = {"mul": ["product-pattern"], "to_sparse": ["coalesced-flag"]}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def converted(tensor, layout):
    """A strided sample in `layout`; for COO, also with each entry split in two."""
    if layout is torch.sparse_coo:
        sparse = tensor.to_sparse()
        yield sparse
        if tensor.is_floating_point():
            halves = torch.cat([sparse.values() / 2] * 2)
            yield torch.sparse_coo_tensor(sparse.indices().repeat(1, 2), halves, tensor.shape)
    elif tensor.ndim == 2:
        yield tensor.to_sparse(layout=layout, blocksize=(1, 1) if "sparse_bs" in str(layout) else None)


def sparse_samples(info, layout, dtype):
    try:
        return [(sample.input, sample) for sample in info.sample_inputs_sparse(layout, "cpu", dtype)]
    except (NotImplementedError, SkipTest):  # torch's two ways to say that it has no sparse samples for an op
        strided = (sample for sample in info.sample_inputs("cpu", dtype) if isinstance(sample.input, torch.Tensor))
        return [(input, sample) for sample in strided for input in converted(sample.input.detach(), layout)]


@pytest.mark.parametrize(("info", "layout"), CASES)
def test_op_db(info, layout):
    compared = 0
    for dtype in (dtype for dtype in DTYPES if dtype in info.supported_dtypes("cpu")):
        torch.manual_seed(0)
        for input, sample in sparse_samples(info, layout, dtype):
            compared += 1
            input = input.detach().requires_grad_(differentiable(info, dtype))
            try:
                assert_sparse_parity(
                    caller(info), input, sample.args, sample.kwargs, deliberate=DELIBERATE.get(info.name, ())
                )
            except AssertionError as failure:
                failure.add_note(f"{input!r:.600}\n{sample.args!r:.600} {sample.kwargs}")
                raise
    assert compared


def block_of(x):
    return x.values().shape[x.ndim - x.dense_dim() - 1 :][:2] if "sparse_bs" in str(x.layout) else None


SIMPLE_CALLS = {
    "describe": lambda _, x: (
        x.shape,
        x.sparse_dim(),
        x.dense_dim(),
        x._nnz(),
        x.is_sparse,
        x.is_sparse_csr,
        repr(x.detach()),
    ),
    "to_dense": lambda _, x: x.to_dense(),
    "to_sparse": lambda _, x: x.to_sparse(),
    "to_sparse_csr": lambda _, x: x.to_sparse_csr(),
    "to_sparse_csc": lambda _, x: x.to_sparse_csc(),
    "to_sparse_bsr": lambda _, x: x.to_sparse_bsr((1, 1)),
    "to_sparse_bsc": lambda _, x: x.to_sparse_bsc((1, 1)),
    "from_dense": lambda _, x: x.to_dense().to_sparse(layout=x.layout, blocksize=block_of(x), dense_dim=x.dense_dim()),
    "clone": lambda _, x: x.clone(),
    "cast": lambda torch, x: x.to(torch.complex128),
    "transpose": lambda _, x: (x.transpose(0, 1), x.transpose(-1, -2)),
    "select": lambda _, x: [x.select(dim, 0) for dim in range(x.ndim)],
    "add": lambda _, x: x + x.detach() * 2,
    "add to strided": lambda _, x: x.detach().to_dense() + x,
    "mul": lambda _, x: x * x.detach(),
    "sparse_mask": lambda _, x: (x.to_dense() + 1).sparse_mask(x.detach()),
    "zero_": lambda _, x: x.detach().clone().zero_(),
}


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("name", SIMPLE_CALLS)
def test_simple_inputs(name, layout):
    for dtype, index_dtype in ((torch.float64, torch.int64), (torch.int16, torch.int32)):
        index_dtype = torch.int64 if layout is torch.sparse_coo else index_dtype
        for x in TorchTestCase().generate_simple_inputs(layout, device="cpu", dtype=dtype, index_dtype=index_dtype):
            if name.startswith(("add", "mul")) and layout is not torch.sparse_coo and x.ndim > 2:
                continue  # torch crashes on batched and hybrid compressed operands
            try:
                assert_sparse_parity(
                    SIMPLE_CALLS[name],
                    x.requires_grad_(dtype.is_floating_point),
                    deliberate=DELIBERATE.get(name, ()),
                    strided_fn=(lambda _, x: x * 1) if name.startswith("to_sparse") else None,
                )
            except AssertionError as failure:
                failure.add_note(f"{x!r:.900}")
                raise
