"""The example extension's port against a recording of its C++ original.

After a change to the C++ or the cases, delete the recording and run this file with ATENSHIM_RECORD=1 and real torch.
"""

from pathlib import Path

import pytest

from atenshim.testing import Recording
from examples.extension import original
from tests.extension_cases import CASES


@pytest.fixture(scope="module")
def recording():
    recording = Recording(Path(__file__).with_name("extension_recording.jsonl"), depends_on=[original.SOURCE])
    if recording.record:
        original.load()
    return recording


@pytest.mark.parametrize("op", CASES)
def test_port_equals_recorded_original(recording, op):
    for case in CASES[op]():
        recording.assert_parity(*case)
