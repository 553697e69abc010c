"""A plain PyG program, which trains each kind of model and serves a checkpoint. It prints the numbers as JSON.

Run on real torch with `--record`, it writes the checkpoint and the numbers that the tests expect.
"""

import json
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE, SAGEConv, global_mean_pool, to_hetero
from torch_geometric.utils import coalesce, to_torch_coo_tensor, to_torch_csr_tensor

CHECKPOINT, EXPECTED = (Path(__file__).with_name(name) for name in ("pyg_checkpoint.pt", "pyg_expected.json"))
MODELS = {
    "GCN": lambda: GCN(8, 16, 2, 3, dropout=0.2),
    "GraphSAGE": lambda: GraphSAGE(-1, 16, 2, 3),
    "GAT": lambda: GAT(8, 16, 2, 3, heads=2),
    "GIN": lambda: GIN(8, 16, 2, 3, norm="layer_norm"),
}
ADJACENCIES = {
    "edges": lambda edges, _size: edges,
    "EdgeIndex": lambda edges, size: EdgeIndex(edges, sparse_size=size).sort_by("col")[0],
    "COO": lambda edges, size: to_torch_coo_tensor(edges.flip(0), size=size[::-1]),
    "CSR": lambda edges, size: to_torch_csr_tensor(edges.flip(0), size=size[::-1]),
}
RELATIONS = ("paper", "cites", "paper"), ("author", "of", "paper"), ("paper", "by", "author")


def random_edges(sources, targets):
    return coalesce(torch.stack([torch.randint(size, (4 * targets,)) for size in (sources, targets)]))


def random_graph(nodes, labels):
    return Data(x=torch.randn(nodes, 8), edge_index=random_edges(nodes, nodes), y=torch.randint(3, (labels,)))


def losses(model, predict, batches):
    optimizer, found = torch.optim.Adam(model.parameters(), lr=0.02), []
    for batch in batches:
        optimizer.zero_grad()
        loss = F.cross_entropy(predict(batch), batch.y)
        loss.backward()
        optimizer.step()
        found.append(loss.item())
    return found


def classify_nodes(make_model, make_adjacency):
    graph, model = random_graph(40, 40), make_model()
    adjacency = make_adjacency(graph.edge_index, (40, 40))
    return losses(model, lambda graph: model(graph.x, adjacency), [graph] * 5)


def classify_graphs(make_model, **loader_options):
    graphs, model = [random_graph(5 + number, 1) for number in range(12)], make_model()
    loader = DataLoader(graphs, batch_size=4, shuffle=True, **loader_options)
    epochs = (batch for _ in range(2) for batch in loader)
    return losses(model, lambda batch: global_mean_pool(model(batch.x, batch.edge_index), batch.batch), epochs)


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = SAGEConv((-1, -1), 8), SAGEConv((-1, -1), 3)

    def forward(self, x, edge_index):
        return self.second(F.elu(self.first(x, edge_index)), edge_index)


def typed_graph(make_adjacency):
    graph, counts = HeteroData(), {"paper": 20, "author": 12}
    graph["paper"].x, graph["author"].x = torch.randn(20, 8), torch.randn(12, 5)
    for source, relation, target in RELATIONS:
        size = counts[source], counts[target]
        graph[source, relation, target].edge_index = make_adjacency(random_edges(*size), size)
    graph.y = torch.randint(3, (20,))
    return graph


def classify_papers(make_adjacency, checkpoint=None):
    graph = typed_graph(make_adjacency)
    model = to_hetero(Encoder(), graph.metadata(), aggr="mean")
    found = losses(model, lambda graph: model(graph.x_dict, graph.edge_index_dict)["paper"], [graph] * 5)
    if checkpoint:
        torch.save({"state": model.state_dict(), "graph": graph, "torch": torch.__version__}, checkpoint)
    return found


def serve():
    saved = torch.load(CHECKPOINT, weights_only=False)
    graph = saved["graph"]
    model = to_hetero(Encoder(), graph.metadata(), aggr="mean").eval()
    model.load_state_dict(saved["state"])
    with torch.no_grad():
        return model(graph.x_dict, graph.edge_index_dict)["author"][:3].flatten().tolist()


def seeded(function, *args, **kwargs):
    torch.manual_seed(0)
    return function(*args, **kwargs)


def results():
    for form, make_adjacency in ADJACENCIES.items():
        for name, make_model in MODELS.items():
            yield f"{name} on {form}", seeded(classify_nodes, make_model, make_adjacency)
        yield f"to_hetero on {form}", seeded(classify_papers, make_adjacency)
    for name, make_model in MODELS.items():
        yield f"{name} with workers", seeded(classify_graphs, make_model, num_workers=2)
    yield "GIN with persistent workers", seeded(classify_graphs, MODELS["GIN"], num_workers=1, persistent_workers=True)
    yield "served", serve()


if __name__ == "__main__":
    if "--record" in sys.argv:
        seeded(classify_papers, ADJACENCIES["EdgeIndex"], CHECKPOINT)
        rows = (f"  {json.dumps(name)}: {[round(number, 6) for number in numbers]}" for name, numbers in results())
        EXPECTED.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    else:
        print(json.dumps(dict(results())))
