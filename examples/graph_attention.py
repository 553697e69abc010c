"""Graph attention (Veličković et al., 2018): each node learns how far to trust each of its neighbours."""

import torch
import torch.nn.functional as F
from torch import nn

NODES, CLASSES, FEATURES, DEGREE = 600, 4, 16, 6
TRAIN, TEST = slice(0, 200), slice(200, None)


def generate_graph():
    """Noisy features, and edges of which about two in three stay within a class."""
    labels = torch.arange(NODES) % CLASSES
    features = torch.randn(CLASSES, FEATURES)[labels] + 3 * torch.randn(NODES, FEATURES)
    source = torch.arange(NODES).repeat_interleave(DEGREE)
    anywhere = torch.randint(NODES, source.shape)
    target = torch.where(torch.rand(len(source)) < 0.6, anywhere - anywhere % CLASSES + labels[source], anywhere)
    edges = torch.cat([torch.stack([source, target]), torch.arange(NODES).repeat(2, 1)], dim=1)
    return features, edges.unique(dim=1), labels


class GraphAttention(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.project = nn.Linear(inputs, outputs, bias=False)
        self.score = nn.Linear(outputs, 2, bias=False)

    def forward(self, x, edges):
        x = self.project(x)
        as_listener, as_speaker = self.score(x).unbind(dim=1)
        scores = F.leaky_relu(as_listener[edges[0]] + as_speaker[edges[1]], 0.2)
        attention = torch.sparse.softmax(torch.sparse_coo_tensor(edges, scores, (len(x), len(x))), dim=1)
        return torch.sparse.mm(attention, x)


class Network(nn.Module):
    def __init__(self, heads=2, hidden=8):
        super().__init__()
        self.heads = nn.ModuleList(GraphAttention(FEATURES, hidden) for _ in range(heads))
        self.output = GraphAttention(heads * hidden, CLASSES)

    def forward(self, x, edges):
        x = F.elu(torch.cat([head(x, edges) for head in self.heads], dim=1))
        return F.log_softmax(self.output(F.dropout(x, 0.5, self.training), edges), dim=1)


def main():
    torch.manual_seed(0)
    features, edges, labels = generate_graph()
    model = Network()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for epoch in range(1, 61):
        optimizer.zero_grad()
        loss = F.nll_loss(model(features, edges)[TRAIN], labels[TRAIN])
        loss.backward()
        optimizer.step()
        if epoch % 15 == 0:
            print(f"epoch {epoch:2d}  loss {loss.item():.4f}")

    with torch.no_grad():
        predictions = model.eval()(features, edges).argmax(dim=1)
    print(f"test accuracy {(predictions == labels)[TEST].float().mean():.3f}")


if __name__ == "__main__":
    main()
