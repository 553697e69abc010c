"""torch_cluster's interface: neighbour search, thinning and clustering of points and graphs."""

from atenshim._core.registry import publish as _publish
from atenshim.extensions._points import grid_cluster
from atenshim.extensions.cluster._clouds import fps, knn, knn_graph, nearest, radius, radius_graph
from atenshim.extensions.cluster._graphs import graclus_cluster, neighbor_sampler, random_walk

__version__ = "1.6.3"

__all__ = [
    "fps", "graclus_cluster", "grid_cluster", "knn", "knn_graph", "nearest", "neighbor_sampler", "radius",
    "radius_graph", "random_walk",
]  # fmt: skip

_publish(globals())
