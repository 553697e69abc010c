"""Training steps of unmodified PyTorch Geometric models. Run as a module, it serves `benchmarks.graphs`."""

import json
import sys
from itertools import cycle
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric import nn as gnn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from benchmarks.worker import as_after_a_while

HIDDEN, CLASSES = 64, 16


def random_edges(random, nodes, edges):
    """Undirected, with degrees as uneven as a citation graph's."""
    popularity = random.pareto(2.5, nodes) + 1
    pairs = np.stack(
        [random.integers(nodes, size=edges // 2), random.choice(nodes, edges // 2, p=popularity / popularity.sum())]
    )
    return torch.tensor(np.concatenate([pairs, pairs[::-1]], 1))


def random_graph(random, nodes, edges, features, labels):
    x = torch.tensor(random.standard_normal((nodes, features), np.float32))
    return Data(x, random_edges(random, nodes, edges), y=torch.tensor(random.integers(CLASSES, size=labels)))


def perceptron(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs))


class TwoLayers(nn.Module):
    def __init__(self, layer, features, outputs=CLASSES):
        super().__init__()
        self.first, self.second = layer(features, HIDDEN), layer(HIDDEN, outputs)

    def forward(self, graph):
        return self.second(self.first(graph.x, graph.edge_index).relu(), graph.edge_index)


class Appnp(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.predict, self.propagate = perceptron(features, CLASSES), gnn.APPNP(K=10, alpha=0.1)

    def forward(self, graph):
        return self.propagate(self.predict(graph.x), graph.edge_index)


def attention(inputs, outputs):
    return gnn.GATConv(inputs, outputs // 4, heads=4) if outputs == HIDDEN else gnn.GATConv(inputs, outputs)


MODELS = {
    "GCN": lambda features: TwoLayers(gnn.GCNConv, features),
    "GraphSAGE": lambda features: TwoLayers(gnn.SAGEConv, features),
    "GAT": lambda features: TwoLayers(attention, features),
    "GIN": lambda features: TwoLayers(lambda *sizes: gnn.GINConv(perceptron(*sizes)), features),
    "APPNP": Appnp,
    "link prediction": lambda features: TwoLayers(gnn.GCNConv, features, HIDDEN),
}


def link_loss(embeddings, graph):
    """Each step draws its own negative pairs."""
    pairs = torch.cat([graph.edge_index, torch.randint(graph.num_nodes, graph.edge_index.shape)], 1)
    scores = (embeddings[pairs[0]] * embeddings[pairs[1]]).sum(-1)
    labels = torch.cat([scores.new_ones(graph.num_edges), scores.new_zeros(graph.num_edges)])
    return F.binary_cross_entropy_with_logits(scores, labels)


def class_loss(scores, graph):
    return F.cross_entropy(scores if graph.batch is None else gnn.global_mean_pool(scores, graph.batch), graph.y)


def training_step(name, nodes, edges, features, graphs, seed):
    """With several `graphs`, a step includes collating a batch of 32."""
    random = np.random.default_rng(seed)
    if graphs == 1:
        batches = cycle([random_graph(random, nodes, edges, features, nodes)])
    else:
        sizes = random.integers(nodes // 2, nodes * 3 // 2, graphs).tolist()
        loader = DataLoader([random_graph(random, n, n * edges // nodes, features, 1) for n in sizes], 32, True)
        batches = (batch for _ in cycle([None]) for batch in loader)
    torch.manual_seed(seed)
    model = MODELS[name](features)
    optimizer, loss_of = torch.optim.Adam(model.parameters(), 0.01), link_loss if "link" in name else class_loss

    def step():
        optimizer.zero_grad()
        loss = loss_of(model(graph := next(batches)), graph)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def peak_bytes():
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def serve():
    """A request for a row gets its third loss. A number of seconds gets the best step in so long, and the peak."""
    if torch.__name__ == "atenshim":
        as_after_a_while()
    for request in map(json.loads, sys.stdin):
        if isinstance(request, list):
            step = training_step(*request)
            answer = [step() for _ in range(3)][-1]
        else:
            times = []
            while sum(times) < request or len(times) < 2:
                start = perf_counter()
                step()
                times.append(perf_counter() - start)
            answer = min(times), peak_bytes()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
