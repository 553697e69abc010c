import copy
import pickle
from contextlib import contextmanager

import pytest

import atenshim as torch
from atenshim.optim.optimizer import Optimizer, required

DENSE = torch.tensor([[1.0, 2, 0, 0], [3, 4, 0, 0], [0, 0, 5, 6], [0, 0, 7, 8]], dtype=torch.float64)
LAYOUTS = {
    "coo": lambda dense: dense.to_sparse(),
    "hybrid": lambda dense: dense.reshape(8, 2).to_sparse(1),
    "duplicates": lambda dense: torch.sparse_coo_tensor(
        dense.nonzero().t().repeat(1, 2), dense[dense != 0].repeat(2) / 2, dense.shape
    ),
    "csr": lambda dense: dense.to_sparse_csr(),
    "csc": lambda dense: dense.to_sparse_csc(),
    "batched": lambda dense: dense.reshape(2, 2, 4).to_sparse_csr(),
    "bsr": lambda dense: dense.to_sparse_bsr((2, 2)),
    "transposed_bsr": lambda dense: dense.to_sparse_bsr((2, 2)).t(),
}
OPTIMIZERS = {
    "SGD": lambda params: torch.optim.SGD(params, 0.01, momentum=0.9, weight_decay=0.1),
    "Adam": lambda params: torch.optim.Adam(params, 0.1, amsgrad=True),
    "Adagrad": lambda params: torch.optim.Adagrad(params, 0.1, initial_accumulator_value=1),
    "LBFGS": lambda params: torch.optim.LBFGS(params, max_iter=2, line_search_fn="strong_wolfe"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_sparse_parameter_trains_as_its_stored_cells_would(name, layout):
    sparse = torch.nn.Parameter(LAYOUTS[layout](DENSE.clone()))
    stored = sparse.detach().to_dense() != 0
    cells = torch.nn.Parameter(sparse.detach().to_dense()[stored])
    for param in (sparse, cells):

        def closure(param=param):
            dense = param.detach().to_dense()
            grad = dense**3 - 1  # not zero where nothing is stored
            param.grad = grad.to_sparse() if param.layout is torch.sparse_csc else grad
            return (dense**4 / 4 - dense).sum()

        optimizer = OPTIMIZERS[name]([param])
        for _ in range(3):
            optimizer.step(closure)
            optimizer.load_state_dict(pickle.loads(pickle.dumps(optimizer.state_dict())))
    result = sparse.detach().to_dense()
    torch.testing.assert_close(result[stored], cells.detach())
    assert result[~stored].any() == (name == "SGD" and layout == "csc")  # only SGD follows a sparse gradient outside


def test_a_huge_sparse_parameter_costs_its_entries():
    indices, size = torch.tensor([[0, 999_999], [5, 7]]), (10**6, 10**6)
    weight = torch.nn.Parameter(torch.sparse_coo_tensor(indices, torch.ones(1).expand(2), size))
    optimizer = torch.optim.Adam([weight], lr=0.5)
    torch.sparse.mm(weight, torch.ones(10**6, 1)).sum().backward()
    optimizer.step()
    assert weight._values().tolist() == pytest.approx([0.5, 0.5])
    assert optimizer.state[weight]["exp_avg"]._nnz() == 2


@pytest.mark.parametrize("options", [{"momentum": 0.9}, {"momentum": 0.9, "weight_decay": 0.1}, {}])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64])
def test_sgd_gives_the_dense_result_with_bounded_momentum(options, dtype):
    torch.manual_seed(0)
    sparse, dense = torch.ones(50, 2, dtype=dtype), torch.ones(50, 2, dtype=dtype)
    optimizer = torch.optim.SGD([sparse, dense], 0.01, **options)
    for step in range(20):
        grad = torch.sparse_coo_tensor(torch.randint(6, (1, 4)), torch.rand(4, 2, dtype=dtype), (50, 2))
        sparse.grad, dense.grad = grad.to_dense() if step == 18 else grad, grad.to_dense()
        optimizer.step()
        if step == 17 and list(options) == ["momentum"]:
            assert optimizer.state[sparse]["momentum_buffer"]._nnz() == 6
    torch.testing.assert_close(sparse, dense)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_step_in_float32(dtype):
    param = torch.ones(2, dtype=dtype)
    param.grad = torch.tensor([0.0, 1.0], dtype=dtype)
    torch.optim.Adam([param], lr=0.25).step()
    assert param.tolist() == [1, 0.75]


