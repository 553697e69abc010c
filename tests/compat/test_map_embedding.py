"""MapEmbedding trains as a sparse Embedding does."""

import copy
import runpy
from pathlib import Path

import pytest

import atenshim as torch
from atenshim import nn, optim
from atenshim.testing import assert_close
from tests.checkpoints import saved

pytest.importorskip("numba")

IDS = torch.tensor([-(2**63), -1, 0, 7, 2**63 - 1])
OPTIMIZERS = {
    "SGD": lambda parameters: optim.SGD(parameters, 0.1),
    "Adagrad": lambda parameters: optim.Adagrad(parameters, 0.1, lr_decay=0.1, initial_accumulator_value=0.5),
    "SparseAdam": lambda parameters: optim.SparseAdam(parameters, 0.1),
}


def step(model, optimizer, keys):
    optimizer.zero_grad(set_to_none=len(keys) % 2 == 0)
    (model(keys).sin().sum() + model(keys[:1]).sum()).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 2.0)
    optimizer.step()


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_steps_equal_those_of_a_sparse_embedding(name):
    hashed = nn.MapEmbedding(3)
    plain = nn.Embedding.from_pretrained(hashed.table.get(IDS, False), freeze=False, sparse=True)
    optimizers = [OPTIMIZERS[name](model.parameters()) for model in (hashed, plain)]
    for batch in map(torch.tensor, ([3, 0, 3], [1], [[4, 0], [0, 1]], [3, 2, 2])):
        step(hashed, optimizers[0], IDS[batch])
        step(plain, optimizers[1], batch)
        assert_close(hashed.table.get(IDS, False), plain.weight.detach())


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_training_resumes_from_a_checkpoint(name):
    model, other = (nn.Sequential(nn.MapEmbedding(2, permit_filter_value=2)) for _ in range(2))
    optimizer, resumed = OPTIMIZERS[name](model.parameters()), OPTIMIZERS[name](other.parameters())
    step(model, optimizer, IDS[[0, 1, 1, 2]])
    states = torch.load(saved([model.state_dict(), optimizer.state_dict()]))
    other.load_state_dict(states[0])
    resumed.load_state_dict(states[1])
    step(model, optimizer, IDS)
    step(other, resumed, IDS)
    assert_close(other.state_dict(), model.state_dict(), rtol=0, atol=0)


def gradient(model):
    keys, values = model.table.grad
    return dict(zip(keys.tolist(), values[:, 0].tolist(), strict=True))


def test_gradients_sum_and_follow_their_keys():
    model = nn.MapEmbedding(1)
    assert model.table.grad is None
    loss = model(torch.tensor([7, 8, 7, 9]))[:, 0] @ torch.tensor([1.0, 10, 100, 1000])
    loss.backward(retain_graph=True)
    assert gradient(model) == {7: 101, 8: 10, 9: 1000}
    model.table.erase([7])
    model.table.get([5])
    assert gradient(model) == {8: 10, 9: 1000}
    loss.backward()
    assert gradient(model) == {8: 20, 9: 2000}
    model.zero_grad()
    assert model.table.grad is None


def test_optimizer_state_goes_with_its_key():
    model = nn.MapEmbedding(2, evict_filter_value=1)
    optimizer = optim.Adagrad(model.parameters())
    for keys in ([1, 2, 3], [2, 3], [2, 3]):
        step(model, optimizer, torch.tensor(keys))
    model.table.erase([2])
    assert model.table.export_data().keys.tolist() == [3]
    assert optimizer.state[model.weight]["sum"].get_keys().tolist() == [3]


def test_unadmitted_keys_read_as_zeros_and_do_not_train():
    model = nn.MapEmbedding(1, default_value=5, permit_filter_value=2)
    rows = model(torch.tensor([1, 2, 1]))
    rows.sum().backward()
    assert rows.tolist() == [[5], [0], [5]] and gradient(model) == {1: 2}


def test_eval_mode_adds_no_key():
    model = nn.MapEmbedding(2).eval()
    rows = model(IDS)
    assert not len(model.table) and torch.equal(rows, model.train()(IDS))


def test_it_behaves_as_a_module():
    model = nn.MapEmbedding(2)
    model(IDS).sum().backward()
    twin = copy.deepcopy(model.to("cpu").double())
    twin.table.erase(IDS[:1])
    assert [parameter.numel() for each in (model, twin) for parameter in each.parameters()] == [10, 8]
    assert model(IDS).dtype is model.table.grad[1].dtype is torch.float64
    assert len(torch.load(saved(model), weights_only=False).table) == 5
    with pytest.raises(RuntimeError, match="mismatch for table"):
        nn.MapEmbedding(3).load_state_dict(model.state_dict())
    with pytest.raises(RuntimeError, match="SparseAdam"):
        optim.Adam(model.parameters()).step()


def test_the_example_learns(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "hashed_ids.py", run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert float(lines[-2].split()[-1]) > 0.9 and lines[-1] == "replica agrees: True"
