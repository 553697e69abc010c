"""GraphSAGE in PyTorch Geometric, on a graph with planted communities. It needs `pip install torch_geometric`."""

import torch
import torch.nn.functional as F
from torch_geometric.data import Data
from torch_geometric.nn import SAGEConv
from torch_geometric.transforms import RandomNodeSplit, ToUndirected


def generate_graph(nodes=3000, communities=6, features=32):
    """Most edges stay within a community. A node's own features say little about which that is."""
    labels = torch.arange(nodes) % communities
    source = torch.arange(nodes).repeat(5)
    community = torch.where(torch.rand(len(source)) < 0.8, labels[source], torch.randint(communities, source.shape))
    target = torch.randint(nodes // communities, source.shape) * communities + community
    x = torch.randn(nodes, features) + 0.25 * torch.randn(communities, features)[labels]
    return Data(x=x, edge_index=torch.stack([source, target]), y=labels)


class GraphSAGE(torch.nn.Module):
    def __init__(self, hidden, classes):
        super().__init__()
        self.first, self.second = SAGEConv(-1, hidden), SAGEConv(hidden, classes)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


def main():
    torch.manual_seed(0)
    graph = RandomNodeSplit(num_val=0, num_test=0.5)(ToUndirected()(generate_graph()))
    model = GraphSAGE(32, int(graph.y.max()) + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(1, 31):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(graph.x, graph.edge_index)[graph.train_mask], graph.y[graph.train_mask])
        loss.backward()
        optimizer.step()
        if epoch % 10 == 0:
            print(f"epoch {epoch:2d}  loss {loss.item():.4f}")

    with torch.no_grad():
        predictions = model(graph.x, graph.edge_index).argmax(dim=1)
    print(f"test accuracy {(predictions == graph.y)[graph.test_mask].float().mean():.3f}")


if __name__ == "__main__":
    main()
