"""Files that released versions wrote. They must open whole for ever, so never write them again.

To add a version: run `python -m tests.released FOLDER` with that release installed, and no other atenshim on the path.
"""

import collections


def model_of(torch):
    model = torch.nn.Sequential(
        torch.nn.Embedding(5, 3, sparse=True), torch.nn.BatchNorm1d(3), torch.nn.GELU(), torch.nn.Linear(3, 2)
    )
    model.activations = [torch.softmax, torch.nn.functional.gelu, torch.nn.functional.relu, torch.linalg.norm]
    return model


def train(torch, model, optimizer, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.tensor([0, 3, 3])).square().sum().backward()
        optimizer.step()


def data(torch):
    """What a default `load` takes."""
    torch.manual_seed(0)
    dense = torch.tensor([[0.0, 2, 0, 0], [3, 0, 0, 4], [0, 0, 0, 0], [0, 5, 6, 0]])
    table = torch.MapTensor(2, permit_filter_value=2, evict_filter_value=9)
    table.get([7, 7, 8, -(2**63), -(2**63)])
    snapshot = table.export_data()
    table.erase([7])
    return {
        "strided": [dense, dense.t(), dense[1:, ::2], dense[0].expand(2, 4), dense.bfloat16(), dense > 2],
        "coo": [dense.to_sparse(), dense.to_sparse(1), torch.sparse_coo_tensor([[1, 0, 1]], [1, 2, 3j], (2**40,))],
        "compressed": [dense.to_sparse_csr(), dense.to_sparse_csc(), torch.stack([dense, -dense]).to_sparse_csr()],
        "blocked": [dense.to_sparse_bsr(2), dense.to_sparse_bsc((2, 1))],
        "parameters": [torch.nn.Parameter(dense), torch.nn.Parameter(dense.to_sparse_csr(), requires_grad=False)],
        "plain": [dense.shape, dense.dtype, dense.device, dense.to("meta"), collections.OrderedDict(a=1)],
        "tables": [table, table.state_dict(), snapshot, table.export_data(incremental=True)],
    }


def objects(torch):
    """What takes `weights_only=False`."""
    torch.manual_seed(0)
    model, embedding = model_of(torch), torch.nn.MapEmbedding(2)
    optimizer, by_key = torch.optim.Adagrad(model.parameters()), torch.optim.SparseAdam(embedding.parameters())
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2)
    train(torch, model, optimizer, 2), train(torch, embedding, by_key, 2), scheduler.step()
    for trained in (optimizer, by_key):
        trained.zero_grad()
    return {
        "model": model,
        "optimizer": optimizer,
        "scheduler": scheduler,
        "embedding": embedding,
        "by_key": by_key,
        "generator": torch.Generator().manual_seed(3),
        "others": [torch.sparse_csr, torch.finfo(torch.float32), torch.utils.data.TensorDataset(torch.arange(3))],
    }


def propagate(torch, adjacency, features):
    return torch.sparse.mm(adjacency, features).relu()


def parity_inputs(torch):
    return torch.eye(3).to_sparse(), torch.arange(-2.0, 4).view(3, 2).requires_grad_()
