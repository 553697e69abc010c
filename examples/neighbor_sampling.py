"""GraphSAGE with PyG's NeighborLoader, on a generated graph of ten million edges.

`atenshim run examples/neighbor_sampling.py` needs torch_geometric, and neither torch nor a compiled sampler.
A node's own features say little about its class. Its neighbours, most of which share the class, say the rest.
"""

import argparse

import torch
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import GraphSAGE

CLASSES, FEATURES, DEGREE = 10, 32, 20


def planted_graph(edges):
    """Node i has class i % CLASSES, and seven edges in ten stay within a class."""
    per_class = edges // DEGREE // CLASSES
    labels = torch.arange(per_class * CLASSES) % CLASSES
    edge_index = torch.randint(len(labels), (2, edges))
    within = int(0.7 * edges)
    edge_index[0, :within] = torch.randint(per_class, (within,)) * CLASSES + edge_index[1, :within] % CLASSES
    features = torch.randn(len(labels), FEATURES) + 0.2 * torch.randn(CLASSES, FEATURES)[labels]
    return Data(x=features, edge_index=edge_index, y=labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()

    torch.manual_seed(0)
    graph = planted_graph(options.edges)
    loader = NeighborLoader(graph, num_neighbors=[15, 10], batch_size=256, shuffle=True)
    model = GraphSAGE(FEATURES, hidden_channels=64, num_layers=2, out_channels=CLASSES)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for step, batch in zip(range(1, options.steps + 1), loader, strict=False):
        scores, labels = model(batch.x, batch.edge_index)[: batch.batch_size], batch.y[: batch.batch_size]
        loss = torch.nn.functional.cross_entropy(scores, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:  # within one epoch, no batch's seeds have been trained on before
            accuracy = (scores.argmax(1) == labels).float().mean()
            print(f"step {step}: loss {loss.item():.3f}, accuracy {accuracy.item():.3f}")


if __name__ == "__main__":
    main()
