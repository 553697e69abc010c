"""Reading a tensor at the entries of a sparse mask."""

from __future__ import annotations

from atenshim._core.derivative import Derivative
from atenshim._core.registry import method
from atenshim._core.tensor import Tensor
from atenshim._pattern.conversion import canonical
from atenshim._primitives.entries import Entries, entries, owned, storage_of, values_at
from atenshim._primitives.full_gradients import with_full_gradient


def _check(name: str, input: Tensor, mask: Tensor) -> None:
    if input._shape != mask._shape:
        raise RuntimeError(f"{name}(): input has size {list(input.shape)} but mask has size {list(mask.shape)}")


@method
def sparse_mask(input: Tensor, mask: Tensor) -> Tensor:
    """The cells of `input` that `mask` stores, in the mask's layout. All others are absent.

    The mask's values are not read, and a cell that it repeats counts once. The gradient reaches `input` at those cells.

    >>> x = torch.tensor([[1.0, 2], [3, 4]], requires_grad=True)
    >>> picked = x.sparse_mask(torch.eye(2).to_sparse_csr())
    >>> picked.layout, picked.values().tolist()
    (torch.sparse_csr, [1.0, 4.0])
    >>> picked.values().sum().backward()
    >>> x.grad.to_dense().tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    storage_of(mask)
    _check("sparse_mask", input, mask)
    return with_full_gradient(_FULL, _masked, input, mask.detach())


_FULL = Derivative("SparseMaskBackward0", ["input", "mask"], {"input": lambda g, mask: g.sparse_mask(mask)})


def _masked(input: Tensor, mask: Tensor) -> Tensor:
    pattern = storage_of(mask).pattern
    distinct = canonical(pattern).pattern if pattern.has_duplicates else pattern
    result = Entries(distinct, values_at(input, distinct)).with_coalesced_flag(pattern.coalesced)
    return owned(result.with_int64_indices() if pattern.count else result, input).tensor()


@method
def _sparse_mask_projection(input: Tensor, mask: Tensor, accumulate_matches: bool = False) -> Tensor:
    """The values of `input` on its own entries, zeroed where `mask` stores nothing.

    With `accumulate_matches`, each counts once for every time that the mask stores its cell.
    """
    _check("_sparse_mask_projection", input, mask)
    (pattern, values), own = entries(input), entries(mask)
    matches = values_at(Entries(own.pattern, values.new_ones(own.values.shape)).tensor(), pattern)
    return Entries(pattern, values * matches if accumulate_matches else values.masked_fill(matches == 0, 0)).tensor()
