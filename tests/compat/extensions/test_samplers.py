"""Neighbour samplers and random walks: what they give is in the graph, and as likely as it should be."""

import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chisquare

import atenshim as torch
from atenshim.extensions import cluster
from atenshim.extensions.pyg import sampler
from atenshim.extensions.sparse import SparseTensor

pytestmark = pytest.mark.loops

SEEDS = torch.tensor([3, 11, 0])
STAR = torch.tensor([0, 5, 5, 5, 5, 5, 5]), torch.arange(1, 6)  # node 0 leads to the five others


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def matrix(seeded):  # noqa: ARG001
    return SparseTensor.from_dense(torch.rand(30, 30) * (torch.rand(30, 30) < 0.15))


def assert_distributed(outcomes, chances):
    counts = Counter(outcomes)
    assert counts.keys() <= chances.keys()
    expected = np.array(list(chances.values())) * len(outcomes) / sum(chances.values())
    assert chisquare([counts[outcome] for outcome in chances], expected).pvalue > 1e-3


def draws_from_star(count, **options):
    edges = sampler.neighbor_sample(*STAR, torch.zeros(3000, dtype=torch.long), [count], disjoint=True, **options)[3]
    return [tuple(sorted(draw)) for draw in edges.view(3000, count).tolist()]


def test_every_set_of_neighbours_is_as_likely():
    assert_distributed(draws_from_star(3), dict.fromkeys(combinations(range(5), 3), 1))
    with_replacement = {(a, b): 2 - (a == b) for a in range(5) for b in range(a, 5)}
    assert_distributed(draws_from_star(2, replace=True), with_replacement)


def test_weights_set_the_chances():
    w = [1.0, 0, 2, 3, 4]
    options = {"edge_weight": torch.tensor(w)}
    assert_distributed(draws_from_star(1, replace=True, **options), {(a,): w[a] for a in (0, 2, 3, 4)})
    in_turn = {(a, b): w[a] * w[b] * (1 / (10 - w[a]) + 1 / (10 - w[b])) for a, b in combinations((0, 2, 3, 4), 2)}
    assert_distributed(draws_from_star(2, **options), in_turn)


@pytest.mark.parametrize("disjoint", [False, True])
@pytest.mark.parametrize("fanouts", [[2, 3], [-1, -1], [0, 2], []])
def test_a_sample_is_a_breadth_first_part_of_the_graph(matrix, fanouts, disjoint):
    rowptr, col, _ = matrix.csr()
    rows, cols, nodes, edges, new_nodes, new_edges = sampler.neighbor_sample(
        rowptr, col, SEEDS, fanouts, disjoint=disjoint
    )
    assert len(nodes.unique(dim=0)) == len(nodes) == sum(new_nodes) and len(edges) == sum(new_edges)
    if disjoint:
        trees, nodes = nodes.t()
        assert trees[rows].equal(trees[cols]) and trees[:3].tolist() == [0, 1, 2]
    assert nodes[:3].equal(SEEDS) and nodes[rows].equal(matrix.storage.row()[edges]) and nodes[cols].equal(col[edges])
    limits = torch.tensor([30 if fanout < 0 else fanout for fanout in (*fanouts, 0)])
    expected = rowptr.diff()[nodes].minimum(limits.repeat_interleave(torch.tensor(new_nodes)))
    assert rows.bincount(minlength=len(nodes)).equal(expected)


def test_types_keep_their_own_numbering():
    writes, cites = ("author", "writes", "paper"), ("paper", "cites", "paper")
    pointers = {writes: torch.tensor([0, 2, 3, 3]), cites: torch.tensor([0, 0, 2, 2])}
    sources = {writes: torch.tensor([7, 4, 4]), cites: torch.tensor([2, 0])}
    rows, cols, nodes, edges, new_nodes, _ = sampler.hetero_neighbor_sample(
        pointers, sources, {"paper": torch.tensor([1])}, {writes: [-1, -1], cites: [-1, -1]}, csc=True
    )
    assert (nodes["paper"].tolist(), nodes["author"].tolist()) == ([1, 2, 0], [4, 7])
    assert [part[writes].tolist() for part in (rows, cols, edges)] == [[0, 1, 0], [0, 2, 2], [2, 0, 1]]
    assert new_nodes == {"paper": [1, 2, 0], "author": [0, 1, 1]}

    named = [{"__".join(key): value for key, value in each.items()} for each in (pointers, sources)]
    seeds, fanouts = {"paper": torch.tensor([1])}, {name: [-1, -1] for name in named[0]}
    by_hops = torch.ops.torch_sparse.hetero_neighbor_sample(
        ["author", "paper"], [writes, cites], *named, seeds, fanouts, 2, False, True
    )
    assert by_hops[0]["author"].tolist() == [4, 7]
    by_budget = torch.ops.torch_sparse.hgt_sample(*named, seeds, {"author": [5, 5], "paper": [5, 5]}, 2)
    assert by_budget[0]["author"].tolist() == [4, 7] and len(by_budget[3]["author__writes__paper"]) == 3


