"""Every op that we have, on torch's own dense samples."""

import pytest
import torch

from tests.parity.op_db import ENTRIES, caller, differentiable, entry_id, is_deliberate
from tests.parity.tables import Sweep

DTYPES = (torch.float32, torch.float64, torch.complex128, torch.bfloat16, torch.int64, torch.uint8, torch.bool)


@pytest.mark.parametrize("info", ENTRIES, ids=entry_id)
def test_samples(info):
    failures, compared, sweep = [], 0, Sweep()
    for dtype in (dtype for dtype in DTYPES if dtype in info.supported_dtypes("cpu")):
        torch.manual_seed(0)
        for sample in info.sample_inputs("cpu", dtype, requires_grad=differentiable(info, dtype)):
            if is_deliberate(info, sample, dtype):
                continue
            compared += 1
            try:
                sweep(caller(info), sample.input, sample.args, sample.kwargs)
            except AssertionError as failure:
                failure.add_note(f"{dtype}: {sample.summary()}")
                failures.append(failure)
    if failures:
        failures[0].add_note(f"{len(failures)} of {compared} samples differ")
        raise failures[0]
    assert sweep.has_result