class Table:
    """The least that a keyed parameter needs."""

    def __init__(self):
        self.rows, self.grad = torch.ones(5, 2), None

    @contextmanager
    def touched_rows(self, state, buffers):
        grad = self.grad.coalesce()
        (keys,) = grad.indices()
        wholes = {name: state.setdefault(name, torch.full((5, 2), float(fill))) for name, fill in buffers.items()}
        rows, lent = self.rows[keys], {name: whole[keys] for name, whole in wholes.items()}
        yield rows, grad.values(), lent
        self.rows[keys] = rows
        for name, whole in wholes.items():
            whole[keys] = lent[name]


@pytest.mark.parametrize("name", ["SGD", "Adagrad", "SparseAdam"])
def test_a_keyed_parameter_trains_as_a_dense_table_does(name):
    table, dense = Table(), torch.ones(5, 2)
    optimizer = getattr(torch.optim, name)([table, dense], lr=0.1)
    for keys in ([1, 3, 1], [3, 4, 4]):
        table.grad = dense.grad = torch.sparse_coo_tensor([keys], torch.arange(6.0).reshape(3, 2), (5, 2))
        optimizer.step()
        optimizer.zero_grad()
    torch.testing.assert_close(table.rows, dense)


def test_a_refused_step_moves_nothing():
    first, second = torch.ones(2), torch.ones(2)
    first.grad, second.grad = torch.ones(2), torch.ones(2).to_sparse()
    optimizer = torch.optim.Adam([first, second])
    with pytest.raises(RuntimeError, match="SparseAdam"):
        optimizer.step()
    assert (first.tolist(), optimizer.state) == ([1, 1], {})


def test_state_of_another_shape_is_named():
    param = torch.ones(2)
    param.grad, optimizer = torch.ones(2), torch.optim.Adagrad([param])
    optimizer.load_state_dict(torch.optim.Adagrad([torch.ones(3)]).state_dict())
    with pytest.raises(RuntimeError, match=r"sum of size \[3\]"):
        optimizer.step()


def test_a_step_spoils_a_graph_that_saved_the_parameter():
    param = torch.ones(2, requires_grad=True)
    loss = (param * param).sum()
    loss.backward(retain_graph=True)
    torch.optim.SGD([param]).step()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


class Sign(Optimizer):
    def __init__(self, params, lr=required):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for param in group["params"]:
                self.state[param]["steps"] = self.state[param].get("steps", 0) + 1
                param.sub_(param.grad.sign(), alpha=group["lr"])


def test_a_users_optimizer_has_hooks_schedules_and_copies():
    class Child(Sign):
        def step(self):
            super().step()

    param, events = torch.nn.Parameter(torch.ones(1)), []
    with pytest.raises(ValueError, match=r"required.*lr"):
        Child([param])
    optimizer = Child([("weight", param)], lr=torch.tensor(0.5))
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    optimizer.register_step_pre_hook(lambda *_: events.append(param.item()))
    optimizer.register_state_dict_post_hook(lambda _, saved: saved | {"order": saved["order"] + "b"})
    optimizer.register_state_dict_post_hook(lambda _, saved: saved | {"order": "a"}, prepend=True)
    param.grad = torch.ones(1)
    with optimizer.register_step_post_hook(lambda *_: events.append(param.item())):
        optimizer.step()
    scheduler.step()
    optimizer.step()
    assert (events, param.item()) == ([1, 0.5, 0.5], 0.25)
    assert optimizer.state_dict()["order"] == "ab"
    saved = copy.deepcopy(optimizer).state_dict()
    assert (saved["state"], saved["param_groups"][0]["param_names"]) == ({0: {"steps": 2}}, ["weight"])
