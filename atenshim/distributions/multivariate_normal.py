"""The normal law of vectors."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._core.types import Shape
from atenshim.distributions import constraints
from atenshim.distributions.distribution import Distribution
from atenshim.distributions.utils import (
    lazy_property,
)


def whitened(factor: Tensor, vectors: Tensor) -> Tensor:
    """Solve `factor @ result = vectors` for each vector. Those that share a lower triangular factor go together."""
    batch = atenshim.broadcast_shapes(factor.shape[:-1], vectors.shape)
    shared = len(batch) - (factor.ndim - 1)
    columns = vectors.expand(batch).reshape(batch[:shared].numel(), *batch[shared:]).movedim(0, -1)
    solved: Tensor = atenshim.linalg.solve_triangular(factor, columns, upper=False)
    return solved.movedim(-1, 0).reshape(batch)


def log_volume(factor: Tensor) -> Tensor:
    """The log-determinant of a triangular factor."""
    return factor.diagonal(0, -2, -1).log().sum(-1)


class MultivariateNormal(Distribution):
    """A normal vector with mean `loc`. Give one of its covariance, that matrix's inverse, and its Cholesky factor."""

    arg_constraints: Mapping[str, Any] = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support, has_rsample = constraints.real_vector, True

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        options = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        given = [(name, matrix.to_dense()) for name, matrix in options.items() if matrix is not None]
        if len(given) != 1 or given[0][1].ndim < 2 or not loc.ndim:
            raise ValueError(f"expected a loc of at least 1 dim, and exactly one of {list(options)} with at least 2")
        ((name, matrix),) = given
        batch = atenshim.broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc, vars(self)[name] = loc.expand(*batch, -1), matrix.expand(*batch, -1, -1)
        super().__init__(batch, loc.shape[-1:], validate_args)
        if name == "precision_matrix":  # the factor of its reversal, reversed, is the inverse of the one wanted
            inverse = atenshim.linalg.cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT
            identity = atenshim.eye(matrix.size(-1), dtype=matrix.dtype)
            matrix = atenshim.linalg.solve_triangular(inverse, identity, upper=False)
        elif name == "covariance_matrix":
            matrix = atenshim.linalg.cholesky(matrix)
        self._unbroadcasted_scale_tril: Tensor = matrix

    def _for_each_law(self, matrix: Tensor) -> Tensor:
        return matrix.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The lower Cholesky factor of the covariance matrix."""
        return self._for_each_law(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each two coordinates."""
        return self._for_each_law(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance matrix."""
        return self._for_each_law(self._unbroadcasted_scale_tril.cholesky_inverse())

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self._extended_shape())

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return self.loc + (noise.unsqueeze(-2) @ self._unbroadcasted_scale_tril.mT).squeeze(-2)

    def log_prob(self, value: Tensor) -> Tensor:
        distances = whitened(self._unbroadcasted_scale_tril, self._checked(value) - self.loc).square().sum(-1)
        return (self._event_shape[0] - distances) / 2 - self.entropy()

    def entropy(self) -> Tensor:
        standard = self._event_shape[0] * math.log(2 * math.pi * math.e) / 2
        return (standard + log_volume(self._unbroadcasted_scale_tril)).expand(self._batch_shape)
