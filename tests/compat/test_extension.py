"""The example extension's port against a recording of its C++ original.

After a change to the C++ or the cases, delete the recording and run this file with ATENSHIM_RECORD=1 and real torch.
"""

from pathlib import Path

import numba
import numpy as np
import pytest

from atenshim import ops as at
from atenshim.testing import Recording
from examples.extension import original
from tests.compat.processes import printed_by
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
        recording.assert_parity(*case, may_raise=True)


def test_a_loop_has_the_ways_of_cpp_unless_told_otherwise():
    def divide(a, b):
        return a / b

    assert at.loop(divide)(1.0, 0.0) == np.inf
    assert at.loop(divide).targetoptions["nogil"]
    with pytest.raises(ZeroDivisionError):
        at.loop(error_model="python")(divide)(1.0, 0.0)


def test_a_loop_runs_as_python_for_a_debugger():
    code = "from atenshim import ops as at; print(at.loop(lambda: [1, 'mixed'])())"
    assert printed_by(code, NUMBA_DISABLE_JIT=1) == "[1, 'mixed']"


def test_a_loop_takes_fewer_vectors_at_a_time_and_other_numba_code_is_as_before():
    def scale(x, factor):
        for k in range(len(x)):
            x[k] *= factor

    def vector_multiplications(compiled):
        compiled(np.ones(3), 2.0)
        (code,) = compiled.inspect_llvm().values()
        return sum("fmul" in line and " x double>" in line for line in code.splitlines())

    before, ours, after = (vector_multiplications(jit(scale)) for jit in (numba.njit, at.loop, numba.njit))
    assert 0 < ours < before == after


def test_the_compiler_option_outlasts_a_callee_and_not_an_error(monkeypatch):
    settings = []
    monkeypatch.setattr("llvmlite.binding.set_option", lambda _, option: settings.append(option[-1]))
    inner = at.loop(lambda x: x + 1)
    assert at.loop(lambda x: inner(x))(1) == 2
    assert (set(settings[:-1]), settings[-1]) == ({"1"}, "0")
    with pytest.raises(numba.TypingError):
        at.loop(lambda x: x.missing)(1)
    assert settings[-2:] == ["1", "0"]
