"""Finding the first difference between two outcomes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import atenshim
from atenshim._kernels.arrays import Array
from atenshim.testing._neutral import NeutralTensor, describe, to_neutral
from atenshim.testing._outcome import Failure, Outcome

# Relative and absolute tolerances. They allow for another order of summation, and little else.
TOLERANCES = {
    "float64": (1e-7, 1e-9),
    "complex128": (1e-7, 1e-9),
    "float32": (1e-4, 1e-5),
    "complex64": (1e-4, 1e-5),
    "float16": (4e-3, 2e-3),
    "bfloat16": (3e-2, 2e-2),
}


@dataclass(frozen=True)
class Comparison:
    """With `structure` off, sparse tensors are compared by their dense values alone."""

    rtol: float | None = None
    atol: float | None = None
    structure: bool = True

    def outcomes(self, ours: Outcome, theirs: Outcome) -> Iterator[str]:
        if isinstance(theirs.result, Failure):
            if not isinstance(ours.result, Failure):
                yield f"torch raised {theirs.result.message}\nbut atenshim returned a result"
            elif theirs.result.kinds[0].replace("NotImplemented", "Runtime") not in ours.result.kinds:
                yield f"torch raised {theirs.result.message}\nbut atenshim raised {ours.result.message}"
            return
        if isinstance(ours.result, Failure):
            yield f"torch returned a result, but atenshim raised {ours.result.message}"
            return
        yield from self.values("result", ours.result, theirs.result)
        yield from self.values("inputs after the call", ours.inputs, theirs.inputs)
        if isinstance(theirs.gradients, Failure):  # torch lacks this derivative
            return
        if isinstance(ours.gradients, Failure):
            yield f"torch has the gradient, but atenshim's backward raised {ours.gradients.message}"
        else:
            yield from self.values("gradients", ours.gradients, theirs.gradients)

    def values(self, path: str, ours: Any, theirs: Any) -> Iterator[str]:
        if isinstance(ours, NeutralTensor) and isinstance(theirs, NeutralTensor):
            yield from self._tensors(path, ours, theirs)
        elif isinstance(ours, list | tuple) and isinstance(theirs, list | tuple) and len(ours) == len(theirs):
            for position, pair in enumerate(zip(ours, theirs, strict=True)):
                yield from self.values(f"{path}[{position}]", *pair)
        elif isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
            yield f"{path}: atenshim has {describe(ours)}, torch has {describe(theirs)}"
        elif isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() != theirs.keys():
            yield f"{path}: atenshim has the keys {list(ours)}, torch has {list(theirs)}"
        elif isinstance(ours, dict) and isinstance(theirs, dict):
            for key in theirs:
                yield from self.values(f"{path}[{key!r}]", ours[key], theirs[key])
        elif type(ours) is not type(theirs):
            yield f"{path}: atenshim has {_typed(ours)}, torch has {_typed(theirs)}"
        elif isinstance(theirs, np.ndarray):
            yield from self._arrays(path, ours, theirs, theirs.dtype.name)
        elif isinstance(theirs, float | complex):  # a Python float has usually come out of a float32
            yield from self._arrays(path, np.asarray(ours), np.asarray(theirs), "float32")
        elif ours is not theirs and ours != theirs:
            yield f"{path}: atenshim has {ours!r}, torch has {theirs!r}"

    def _tensors(self, path: str, ours: NeutralTensor, theirs: NeutralTensor) -> Iterator[str]:
        for field in ("dtype", "shape", "requires_grad", *(("layout",) if self.structure else ())):
            if getattr(ours, field) != getattr(theirs, field):
                yield f"{path}.{field}: atenshim has {getattr(ours, field)}, torch has {getattr(theirs, field)}"
                return
        if not self.structure:
            ours, theirs = densified(ours), densified(theirs)
        elif theirs.indices:
            if ours.coalesced != theirs.coalesced and not path.startswith("gradients"):
                yield f"{path}.is_coalesced(): atenshim has {ours.coalesced}, torch has {theirs.coalesced}"
            if ours.indices[0].dtype != theirs.indices[0].dtype:
                yield f"{path} index dtype: atenshim has {ours.indices[0].dtype}, torch has {theirs.indices[0].dtype}"
            ours, theirs = _sorted(ours), _sorted(theirs)
            if not all(map(np.array_equal, ours.indices, theirs.indices)):
                yield f"{path}: {_pattern_difference(ours, theirs)}"
                return
        yield from self._arrays(path, ours.values, theirs.values, theirs.dtype, theirs)

    def _arrays(
        self, path: str, ours: Array, theirs: Array, dtype: str, owner: NeutralTensor | None = None
    ) -> Iterator[str]:
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            path += " values" if owner is not None and owner.indices else ""
            yield f"{path}: atenshim has {ours.dtype} {ours.shape}, torch has {theirs.dtype} {theirs.shape}"
            return
        same = ours == theirs
        if dtype in TOLERANCES and not same.all():
            rtol, atol = TOLERANCES[dtype]
            with np.errstate(all="ignore"):
                ours, theirs = (array.astype(np.promote_types(array.dtype, np.float64)) for array in (ours, theirs))
                # Rounding errors of a sum scale with its terms, for which the largest result stands in.
                scale = max(1.0, float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0)))
                atol = atol * min(scale, 1e3) if self.atol is None else self.atol
                same = np.isclose(ours, theirs, rtol if self.rtol is None else self.rtol, atol, equal_nan=True)
        if not same.all():
            at = tuple(np.argwhere(~np.asarray(same))[0].tolist())
            position = at if owner is None else _position(owner, at)
            yield (
                f"{path}{list(position) or ''}: atenshim has {ours[at]}, torch has {theirs[at]} "
                f"({same.size - np.count_nonzero(same)} of {same.size} elements differ)"
            )


def _typed(value: object) -> str:
    kind = "tensor" if isinstance(value, NeutralTensor) else type(value).__name__
    return "None" if value is None else f"the {kind} {describe(value)}"


def _pattern_difference(ours: NeutralTensor, theirs: NeutralTensor) -> str:
    mine, other = set(ours.coordinates()), set(theirs.coordinates())
    if mine == other or ours.values.ndim != theirs.values.ndim:
        return f"atenshim has {ours.summary()}, torch has {theirs.summary()}, with other indices"
    first, unit = min(mine ^ other), "block" if "_bs" in theirs.layout else "entry"
    having, lacking = ("atenshim", "torch") if first in mine else ("torch", "atenshim")
    return (
        f"{having} stores the {unit} at {list(first)} and {lacking} does not "
        f"(atenshim stores {len(mine)}, torch {len(other)})"
    )


def _position(tensor: NeutralTensor, at: tuple[int, ...]) -> tuple[int, ...]:
    """Where in the tensor an element of its values lies."""
    if not tensor.indices:
        return at
    rank = 1 if tensor.layout == "sparse_coo" else tensor.indices[0].ndim
    entry, inside = tensor.coordinates()[int(np.ravel_multi_index(at[:rank], tensor.values.shape[:rank]))], at[rank:]
    if "_bs" not in tensor.layout:
        return entry + inside
    rows, columns = tensor.values.shape[rank : rank + 2]
    return (*entry[:-2], entry[-2] * rows + inside[0], entry[-1] * columns + inside[1], *inside[2:])


def densified(tensor: NeutralTensor) -> NeutralTensor:
    if not tensor.indices:
        return tensor
    dense: NeutralTensor = to_neutral(tensor.build(atenshim).detach().to_dense().requires_grad_(tensor.requires_grad))
    return dense


def _sorted(tensor: NeutralTensor) -> NeutralTensor:
    """With sorted, distinct entries, since the order of any others is unspecified."""
    from atenshim._primitives.entries import entries

    if tensor.coalesced:
        return tensor
    result: NeutralTensor = to_neutral(entries(tensor.build(atenshim).detach()).canonical().tensor())
    return result
