"""The B-spline kernels of SplineConv."""

from __future__ import annotations

import atenshim
from atenshim import Tensor
from atenshim.c10 import TORCH_CHECK
from atenshim.extensions._indices import indices


def _blending(offset: Tensor, degree: int) -> Tensor:
    """The `degree + 1` uniform B-splines that are not zero at `offset` past a knot, by de Boor's recurrence."""
    splines = [atenshim.ones_like(offset)]
    for order in range(1, degree + 1):
        padded: list[Tensor | int] = [0, *splines, 0]
        splines = [
            ((offset + (order - k)) * padded[k] + (k + 1 - offset) * padded[k + 1]) / order for k in range(order + 1)
        ]
    return atenshim.stack(splines, 1)


def spline_basis(pseudo: Tensor, kernel_size: Tensor, is_open_spline: Tensor, degree: int = 1) -> tuple[Tensor, Tensor]:
    """For each row of coordinates in [0, 1], the weights of the control points around it, and their numbers."""
    TORCH_CHECK(degree >= 1, "degree must be at least 1, but is ", degree)
    TORCH_CHECK(
        pseudo.dim() == 2 and pseudo.size(1) == kernel_size.numel() == is_open_spline.numel(),
        f"pseudo has size {list(pseudo.shape)}, for {kernel_size.numel()} kernel sizes "
        f"and {is_open_spline.numel()} flags",
    )
    basis, points, stride = pseudo.new_ones(len(pseudo), 1), kernel_size.new_zeros(len(pseudo), 1), 1
    for axis, size, is_open in zip(pseudo.unbind(1), kernel_size.tolist(), is_open_spline.tolist(), strict=True):
        position = axis * (size - degree * is_open)
        knot = position.detach().floor()
        around = (knot.long()[:, None] + atenshim.arange(degree + 1)) % size
        basis = (_blending(position - knot, degree)[:, :, None] * basis[:, None]).flatten(1)
        points, stride = (around[:, :, None] * stride + points[:, None]).flatten(1), stride * size
    return basis, points


def spline_weighting(x: Tensor, weight: Tensor, basis: Tensor, weight_index: Tensor) -> Tensor:
    """Row e is the sum over s of `basis[e, s] * x[e] @ weight[weight_index[e, s]]`, which is one sparse product."""
    points, features, _ = weight.shape
    indices("weight_index", weight_index.reshape(-1), points)
    columns = weight_index[:, :, None] * features + atenshim.arange(features)
    pointers = atenshim.arange(len(x) + 1) * (basis.size(1) * features)
    values = basis[:, :, None] * x[:, None]
    rows = atenshim.sparse_csr_tensor(pointers, columns.reshape(-1), values.reshape(-1), (len(x), points * features))
    return atenshim.sparse.mm(rows, weight.flatten(0, 1))
