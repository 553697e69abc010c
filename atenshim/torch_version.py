"""`torch.torch_version`: the type of `torch.__version__`."""

import operator
import re
from collections.abc import Callable

__all__ = ["TorchVersion"]


def _release(version: object) -> tuple[int, ...] | None:
    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    if (match := re.match(r"\d+(\.\d+)*", text)) is None:
        return None
    return (*map(int, match[0].split(".")), 0, 0)[:3]


def _by_release(compare: Callable[..., bool]) -> Callable[[str, object], bool]:
    def method(self: str, other: object) -> bool:
        theirs = _release(other)
        return compare(str(self), other) if theirs is None else compare(_release(self), theirs)

    return method


class TorchVersion(str):
    """Compares by number, as torch's does: "2.13.0" is above "2.9" and (1, 13)."""

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        _by_release, (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
    )
    __hash__ = str.__hash__


__version__ = TorchVersion("2.13.0")
