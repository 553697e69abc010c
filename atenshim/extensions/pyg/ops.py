"""`pyg_lib.ops`: grouped products, point clouds, splines and scatters."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

import atenshim
from atenshim import Tensor
from atenshim._core.tensor import wrap
from atenshim.c10 import TORCH_CHECK
from atenshim.extensions import scatter as _scatter
from atenshim.extensions._indices import boundaries, groups
from atenshim.extensions._matching import graclus_cluster as graclus_cluster
from atenshim.extensions._points import fps as fps
from atenshim.extensions._points import grid_cluster as grid_cluster
from atenshim.extensions._points import knn as knn
from atenshim.extensions._points import nearest as nearest
from atenshim.extensions._points import radius as radius
from atenshim.extensions.pyg._splines import spline_basis as spline_basis
from atenshim.extensions.pyg._splines import spline_weighting as spline_weighting
from atenshim.extensions.scatter import *  # noqa: F403


def grouped_matmul(
    inputs: Sequence[Tensor], others: Sequence[Tensor], biases: Sequence[Tensor] | None = None
) -> list[Tensor]:
    """`inputs[i] @ others[i] + biases[i]` for each i."""
    TORCH_CHECK(len(inputs) == len(others), f"there are {len(inputs)} inputs for {len(others)} matrices")
    if biases is None:
        return [left @ right for left, right in zip(inputs, others, strict=True)]
    TORCH_CHECK(len(biases) == len(others), f"there are {len(biases)} biases for {len(others)} matrices")
    return [left @ right + bias for left, right, bias in zip(inputs, others, biases, strict=True)]


def segment_matmul(inputs: Tensor, ptr: Tensor, other: Tensor, bias: Tensor | None = None) -> Tensor:
    """Multiply the rows from `ptr[i]` to `ptr[i + 1]` by `other[i]`, and add `bias[i]`."""
    segments = inputs.split(np.diff(boundaries("ptr", ptr, len(inputs))).tolist())
    return atenshim.cat(grouped_matmul(segments, other.unbind(), None if bias is None else bias.unbind()))


def softmax_csr(src: Tensor, ptr: Tensor, dim: int = 0) -> Tensor:
    """The softmax within each run that `ptr` marks along `dim`."""
    return _scatter.scatter_softmax(src, wrap(groups("ptr", ptr, src.size(dim))), dim, len(ptr) - 1)


def scatter_log_softmax(  # type: ignore[no-redef]
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None, eps: float = 1e-12
) -> Tensor:
    """torch_scatter's, with the last two arguments in pyg_lib's order."""
    return _scatter.scatter_log_softmax(src, index, dim, eps, dim_size)


def index_sort(inputs: Tensor, max_value: int | None = None) -> tuple[Tensor, Tensor]:  # noqa: ARG001 - only a hint
    """A vector of indices in order, and where each was. Equal ones keep their order."""
    TORCH_CHECK(inputs.dim() == 1, "index_sort() takes a vector, but got size ", list(inputs.shape))
    values, positions = inputs.sort(stable=True)
    return values, positions


def _sampled(combine: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    def sampled(
        left: Tensor, right: Tensor, left_index: Tensor | None = None, right_index: Tensor | None = None
    ) -> Tensor:
        """Combine the rows `left[left_index]` with the rows `right[right_index]`. No index means all rows."""
        left = left if left_index is None else left.index_select(0, left_index)
        return combine(left, right if right_index is None else right.index_select(0, right_index))

    return sampled


sampled_add, sampled_sub = _sampled(atenshim.add), _sampled(atenshim.sub)
sampled_mul, sampled_div = _sampled(atenshim.mul), _sampled(atenshim.div)
