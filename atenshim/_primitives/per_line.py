"""Scaling each line of a tensor by a number that a reduction gave for it."""

from collections.abc import Callable

from atenshim._core.tensor import Tensor
from atenshim._kernels.tuning import fits_pointers
from atenshim._primitives.entries import Entries, assemble_like, values_at
from atenshim._primitives.products import matrix_entries


def divided_by_norms(input: Tensor, norms: Tensor, floor: Callable[[Tensor], Tensor]) -> Tensor:
    """input / floor(norms), where `floor` keeps each from zero. Empty lines of a sparse input cost nothing."""
    if input._sparse is None or fits_pointers(norms.numel(), input._sparse.values.size):
        return input / floor(norms.to_dense())
    pattern, values = matrix_entries(input).canonical()
    return assemble_like(Entries(pattern, values / floor(values_at(norms, pattern))), input)
