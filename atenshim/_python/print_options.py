"""The settings of `repr`."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from atenshim._core.registry import export


@dataclass
class PrintOptions:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


options = PrintOptions()
_PROFILES = {"default": PrintOptions(), "short": PrintOptions(2, edgeitems=2), "full": PrintOptions(threshold=inf)}


@export
def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Change the given settings, starting from a `profile` if there is one. `sci_mode` is set by every call."""
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"profile must be one of {', '.join(_PROFILES)}, not {profile!r}")
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    if profile is not None:
        vars(options).update(vars(_PROFILES[profile]))
    vars(options).update({name: value for name, value in given.items() if value is not None}, sci_mode=sci_mode)
