"""Gather, scale and scatter run as sparse products, and no program can tell."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import atenshim as torch
from atenshim._kernels import shared_index, tuning
from atenshim._kernels.messages import Messages
from atenshim._primitives.messages import messages_of

pytestmark = pytest.mark.loops
NODES, EDGES, HEADS, CHANNELS = 12, 60, 2, 4


@pytest.fixture(autouse=True)
def defer_small_gathers(monkeypatch):
    monkeypatch.setattr(tuning, "DEFER_FROM", 0)
    monkeypatch.setattr(tuning, "SHARE_INDEX_FROM", 1)


class Graph:
    def __init__(self, requires_grad=True, seed=0):
        rng = np.random.default_rng(seed)
        # The last node gets no message. Rounded features tie for their maxima.
        self.source, self.target = (torch.tensor(rng.integers(NODES - last, size=EDGES)) for last in (0, 1))
        self.x, self.y = (torch.tensor(rng.normal(size=(NODES, HEADS, CHANNELS)).round()) for _ in range(2))
        self.by_edge, self.by_head = (torch.tensor(rng.normal(size=(EDGES, heads, 1))) for heads in (1, HEADS))
        self.leaves = [self.x, self.y, self.by_edge, self.by_head]
        for leaf in self.leaves:
            leaf.requires_grad_(requires_grad)

    def spread(self, index):
        return index.view(-1, 1, 1).expand(EDGES, HEADS, CHANNELS)

    def zeros(self):
        return self.x.new_zeros(self.x.shape)

    def add(self, messages):
        return self.zeros().index_add_(0, self.target, messages)


GATHERS = {
    "index": lambda g: g.x[g.source],
    "index_select": lambda g: g.x.index_select(0, g.source.int()),
    "gather": lambda g: g.x.gather(0, g.spread(g.source)),
}
SCALES = {
    "none": lambda _, m: m,
    "edge": lambda g, m: g.by_edge.detach() * m,
    "head": lambda g, m: m * g.by_head.detach(),
    "twice": lambda g, m: 0.5 * m / g.by_edge.detach(),
    "learnt": lambda g, m: g.by_head * m,
}
SCATTERS = {
    "scatter_add_": lambda g, m: g.zeros().scatter_add_(0, g.spread(g.target), m),
    "index_add": lambda g, m: g.y.index_add(0, g.target, m, alpha=2),
    "index_put": lambda g, m: g.y.index_put((g.target,), m, accumulate=True),
    "mean": lambda g, m: g.zeros().scatter_reduce_(0, g.spread(g.target), m, "mean", include_self=False),
    "amax": lambda g, m: g.zeros().scatter_reduce_(0, g.spread(g.target), m, "amax", include_self=False),
    "amin": lambda g, m: g.y.index_reduce(0, g.target, m, "amin"),
    "segment_sum": lambda g, m: torch.segment_reduce(m, "sum", lengths=g.target.bincount()),
    "segment_max": lambda g, m: torch.segment_reduce(m, "max", lengths=g.target.bincount(), initial=0),
    "dots": lambda g, m: (m * g.y[g.target]).sum(-1),
    "whole_dots": lambda g, m: (g.y[g.target] * m).mean((1, 2), keepdim=True),
}


def with_gradients(program, graph):
    result = program(graph)
    if result.requires_grad:
        (result * torch.arange(1.0, result.numel() + 1).view_as(result)).sum().backward()
    return [result.detach(), *(leaf.grad for leaf in graph.leaves)]


def assert_as_if_built(program, monkeypatch, **options):
    """Returns how many times all the messages were built."""
    builds, build = [], Messages.built
    monkeypatch.setattr(Messages, "built", lambda self, *part: builds.append(not part) or build(self, *part))
    deferred = with_gradients(program, Graph(**options))
    monkeypatch.setattr(tuning, "DEFER_FROM", 2**62)
    torch.testing.assert_close(deferred, with_gradients(program, Graph(**options)), equal_nan=True)
    return sum(builds)


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("scatter", SCATTERS)
@pytest.mark.parametrize(
    ("gather", "scale"), [*((name, "none") for name in GATHERS), *(("index", s) for s in SCALES)][1:]
)
def test_every_spelling_builds_nothing(gather, scale, scatter, requires_grad, monkeypatch):
    def program(graph):
        return SCATTERS[scatter](graph, SCALES[scale](graph, GATHERS[gather](graph)))

    builds = assert_as_if_built(program, monkeypatch, requires_grad=requires_grad)
    by_head_under_one_sum = scatter == "whole_dots" and scale in ("head", "learnt")
    learnt_beyond_sums = scale == "learnt" and requires_grad and scatter in ("amax", "amin", "segment_max", "dots")
    assert not builds or by_head_under_one_sum or learnt_beyond_sums


def write_in_between(write):
    def program(graph):
        weights = graph.by_edge.clone()
        gathered = graph.x[graph.source]
        alias, scaled = gathered.detach(), weights * gathered
        write(graph=graph, weights=weights, gathered=gathered, alias=alias, scaled=scaled)
        return torch.cat([graph.add(scaled), graph.add(gathered), graph.add(alias), alias])

    return program


WRITES = {
    "source": lambda graph, **_: graph.x.zero_(),
    "source_through_numpy": lambda graph, **_: graph.x.numpy().fill(3),
    "index": lambda graph, **_: graph.source.fill_(1),
    "target_through_numpy": lambda graph, scaled, **_: (graph.add(scaled), graph.target.numpy().__setitem__(1, 11)),
    "weights": lambda weights, **_: weights.neg_(),
    "gathered": lambda gathered, **_: gathered.mul_(2),
    "alias": lambda alias, **_: alias[3:].add_(1),
    "data": lambda gathered, **_: gathered.data.clamp_(min=0),
    "scaled": lambda scaled, **_: scaled.__setitem__(0, 9),
    "out": lambda gathered, scaled, **_: torch.add(gathered, 1, out=scaled),
    "moved": lambda gathered, **_: gathered.share_memory_().add_(1),
    "reshaped": lambda gathered, **_: gathered.view(-1)[::2].zero_(),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_write_in_between(write, monkeypatch):
    assert_as_if_built(write_in_between(WRITES[write]), monkeypatch, requires_grad=False)


def test_a_recorded_write_to_the_messages(monkeypatch):
    assert_as_if_built(lambda g: g.add(g.x[g.source].mul_(g.by_head).relu_()), monkeypatch)


def test_a_write_to_what_backward_needs_is_caught():
    graph = Graph()
    gathered = graph.x[graph.source]
    result = graph.add(graph.by_edge * gathered)
    gathered.detach().zero_()
    with pytest.raises(RuntimeError, match="version"):
        result.sum().backward()


@pytest.mark.parametrize("scatter", ["scatter_add_", "amax", "dots"])
def test_hooks_and_retained_gradients_see_the_messages(scatter, monkeypatch):
    def program(graph):
        gathered = graph.x[graph.source]
        scaled = gathered * graph.by_head
        gathered.retain_grad(), scaled.register_hook(lambda grad: grad.clamp(max=5))
        graph.leaves.append(gathered)
        return SCATTERS[scatter](graph, scaled)

    assert_as_if_built(program, monkeypatch)


@pytest.mark.parametrize("scatter", ["scatter_add_", "mean", "amax", "dots"])
def test_second_derivatives(scatter, monkeypatch):
    def program(graph):
        loss = SCATTERS[scatter](graph, graph.by_head * graph.x[graph.source]).pow(3).sum()
        return torch.cat(
            [grad.view(-1) for grad in torch.autograd.grad(loss, [graph.x, graph.by_head], create_graph=True)]
        )

    assert_as_if_built(program, monkeypatch)


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf, 0.0])
@pytest.mark.parametrize("where", ["x", "by_head"])
@pytest.mark.parametrize("scatter", ["scatter_add_", "amax", "amin", "dots"])
def test_values_that_are_not_finite(scatter, where, special, monkeypatch):
    def program(graph):
        getattr(graph, where).data[3, 0] = special
        graph.by_head.data[graph.source == 3, :, :1] *= torch.tensor([[0.0], [1.0]]).double()
        return SCATTERS[scatter](graph, graph.x[graph.source] * graph.by_head)

    assert_as_if_built(program, monkeypatch)


def saved_and_loaded(tensor):
    torch.save(tensor, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    "read",
    [
        *(lambda t: pickle.loads(pickle.dumps(t)), copy.deepcopy, copy.copy, saved_and_loaded, torch.nn.Parameter),
        *(lambda t: t.double(), lambda t: t * t.new_ones(CHANNELS), lambda t: t * torch.ones(3, 1, 1, 1)),
        *(lambda t: t * 1j, lambda t: t.float() * t, lambda t: 2 / t, lambda t: t.sum(0), lambda t: (t * t).sum(1)),
    ],
)
def test_anything_else_gets_an_ordinary_tensor(read, monkeypatch):
    assert_as_if_built(lambda graph: read(graph.x[graph.source]).detach(), monkeypatch, requires_grad=False)


def test_its_description_is_that_of_the_built_tensor():
    graph = Graph()
    gathered = graph.x[graph.source]

    def described():
        return gathered.shape, gathered.stride(), gathered.is_contiguous(), gathered.storage_offset(), gathered.nbytes

    before = described()
    assert messages_of(gathered) is not None and gathered.grad_fn.name() == "IndexBackward0"
    assert repr(gathered).startswith("tensor([[[") and messages_of(gathered) is None
    assert described() == before


def test_a_bad_index_is_refused_at_once():
    graph = Graph()
    graph.source[7] = NODES
    with pytest.raises(IndexError, match=str(NODES)):
        graph.x[graph.source]


def test_racing_threads_get_one_array():
    graph = Graph(requires_grad=False)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(50):
            gathered = graph.x[graph.source]
            assert len(set(pool.map(lambda tensor: tensor.detach().data_ptr(), [gathered] * 8))) == 1


def test_an_equal_index_is_copied_once_and_dies_with_its_source():
    first, second = np.arange(100) % 7, np.arange(100) % 7
    shared = shared_index.shared_index(first, 7)
    assert shared_index.shared_index(second, 7) is shared and shared in shared_index._kept
    second[1] = 0
    assert shared_index.shared_index(second, 7) is not shared
    del first
    assert shared not in shared_index._kept