def test_times_keep_out_what_is_later_than_the_seed():
    seeds, times = torch.tensor([0, 0]), {"seed_time": torch.tensor([2, 4]), "disjoint": True}
    assert sampler.neighbor_sample(*STAR, seeds, [-1], torch.arange(6), **times)[3].tolist() == [0, 1, 0, 1, 2, 3]
    latest = sampler.neighbor_sample(*STAR, seeds, [1], edge_time=torch.arange(5), temporal_strategy="last", **times)
    assert latest[3].tolist() == [2, 4]
    with pytest.raises(RuntimeError, match="sorted by time"):
        sampler.neighbor_sample(*STAR, seeds, [1], -torch.arange(6), **times)


def test_induced_subgraphs(matrix):
    dense, (rowptr, col, value) = matrix.to_dense(), matrix.csr()
    nodes, cols, rows, edges = torch.ops.torch_sparse.neighbor_sample(rowptr, col, SEEDS, [2, 2], False, False)
    expected = dense[nodes][:, nodes]
    assert torch.zeros_like(expected).index_put_((rows, cols), value[edges]).equal(expected)
    assert matrix.saint_subgraph(nodes)[0].to_dense().equal(expected)
    assert sampler.subgraph(rowptr, col, nodes)[2].equal(edges)

    pointers, cols, nodes, edges, cuts, roots = torch.ops.torch_sparse.ego_k_hop_sample_adj(
        rowptr, col, SEEDS, 2, 2, False
    )
    expected = torch.block_diag(*(dense[part][:, part] for part in nodes.split(cuts.diff().tolist())))
    assert SparseTensor(None, pointers, cols, value[edges], expected.shape).to_dense().equal(expected)
    assert nodes[roots].equal(SEEDS)


def test_sampled_rows(matrix):
    rows, nodes = matrix.sample_adj(SEEDS, -1)
    assert rows.is_coalesced() and rows.to_dense().equal(matrix.to_dense()[SEEDS][:, nodes])
    assert matrix.sample_adj(SEEDS, 2)[0].storage.rowcount().equal(matrix.storage.rowcount()[SEEDS].clamp(max=2))
    assert matrix.to_dense()[SEEDS[:, None], matrix.sample(4, SEEDS)].all()
    assert cluster.neighbor_sampler(torch.tensor([0, 1]), STAR[0], 0.5).unique().numel() == 3


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 3), (4, 0.25), (1e3, 1e3), (1e-9, 1)])
def test_a_walks_second_step_has_node2vecs_chances(p, q):
    edges = torch.tensor([[0, 0, 1, 1, 1], [1, 2, 2, 3, 4]])
    walks = cluster.random_walk(*torch.cat([edges, edges.flip(0)], 1), torch.zeros(6000, dtype=torch.long), 2, p, q)
    assert_distributed(walks[:, 1].tolist(), {1: 1, 2: 1})
    assert_distributed(walks[walks[:, 1] == 1, 2].tolist(), {0: 1 / p, 2: 1, 3: 1 / q, 4: 1 / q})


def test_a_walk_stays_where_there_is_no_way_out():
    nodes, edges = cluster.random_walk(*torch.tensor([[0], [1]]), torch.tensor([0]), 3, q=2, return_edge_indices=True)
    assert (nodes.tolist(), edges.tolist()) == ([[0, 1, 1, 1]], [[0, -1, -1]])


def test_samplers_follow_the_seed(matrix):
    def sample(seed):
        torch.manual_seed(seed)
        walks = sampler.random_walk(*matrix.csr()[:2], SEEDS, 8, 2, 0.5)
        return [sampler.neighbor_sample(*matrix.csr()[:2], SEEDS, [2, 2])[3].tolist(), walks.tolist()]

    assert sample(1) == sample(1) and all(map(list.__ne__, sample(1), sample(2)))


def test_the_cost_follows_the_sample_and_not_the_graph():
    rowptr, col = torch.arange(10**6 + 1) * 2, torch.arange(2 * 10**6) % 10**6

    def sample():
        sampler.neighbor_sample(rowptr, col, SEEDS, [1, 2])
        sampler.random_walk(rowptr, col, SEEDS, 3, 2, 2)

    sample()
    tracemalloc.start()
    sample()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**5


@pytest.mark.parametrize(
    ("rowptr", "col", "seed", "message"),
    [
        ([0, 1, 2], [1, 0], 2, "index 2"),
        ([0, 1, 2], [1, 0], -1, "index -1"),
        ([0, 1, 2], [7, 0], 0, "col holds index 7"),
        ([0, 1, 2], [-3, 0], 0, "col holds index -3"),
        ([0, 9, 2], [1, 0], 0, "node 0 the edges from 0 to 9"),
        ([0, 2, 1], [1, 0], 1, "node 1 the edges from 2 to 1"),
    ],
)
def test_a_bad_index_is_named(rowptr, col, seed, message):
    arguments = torch.tensor(rowptr), torch.tensor(col), torch.tensor([seed])
    with pytest.raises(IndexError, match=message):
        torch.ops.pyg.neighbor_sample(*arguments, [1])
    with pytest.raises(IndexError, match=message):
        torch.ops.pyg.random_walk(*arguments, 1, 1.0, 1.0)
