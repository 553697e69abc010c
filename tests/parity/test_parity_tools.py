"""What atenshim.testing and `atenshim check` take for granted about real torch."""

import re

import pytest
import torch

import atenshim
from atenshim._cli.check.tensor_names import TENSOR_NAMES
from atenshim.testing import Recording, assert_parity, dense_samples, sparse_samples


def test_torch_finds_every_sample_valid():
    def rebuilt(torch, x):
        if x.is_sparse:
            parts = x._indices(), x._values(), x.shape
            return torch.sparse_coo_tensor(*parts, is_coalesced=x.is_coalesced(), check_invariants=True)
        by_row = x.layout in (torch.sparse_csr, torch.sparse_bsr)
        indices = (x.crow_indices(), x.col_indices()) if by_row else (x.ccol_indices(), x.row_indices())
        return torch.sparse_compressed_tensor(*indices, x.values(), x.shape, layout=x.layout, check_invariants=True)

    for sample in sparse_samples(dtypes=[atenshim.bool, atenshim.complex64]):
        rebuilt(atenshim, sample)  # raises if it is invalid, and then so must torch
        assert_parity(rebuilt, sample)


def test_a_recording_of_real_torch_replays(tmp_path):
    def fn(torch, x):
        return torch.sin(x).transpose(0, -1)

    for record in (True, False):
        recording = Recording(tmp_path / "sin.jsonl", record=record)
        for sample in dense_samples([atenshim.float64, atenshim.bfloat16], requires_grad=True):
            recording.assert_parity(fn, sample)


def test_the_list_of_tensor_names_is_torchs():
    assert {name for name in dir(torch.Tensor) if name[0] != "_"} <= TENSOR_NAMES <= set(dir(torch.Tensor))


@pytest.mark.parametrize("name", ["sort", "topk", "max", "min", "aminmax", "linalg_svd", "triangular_solve"])
def test_several_outs_go_by_atens_names(name):
    packet = getattr(torch.ops.aten, name)
    schemas = (getattr(packet, overload)._schema for overload in packet.overloads())
    outs = max(([argument.name for argument in schema.arguments if argument.is_out] for schema in schemas), key=len)
    with pytest.raises(TypeError, match=re.escape("missing")):  # the operands; an unknown keyword is refused earlier
        getattr(atenshim.ops.aten, name)(**{out: atenshim.empty(0) for out in outs})
