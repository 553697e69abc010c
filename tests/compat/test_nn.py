"""What nn does with sparse tensors where torch cannot, and what needs no torch to check."""

import copy
import pickle

import pytest

import atenshim as torch
from atenshim import nn
from atenshim.nn import functional as F
from atenshim.testing import assert_close

DENSE = torch.tensor([[0.0, 3.0, 4.0], [0.0, 0.0, 0.0], [1.0, 0.0, 0.0]])
layouts = pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)


@layouts
def test_linear_takes_a_sparse_input(layout):
    layer = nn.Linear(3, 2)
    outputs = layer(DENSE.to_sparse(layout=layout)), layer(DENSE)
    assert_close(*outputs)
    assert_close(*(torch.autograd.grad(output.sum(), layer.weight) for output in outputs))


@layouts
@pytest.mark.parametrize("p", [1, 2])
def test_normalize_keeps_the_layout(layout, p):
    result = F.normalize(DENSE.to_sparse(layout=layout), p)
    assert result.layout is layout
    assert_close(result.to_dense(), F.normalize(DENSE, p))


@layouts
@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.layer_norm(x, [3]),
        lambda x: F.rms_norm(x, [3]),
        lambda x: F.batch_norm(x, None, None, training=True),
        lambda x: F.cosine_similarity(x, DENSE.T),
        lambda x: F.pairwise_distance(x, DENSE.T),
        lambda x: F.cross_entropy(x, torch.tensor([0, 2, 1])),
        lambda x: F.mse_loss(x, DENSE.T),
        lambda x: F.binary_cross_entropy_with_logits(DENSE, x),
        lambda x: F.embedding(torch.tensor([[2, 0]]), x),
    ],
)
def test_a_sparse_operand_gives_the_dense_result(layout, call):
    assert_close(call(DENSE.to_sparse(layout=layout)).to_dense(), call(DENSE))


@layouts
@pytest.mark.parametrize("inplace", [False, True])
def test_dropout_drops_stored_values(layout, inplace):
    matrix = torch.eye(50).to_sparse(layout=layout)
    torch.manual_seed(0)
    dropped = F.dropout(matrix, 0.25, inplace=inplace)
    torch.manual_seed(0)
    assert (dropped.layout, dropped is matrix) == (layout, inplace)
    assert_close(dropped.to_dense(), F.dropout(torch.ones(50), 0.25).diag())


def test_dropout_takes_or_leaves_a_repeated_cell_whole():
    values = torch.ones(100, requires_grad=True)
    dropped = F.dropout(torch.sparse_coo_tensor(torch.arange(50).repeat(1, 2), values)).to_dense()
    assert set(dropped.tolist()) == {0, 4}
    dropped.sum().backward()
    assert_close(values.grad, dropped.detach().repeat(2) / 2)


@layouts
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_of_a_model_with_sparse_state(layout, duplicate):
    model = nn.Sequential(nn.LeakyReLU(0.3), nn.CrossEntropyLoss(torch.ones(2)))
    model.edges = nn.Parameter(DENSE.to_sparse(layout=layout))
    twin = duplicate(model)
    assert (type(twin.edges), twin.edges.requires_grad, repr(twin)) == (nn.Parameter, True, repr(model))
    assert_close(twin.state_dict(), model.state_dict())


def test_embedding_gradient_survives_a_write_to_the_indices():
    table, index = nn.Embedding(4, 1, sparse=True), torch.tensor([1, 1, 2], dtype=torch.int32)
    output = table(index)
    index.fill_(99)
    output.sum().backward()
    assert table.weight.grad.to_dense().flatten().tolist() == [0, 2, 1, 0]


def test_bags_end_at_the_last_offset():
    table = nn.EmbeddingBag.from_pretrained(DENSE, freeze=False, mode="sum", include_last_offset=True)
    output = table(torch.tensor([0, 2, 1]), torch.tensor([0, 2]))
    output.sum().backward()
    assert (output.tolist(), table.weight.grad[:, 0].tolist()) == ([[1, 3, 4]], [1, 0, 1])


def test_a_model_may_use_any_private_name():
    class Clusters(nn.Module):
        _assign = _register = _find = None

    model = Clusters()
    model.centres = nn.Parameter(DENSE)
    assert model.get_parameter("centres") is model.centres


def test_a_subclass_may_extend_a_loss():
    class Doubled(nn.CrossEntropyLoss):
        def __init__(self):
            super().__init__(reduction="sum")

        def forward(self, input, target):
            return 2 * super().forward(input, target)

    target = torch.tensor([0, 2, 1])
    assert_close(Doubled()(DENSE, target), 2 * F.cross_entropy(DENSE, target, reduction="sum"))


@pytest.mark.parametrize(
    "make",
    [
        lambda nn: nn.LazyConv1d(2, 2),
        lambda nn: nn.LazyBatchNorm1d(),
        lambda nn: nn.Sequential(nn.MaxPool1d(1), nn.TransformerEncoderLayer(4, 2, 4, activation="gelu")),
        lambda nn: nn.utils.prune.l1_unstructured(nn.Linear(4, 2), "weight", 0.5),
        lambda nn: nn.utils.spectral_norm(nn.Linear(4, 2)),
        lambda nn: nn.utils.parametrizations.weight_norm(nn.Linear(4, 2)),
    ],
)
def test_a_layer_works_alike_after_saving(make, tmp_path):
    layer, input = make(torch.nn), torch.randn(2, 3, 4)
    torch.save(layer, tmp_path / "layer.pt")
    outputs = []
    for version in (torch.load(tmp_path / "layer.pt", weights_only=False), pickle.loads(pickle.dumps(layer)), layer):
        torch.manual_seed(0)
        outputs.append(version(input).tolist())
    assert outputs[0] == outputs[1] == outputs[2]
