"""A two-layer graph convolutional network (Kipf and Welling, 2017) that classifies the nodes of a citation graph."""

import argparse
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

TRAIN, TEST = slice(0, 140), slice(-1000, None)


def generate_graph(papers=2000, topics=7, words=700):
    """Papers that mostly cite papers on their own topic, and often use its words."""
    rng = np.random.default_rng(0)
    labels = np.arange(papers) % topics

    def links(per_paper, targets, on_topic):
        source = np.arange(papers).repeat(per_paper)
        topic = np.where(rng.random(len(source)) < on_topic, labels[source], rng.integers(topics, size=len(source)))
        return np.stack([source, rng.integers(targets // topics, size=len(source)) * topics + topic])

    citations = links(2, papers, on_topic=0.75)
    return np.hstack([citations, citations[::-1]]), links(15, words, on_topic=0.25), labels


def read_graph(directory):
    from scipy.io import mmread

    edges, word_uses = (np.stack(mmread(directory / name).coords) for name in ("edges.mtx", "features.mtx"))
    return edges, word_uses, np.loadtxt(directory / "labels.txt", dtype=np.int64)


def normalised_adjacency(edges, nodes):
    """D^-1/2 (A + I) D^-1/2, left uncoalesced."""
    indices = torch.cat([edges, torch.arange(nodes).repeat(2, 1)], dim=1)
    scale = torch.bincount(indices[0]).float().rsqrt()
    return torch.sparse_coo_tensor(indices, scale[indices[0]] * scale[indices[1]], (nodes, nodes))


def normalised_features(word_uses):
    """A row for each paper, which sums to one."""
    return torch.sparse_coo_tensor(word_uses, 1 / torch.bincount(word_uses[0])[word_uses[0]]).coalesce()


class GCN(nn.Module):
    def __init__(self, words, classes, hidden=16, dropout=0.5):
        super().__init__()
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(words, hidden)))
        self.second = nn.Parameter(nn.init.xavier_uniform_(torch.empty(hidden, classes)))
        self.dropout = nn.Dropout(dropout)

    def forward(self, features, adjacency):
        features = torch.sparse_coo_tensor(features.indices(), self.dropout(features.values()), features.shape)
        hidden = F.relu(torch.sparse.mm(adjacency, torch.sparse.mm(features, self.first)))
        return torch.sparse.mm(adjacency, self.dropout(hidden) @ self.second)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a directory with edges.mtx, features.mtx and labels.txt")
    directory = parser.parse_args().data
    graph = generate_graph() if directory is None else read_graph(directory)
    edges, word_uses, labels = (torch.from_numpy(array).long() for array in graph)
    features, adjacency = normalised_features(word_uses), normalised_adjacency(edges, len(labels))

    torch.manual_seed(0)
    model = GCN(features.shape[1], int(labels.max()) + 1)
    optimizer = torch.optim.Adam([{"params": [model.first], "weight_decay": 5e-4}, {"params": [model.second]}], lr=0.01)
    for epoch in range(1, 201):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(features, adjacency)[TRAIN], labels[TRAIN])
        loss.backward()
        optimizer.step()
        if epoch % 40 == 0:
            print(f"epoch {epoch:3d}  loss {loss.item():.4f}")

    with torch.no_grad():
        predictions = model.eval()(features, adjacency).argmax(dim=1)
    print(f"test accuracy {(predictions == labels)[TEST].float().mean():.3f}")


if __name__ == "__main__":
    main()
