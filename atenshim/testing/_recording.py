"""torch's outcomes, kept in a file so that a comparison needs no torch.

The file is JSON Lines, a case to a line, and is only ever appended to. Of two lines for one case the later counts.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import atenshim
from atenshim.testing._difference import Comparison
from atenshim.testing._encoding import decode, encode
from atenshim.testing._fingerprint import fingerprint, name_of
from atenshim.testing._neutral import describe, to_neutral
from atenshim.testing._outcome import Outcome, observe
from atenshim.testing._parity import ErrorTypes, Expectation, real_torch, require_same

FORMAT = "atenshim-recording/1"
RECORD = "ATENSHIM_RECORD"


class _Case(NamedTuple):
    name: str
    inputs: str
    code: str


def _encoded(outcome: Outcome) -> list[Any]:
    return [encode(outcome.result), encode(outcome.inputs, name_of), encode(outcome.gradients)]


class Recording:
    """Replays by default. It records from real torch with `record=True`, or with ATENSHIM_RECORD=1 in the environment.

    A change to a file in `depends_on`, such as the C++ that torch's side runs, makes every case stale.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        record: bool | None = None,
        depends_on: Iterable[str | os.PathLike[str]] = (),
    ) -> None:
        if isinstance(depends_on, str | os.PathLike):
            raise TypeError(f"depends_on must be a list of paths, not the one path {depends_on}")
        self.path = Path(path).absolute()
        self.record = os.environ.get(RECORD) == "1" if record is None else record
        # Latin-1 reads any bytes, and text mode evens out the line ends of different checkouts.
        self._dependencies = fingerprint(sorted(Path(file).read_text("latin-1") for file in depends_on), None)

    @cached_property
    def _cases(self) -> dict[_Case, Any]:
        cases = {}
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                entry = json.loads(line)
                if entry["format"] != FORMAT:
                    raise ValueError(f"its format is {entry['format']}, and this atenshim reads {FORMAT}")
                cases[_Case(*(entry[field] for field in _Case._fields))] = entry["outcome"]
            except (ValueError, KeyError, TypeError) as error:
                raise self._damaged(f"line {number}", error) from None
        return cases

    def _damaged(self, where: str, error: Exception) -> AssertionError:
        return AssertionError(f"cannot read {where} of the recording {self.path}: {error}. Delete it and record again.")

    def _keep(self, case: _Case, outcome: list[Any], torch_version: str) -> None:
        if self._cases.get(case) != outcome:
            line = json.dumps({"format": FORMAT, "torch": torch_version, **case._asdict(), "outcome": outcome})
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:  # one write, so that test workers may share the file
                file.write(f"{line}\n".encode())
            self._cases[case] = outcome

    def _absence(self, case: _Case) -> str:
        namesakes = [known for known in self._cases if known.name == case.name]
        if not self.path.exists():
            return "is missing"
        if not namesakes:
            return f"is missing {case.name}"
        if any(known.inputs == case.inputs for known in namesakes):
            return f"is stale: {case.name}, a value that it uses, or a file in depends_on has changed"
        return f"is stale or incomplete: it has {case.name} for other inputs only"

    def assert_parity(
        self,
        fn: Callable[..., Any],
        *inputs: Any,
        rtol: float | None = None,
        atol: float | None = None,
        structure: bool = True,
        raises: ErrorTypes | None = None,
        may_raise: bool = False,
    ) -> None:
        """As `atenshim.testing.assert_parity`, with torch's side read from the file."""
        expected, neutral = Expectation(raises, may_raise), to_neutral(inputs)
        case = _Case(name_of(fn), fingerprint(neutral, fn), fingerprint([fn, self._dependencies], fn))
        if self.record:
            torch = real_torch()
            self._keep(case, _encoded(observe(torch, fn, neutral)), str(torch.__version__))
        if case not in self._cases:
            raise AssertionError(
                f"the recording {self.path} {self._absence(case)}. Record it where real torch is installed, with "
                f"{RECORD}=1.\ninputs: {describe(neutral)}"
            )
        try:
            theirs = Outcome(*decode(self._cases[case]))
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(case.name, error) from None
        ours = observe(atenshim, fn, neutral)
        ours = Outcome(ours.result, decode(encode(ours.inputs, name_of)), ours.gradients, ours.error)
        require_same(Comparison(rtol, atol, structure), expected, ours, theirs, neutral)
