"""A survey, for people and for programs."""

from __future__ import annotations

import json
from typing import Any

from atenshim._cli.check.findings import Status, Survey

_LISTED: tuple[Status, ...] = ("respelled", "import-only", "unresolved", "missing")


def _summary(found: Survey) -> dict[str, Any]:
    """Counts of distinct names."""
    statuses: tuple[Status, ...] = ("provided", *_LISTED)
    counts: dict[str, int] = {
        status: len({verdict.name for _, verdict in found.of_status(status)}) for status in statuses
    }
    covered = counts["provided"] + counts["respelled"]
    settled = covered + counts["missing"]
    return {"files": found.files, **counts, "coverage": covered / settled if settled else None}


def as_json(found: Survey) -> str:
    report: dict[str, Any] = {"summary": _summary(found)}
    for status in _LISTED:
        report[status] = [
            place._asdict() | {"name": verdict.name, "note": verdict.note} for place, verdict in found.of_status(status)
        ]
    report["provided"] = sorted({verdict.name for _, verdict in found.of_status("provided")})
    report["errors"] = [place._asdict() | {"message": message} for place, message in found.errors]
    return json.dumps(report, indent=2)


def _printable(line: str) -> str:
    """A file's name or text may hold control characters, or bytes that are not text."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)


def as_text(found: Survey) -> str:
    lines = [
        f"{place}: {status} {verdict.name}" + (f" ({verdict.note})" if verdict.note else "")
        for status in _LISTED  # what matters most comes last, beside the summary
        for place, verdict in found.of_status(status)
    ]
    lines += [f"{place}: cannot read: {message}" for place, message in found.errors]
    summary = _summary(found)
    covered = summary["provided"] + summary["respelled"]
    total = covered + summary["missing"]
    # Rounded down, so that 100% means that nothing is missing.
    coverage = f"{covered} of {total} names covered ({100 * covered // total}%)" if total else "no torch names"
    counts = [f"{summary[status]} {status}" for status in reversed(_LISTED) if summary[status]]
    counts += [f"{len(found.errors)} unread"] * bool(found.errors)
    lines.append(", ".join((f"{found.files} file{'s' * (found.files != 1)}: {coverage}", *counts)))
    return "\n".join(map(_printable, lines))
