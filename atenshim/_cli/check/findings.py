"""What a check finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# "respelled" is provided, under another spelling. "unresolved" cannot be settled without running the code.
# "import-only" can be imported, named or asked, and is not provided.
Status = Literal["provided", "missing", "respelled", "import-only", "unresolved"]


class Place(NamedTuple):
    file: str
    cell: int | None = None  # of a notebook, counting every cell from 1
    line: int | None = None

    def __str__(self) -> str:
        return self.file + (f":cell {self.cell}" if self.cell else "") + (f":{self.line}" if self.line else "")


class Verdict(NamedTuple):
    status: Status
    name: str
    note: str = ""


@dataclass
class Survey:
    files: int = 0
    findings: dict[tuple[Place, Verdict], None] = field(default_factory=dict)  # an ordered set
    errors: list[tuple[Place, str]] = field(default_factory=list)
    own_names: set[str] = field(default_factory=set)  # the macros, packages and attributes that the sources define

    def add(self, place: Place, verdict: Verdict) -> None:
        self.findings[place, verdict] = None

    def of_status(self, status: Status) -> list[tuple[Place, Verdict]]:
        """In the order of the sources, without the names that turned out to be their own."""
        return sorted(
            (place, verdict)
            for place, verdict in self.findings
            if verdict.status == status and verdict.name not in self.own_names
        )
