"""Moving memory from under every tensor that aliases it.

Tensors hold their arrays directly, and memory keeps no list of its tensors. That makes views cheap, and leaves this
rare step to search for them.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from typing import Any

from atenshim._core.deferred import Deferred
from atenshim._core.tensor import Tensor


def _references_to_counter(tensor: Tensor) -> int:
    return sys.getrefcount(tensor._shared_version())


_ALONE = _references_to_counter(object.__new__(Tensor))


def _with_subclasses(kind: type[Tensor]) -> Iterator[type[Tensor]]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _with_subclasses(subclass)


def _possible_aliases(tensor: Tensor) -> list[Tensor]:
    """Aliases share a version counter, so the search is needed only if others hold it or it has a twin."""
    known = [tensor]
    if (base := tensor._base) is not None and base._counter is tensor._counter:
        known.append(base)
    if _references_to_counter(tensor) - _ALONE < len(known) and not tensor._shared_version().has_twin:
        return known
    # An instance refers to its class.
    return [found for found in gc.get_referrers(*_with_subclasses(Tensor)) if issubclass(type(found), Tensor)]


def relocate(tensor: Tensor, replacement: Callable[[Any], Any]) -> None:
    """Give `tensor` and its aliases `replacement(data)` for each array or placeholder that they hold.

    `replacement` returns what lies in other memory as it is. Histories and versions stay.
    """
    replaced: dict[int, tuple[Any, Any]] = {}  # the old data stays alive, so that no id is used twice

    def moved(data: Any) -> Any:
        if id(data) not in replaced:
            replaced[id(data)] = data, replacement(data)
        return replaced[id(data)][1]

    for alias in _possible_aliases(tensor):
        if isinstance(deferred := alias._placeholder, Deferred) and deferred.recipe is None:
            deferred.bring_back(alias)
        if (data := vars(alias).get("_array", alias._placeholder)) is not None and moved(data) is not data:
            alias._hold(moved(data))
        if (view := alias._view) is not None and view.base_array is not None:
            view.base_array = moved(view.base_array)
        if alias._sparse is not None:
            alias._sparse.relocate(moved)
