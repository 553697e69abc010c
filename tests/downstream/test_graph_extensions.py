"""PyG on the extensions that come with atenshim."""

from tests.compat.processes import ROOT, printed, start_python


def run(*arguments):
    return printed(start_python("-m", "atenshim", "run", *arguments))


def test_graphsage_learns_from_sampled_neighbours():
    report = run(ROOT / "examples" / "neighbor_sampling.py", "--edges=400000", "--steps=50")
    assert float(report.split()[-1]) > 0.85


def test_layers_agree_on_every_form_of_a_graph(tmp_path):
    script = """if True:
        import warnings, torch
        warnings.filterwarnings("error", ".*torch-cluster")
        from torch_geometric import EdgeIndex, nn
        from torch_sparse import SparseTensor

        torch.manual_seed(0)
        x = torch.randn(30, 4, requires_grad=True)
        edges = nn.knn_graph(x, 3).repeat_interleave(torch.randint(1, 3, (90,)), 1)  # some are parallel
        ordered = EdgeIndex(edges, sparse_size=(30, 30), sort_order="col")
        ways = "mean", "max", "softmax"
        for layer in (nn.GCNConv(4, 2), nn.GATConv(4, 2), *(nn.SAGEConv(4, 2, by) for by in ways)):
            outputs = [layer(x, graph) for graph in (edges, ordered, SparseTensor.from_edge_index(ordered).t())]
            expected, *others = ((out, *torch.autograd.grad(out.square().sum(), x)) for out in outputs)
            torch.testing.assert_close(others, [expected] * 2)
        print("equal")
    """
    (tmp_path / "layers.py").write_text(script)
    assert run(tmp_path / "layers.py") == "equal"
