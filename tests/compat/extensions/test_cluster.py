"""atenshim.extensions.cluster, against matrices of all distances."""

from math import inf

import pytest

import atenshim as torch
from atenshim.extensions import cluster

pytestmark = pytest.mark.loops

BATCH_X, BATCH_Y = torch.tensor([0] * 90 + [1] * 3 + [3] * 7), torch.tensor([0] * 5 + [1] * 5 + [2] * 2 + [3] * 8)


@pytest.fixture
def clouds():
    torch.manual_seed(0)
    return torch.randn(100, 3, dtype=torch.float64) + 50, torch.randn(20, 3, dtype=torch.float64) + 50


def distances(x, y, batch_x=None, batch_y=None):
    apart = (y[:, None] - x).norm(dim=2)
    return apart if batch_x is None else apart.masked_fill(batch_y[:, None] != batch_x, inf)


def nearest_pairs(apart, count, within=inf):
    ordered, order = apart.sort(1)
    queries, ranks = (ordered[:, :count] < within).nonzero().t()
    return torch.stack([queries, order[queries, ranks]])


@pytest.mark.parametrize("batches", [(), (BATCH_X, BATCH_Y)])
@pytest.mark.parametrize("count", [0, 1, 5, 70, 500])
def test_knn_and_radius(clouds, batches, count):
    apart = distances(*clouds, *batches)
    assert cluster.knn(*clouds, count, *batches).equal(nearest_pairs(apart, count))
    assert cluster.radius(*clouds, 2.5, *batches, max_num_neighbors=count).equal(nearest_pairs(apart, count, 2.5))


def test_graphs_of_one_cloud(clouds):
    x = clouds[0]
    apart = distances(x, x, BATCH_X, BATCH_X)
    assert cluster.knn_graph(x, 4, BATCH_X, loop=True, flow="target_to_source").equal(nearest_pairs(apart, 4))
    apart.fill_diagonal_(inf)
    assert cluster.knn_graph(x, 4, BATCH_X).equal(nearest_pairs(apart, 4).flip(0))
    assert cluster.radius_graph(x, 1.0, BATCH_X, max_num_neighbors=4).equal(nearest_pairs(apart, 4, 1.0).flip(0))


def test_equal_points_get_no_loops_and_no_extra_edges():
    sources, targets = cluster.knn_graph(torch.zeros(6, 2), 2)
    assert (sources != targets).all() and targets.bincount().tolist() == [2] * 6


def test_cosine(clouds):
    x, y = (cloud - 50 for cloud in clouds)
    angles = -torch.nn.functional.cosine_similarity(y[:, None], x, dim=2)
    assert cluster.knn(x, y, 3, cosine=True).equal(nearest_pairs(angles, 3))


def test_nearest(clouds):
    x, y = clouds
    assert cluster.nearest(x, y, BATCH_X, BATCH_Y.float()).equal(distances(y, x, BATCH_Y, BATCH_X).argmin(1))
    with pytest.raises(ValueError, match="point 10 of x"):
        cluster.nearest(y, x, BATCH_Y, BATCH_X)


def test_each_sampled_point_is_the_farthest_from_those_before(clouds):
    x = clouds[0]
    picks, apart = cluster.fps(x, BATCH_X, 0.3), distances(x, x)
    assert BATCH_X[picks].bincount().tolist() == [27, 1, 0, 3]
    for done in range(1, 27):
        assert picks[done] == apart[picks[:done], :90].amin(0).argmax()
    assert cluster.fps(x.float(), ratio=0.07, random_start=False)[::7].tolist() == [0]


def test_voxels():
    points, size = torch.tensor([[0.0, 0], [2.5, 0.5], [0.5, 4.5]]), torch.tensor([1.0, 2])
    assert cluster.grid_cluster(points, size).tolist() == [0, 2, 6]
    assert cluster.grid_cluster(points, size, torch.tensor([-1.0, 0]), torch.tensor([8.0, 8])).tolist() == [1, 3, 21]


def test_graclus_gives_a_maximal_matching_that_prefers_heavy_edges():
    torch.manual_seed(0)
    linked = torch.rand(40, 40) < 0.05
    linked = (linked | linked.t()).fill_diagonal_(False)
    clusters = cluster.graclus_cluster(*linked.nonzero().t(), num_nodes=40)
    sizes, follows = clusters.bincount(minlength=40)[clusters], clusters != torch.arange(40)
    assert sizes.max() == 2 and linked[follows, clusters[follows]].all() and not linked[sizes == 1][:, sizes == 1].any()
    row, col = torch.tensor([[0, 1, 1, 2, 2, 3], [1, 0, 2, 1, 3, 2]])
    assert cluster.graclus_cluster(row, col, torch.tensor([5, 5, 1, 1, 5, 5])).tolist() == [0, 0, 2, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cluster.knn_graph(x, 1, torch.tensor([0, 1, 0])), "1 is followed by 0"),
        (lambda x: cluster.knn_graph(x, 1, torch.tensor([0, 1])), "2 entries, for 3 points"),
        (lambda x: cluster.knn_graph(x.log(), 1), "point 0"),
        (lambda x: cluster.knn(x, x[:, :1], 1), "y has 1"),
        (lambda x: cluster.fps(x, ratio=1.5), "1.5"),
        (lambda x: cluster.fps(x, ptr=[0, 5]), "index 5"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        call(torch.eye(3))
