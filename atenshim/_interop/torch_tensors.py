"""To and from real torch, without copies."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from atenshim._core.registry import attach, export
from atenshim._core.tensor import Tensor
from atenshim._extras import required
from atenshim._interop.scipy_arrays import require_detached
from atenshim._ops.creation.construction import from_numpy
from atenshim._primitives.entries import entries
from atenshim.c10 import ScalarType


def _real_torch(name: str) -> ModuleType:
    torch = required("torch", name, install="torch")
    if torch.Tensor is Tensor:
        raise RuntimeError(f"{name} needs real torch, but `import torch` is redirected to atenshim in this process")
    return torch


def _rebuilt(library: Any, tensor: Any, share: Callable[[Any], Any]) -> Any:
    """One library's tensor as the other's. `share` does that for a strided one."""
    layout = getattr(library, str(tensor.layout).removeprefix("torch."))
    if layout is library.strided:
        return share(tensor)
    if layout is library.sparse_coo:
        parts = map(share, (tensor._indices(), tensor._values()))
        return library.sparse_coo_tensor(
            *parts, tensor.shape, is_coalesced=tensor.is_coalesced(), check_invariants=False
        )
    if layout in (library.sparse_csr, library.sparse_bsr):
        parts = map(share, (tensor.crow_indices(), tensor.col_indices(), tensor.values()))
    else:
        parts = map(share, (tensor.ccol_indices(), tensor.row_indices(), tensor.values()))
    return library.sparse_compressed_tensor(*parts, tensor.shape, layout=layout, check_invariants=False)


@export
def from_torch(tensor: Any) -> Tensor:
    """A tensor on the memory of a real torch tensor, in any layout."""
    import atenshim

    torch = _real_torch("from_torch")
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"from_torch(): expected a tensor of real torch, but got {type(tensor)}")
    require_detached("from_torch", tensor)

    def share(part: Any) -> Tensor:
        if part.dtype is torch.bfloat16:  # which NumPy, the go-between, does not know
            return share(part.view(torch.int16)).view(ScalarType.BFloat16)
        return from_numpy(part.resolve_conj().resolve_neg().numpy())

    result: Tensor = _rebuilt(atenshim, tensor.detach(), share)
    return result


@export
@attach
def to_torch(self: Tensor) -> Any:
    """A real torch tensor on this one's memory. Unsorted compressed indices, which torch misreads, mean a copy."""
    torch = _real_torch("to_torch")
    if not isinstance(self, Tensor):
        raise TypeError(f"to_torch(): expected an atenshim tensor, but got {type(self)}")
    require_detached("to_torch", self)

    def share(part: Tensor) -> Any:
        if part.dtype is ScalarType.BFloat16:
            return share(part.view(ScalarType.Short)).view(torch.bfloat16)
        array = part.numpy()
        return torch.from_numpy(array if array.flags.writeable else array.copy())

    source = self.detach()
    if source._sparse is not None:
        stored = entries(source)  # checks the indices, which torch would not
        if source.layout.is_compressed and not stored.pattern.is_canonical:
            source = stored.canonical().tensor()
    return _rebuilt(torch, source, share)
