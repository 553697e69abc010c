"""Pairing up the nodes of a graph, for coarsening."""

from __future__ import annotations

import numpy as np

from atenshim._core.tensor import Tensor
from atenshim._kernels.arrays import Array
from atenshim.c10 import TORCH_CHECK
from atenshim.extensions._graph import seeded_generator
from atenshim.extensions._indices import boundaries, indices, long_tensor
from atenshim.extensions._loops import Loop


@Loop
def _match(order: Array, pointers: Array, targets: Array, weights: Array, cluster: Array) -> None:
    for node in order:
        if cluster[node] >= 0:
            continue
        partner, heaviest = node, -np.inf
        for edge in range(pointers[node], pointers[node + 1]):
            if targets[edge] != node and cluster[targets[edge]] < 0 and weights[edge] > heaviest:
                partner, heaviest = targets[edge], weights[edge]
        cluster[node] = cluster[partner] = min(node, partner)


def graclus_cluster(rowptr: Tensor, col: Tensor, weight: Tensor | None = None) -> Tensor:
    """In random order, pair each free node with its heaviest free neighbour. A cluster has its lower node's number."""
    pointers, random = boundaries("rowptr", rowptr, col.numel()), seeded_generator()
    targets, cluster = indices("col", col, len(pointers) - 1), np.full(len(pointers) - 1, -1)
    weights = random.random(len(targets)) if weight is None else weight.detach().double()._array
    TORCH_CHECK(weights.shape == targets.shape, f"weight has size {list(weights.shape)}, for {len(targets)} edges")
    _match.sized(len(targets))(random.permutation(len(cluster)), pointers, targets, weights, cluster)
    return long_tensor(cluster)
