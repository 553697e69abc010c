"""How a call reaches its op: subclasses, modes, hooks and out=. Each test holds for torch too."""

import contextvars
import pickle
from importlib import import_module

import numpy as np
import pytest


def submodule(torch, name):
    return import_module(f"{torch.__name__}.{name}")


def spy_type(torch, seen):
    class Spy(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            seen.append(func)
            return super().__torch_function__(func, types, args, kwargs)

    return Spy


def box_type(torch, seen):
    tree_map_only = submodule(torch, "utils._pytree").tree_map_only

    class Box(torch.Tensor):
        def __new__(cls, inner):
            box = torch.Tensor._make_wrapper_subclass(cls, inner.shape, strides=inner.stride(), dtype=inner.dtype)
            box.inner = inner
            return box

        @classmethod
        def __torch_dispatch__(cls, func, _types, args=(), kwargs=None):
            args, kwargs = tree_map_only(cls, lambda box: box.inner, (args, kwargs or {}))
            seen.append((str(func), *tree_map_only(torch.Tensor, lambda _: "tensor", (list(args), kwargs))))
            return func(*args, **kwargs)

    return Box


KEEPING_THE_SUBCLASS = """
x + 1; 1 - x; -x; x @ x; x == x; x[0]; x[:, 1:]; x[[0, 1]]; plain[x.long()]; plain * x; x.T; x.data; x.detach()
x.clone(); x.double(); x.sum(); x.max(0).values; x.split(1)[1]; next(iter(x)); torch.cat([plain, x]); x.new_ones(2)
torch.add(plain, other=x); torch.where(plain > 0, x, 0); torch.zeros_like(x); F.relu(x); F.linear(plain, x)
F.dropout(x); F.mse_loss(x, plain); torch.linalg.norm(x); torch.sparse.mm(plain.to_sparse(), x)
"""


@pytest.mark.parametrize("expression", KEEPING_THE_SUBCLASS.strip().replace("\n", "; ").split("; "))
def test_a_result_keeps_the_subclass(torch, expression):
    class Tagged(torch.Tensor):
        pass

    names = {"torch": torch, "F": torch.nn.functional, "plain": torch.eye(2)}
    assert type(eval(expression, names | {"x": torch.eye(2).as_subclass(Tagged)})) is Tagged


def test_a_parameter_gives_plain_results(torch):
    assert type(torch.nn.Parameter(torch.ones(2)) * 2) is torch.Tensor


def test_gradients_pass_through_a_subclass(torch):
    weight = torch.ones(2, requires_grad=True)
    (weight.as_subclass(spy_type(torch, [])) * 3).relu().sum().backward()
    assert weight.grad.tolist() == [3, 3]


def test_each_call_is_offered_once_under_its_public_name(torch):
    seen, F, Tensor = [], torch.nn.functional, torch.Tensor
    x = torch.ones(2, 2).as_subclass(spy_type(torch, seen))
    torch.trace(x), x.mean(0), F.normalize(x), F.cross_entropy(torch.ones(2, 2), target=x), x[0], x.size(), x.shape
    x.mul_(2)
    expected = [torch.trace, Tensor.mean, F.normalize, F.cross_entropy, Tensor.__getitem__, Tensor.size]
    assert seen == [*expected, Tensor.shape.__get__, Tensor.mul_]


def test_a_type_that_is_no_tensor_takes_calls(torch):
    class Symbol:
        @classmethod
        def __torch_function__(cls, func, _types, _args=(), _kwargs=None):
            return func

    x = torch.ones(2)
    assert torch.cat([x, Symbol()]) is torch.cat
    assert torch.add(x, other=Symbol()) is torch.add
    assert torch.nn.functional.dropout(Symbol()) is torch.nn.functional.dropout
    assert callable(x * Symbol())


def test_a_subclass_is_asked_before_its_base_and_strangers_are_refused(torch):
    Base = type("Base", (torch.Tensor,), {})
    Derived, Stranger = type("Derived", (Base,), {}), type("Stranger", (torch.Tensor,), {})
    base, derived, stranger = (torch.ones(1).as_subclass(kind) for kind in (Base, Derived, Stranger))
    assert type(base + derived) is Derived
    with pytest.raises(TypeError):
        torch.add(base, stranger)


def test_a_mode_sees_the_outermost_calls_of_its_block(torch):
    seen = []

    class Log(submodule(torch, "overrides").TorchFunctionMode):
        def __torch_function__(self, func, _types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **(kwargs or {}))

    with Log():
        torch.nn.functional.normalize(torch.ones(2, 2))
    torch.ones(1)
    assert seen == [torch.ones, torch.nn.functional.normalize]


AS_ATEN = {
    "box[1]": [("aten.select.int", ["tensor", 0, 1], {})],
    "box[:, 1:]": [("aten.slice.Tensor", ["tensor", 1, 1, 2**63 - 1], {})],
    "box.narrow(1, 1, 1)": [("aten.slice.Tensor", ["tensor", 1, 1, 2], {})],
    "box[None]": [("aten.unsqueeze.default", ["tensor", 0], {})],
    "box[:, torch.tensor([2])]": [("aten.index.Tensor", ["tensor", [None, "tensor"]], {})],
    "1 + box": [("aten.add.Tensor", ["tensor", 1], {})],
    "1 - box": [("aten.rsub.Scalar", ["tensor", 1], {})],
    "box.add_(box, alpha=2)": [("aten.add_.Tensor", ["tensor", "tensor"], {"alpha": 2})],
    "box > 1": [("aten.gt.Scalar", ["tensor", 1], {})],
    "box == box": [("aten.eq.Tensor", ["tensor", "tensor"], {})],
    "box ** 2": [("aten.pow.Tensor_Scalar", ["tensor", 2], {})],
    "box.div(2, rounding_mode='floor')": [("aten.div.Tensor_mode", ["tensor", 2], {"rounding_mode": "floor"})],
    "torch.cat((box, box), dim=1)": [("aten.cat.default", [["tensor", "tensor"], 1], {})],
    "box.flip(0, 1)": [("aten.flip.default", ["tensor", [0, 1]], {})],
    "box.view(3, 2)": [("aten.view.default", ["tensor", [3, 2]], {})],
    "box.reshape(6)": [("aten.view.default", ["tensor", [6]], {})],
    "box.sum()": [("aten.sum.default", ["tensor"], {})],
    "box.sum([0])": [("aten.sum.dim_IntList", ["tensor", [0]], {})],
    "box.max(1)": [("aten.max.dim", ["tensor", 1], {})],
    "box.sort(0)": [("aten.sort.default", ["tensor", 0], {})],
    "box.squeeze(0)": [("aten.squeeze.dim", ["tensor", 0], {})],
    "box.float()": [("aten._to_copy.default", ["tensor"], {"dtype": "torch.float32"})],
    "box @ torch.ones(3, 1).long()": [("aten.mm.default", ["tensor", "tensor"], {})],
    "box.contiguous(), box.to('cpu'), box.numel(), box.stride()": [],
}


@pytest.mark.parametrize("expression", AS_ATEN)
def test_a_wrapper_is_offered_aten_overloads(torch, expression):
    seen, inner = [], torch.arange(6).view(2, 3)
    eval(expression, {"torch": torch, "box": box_type(torch, seen)(inner)})
    named = [(op, args, {k: str(v) if k == "dtype" else v for k, v in kwargs.items()}) for op, args, kwargs in seen]
    assert named == AS_ATEN[expression]


def test_a_wrapper_can_be_an_index_of_a_tensor_that_trains(torch):
    x, index = torch.ones(3, requires_grad=True), box_type(torch, [])(torch.tensor([2, 2]))
    (x[index] + x.index_select(0, index)).sum().backward()
    assert x.grad.tolist() == [0, 0, 4]


def test_a_wrapper_gives_its_number_and_its_strides(torch):
    Box = box_type(torch, [])
    assert Box(torch.tensor([2.5])).item() == 2.5
    assert Box(torch.ones(2, 3).t()).stride() == (1, 3) and not Box(torch.ones(2, 3).t()).is_contiguous()


def test_a_function_gets_back_the_objects_that_it_saved(torch):
    saved = []

    class Keep(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *inputs):
            ctx.save_for_backward(*inputs)
            return inputs[0] * 2

        @staticmethod
        def backward(ctx, grad):
            saved.extend(ctx.saved_tensors)
            return grad, None, None

    inputs = torch.ones(2, requires_grad=True) * 1, torch.arange(2), box_type(torch, [])(torch.arange(2))
    Keep.apply(*inputs).sum().backward()
    assert [*map(id, saved)] == [*map(id, inputs)]


def test_hooks_run_in_the_callers_context(torch):
    variable, seen = contextvars.ContextVar("step"), []

    def look(tensor):
        seen.append((variable.get(None), np.geterr()["divide"]))
        return tensor

    variable.set("set")
    x = torch.ones(2, 2, requires_grad=True)
    x.register_hook(look)
    with np.errstate(divide="raise"), submodule(torch, "autograd.graph").saved_tensors_hooks(look, look):
        (x @ x).exp().softmax(0).sum().backward()
    assert len(seen) > 4 and set(seen) == {("set", "raise")}


@pytest.mark.parametrize("name", ["sort", "argsort", "sum", "mean", "max", "unsqueeze", "softmax", "cumsum", "flip"])
def test_a_bool_is_no_dim(torch, name):
    with pytest.raises(TypeError):
        getattr(torch.ones(2, 2), name)(True)


def test_out_sets_the_dtype_of_factories_and_accumulations(torch):
    halves, wide = torch.full((2,), 60000, dtype=torch.float16), torch.empty(0, dtype=torch.float64)
    assert torch.sum(halves, 0, out=torch.empty(())).item() == 120000
    assert torch.cumsum(halves, 0, out=torch.empty(2)).tolist() == [60000, 120000]
    assert torch.linspace(0, 1, 4, out=wide)[1].item() == 1 / 3
    assert torch.randn(4, out=torch.empty(4, dtype=torch.complex64)).imag.all()
    assert torch.eye(2, out=torch.empty(2, 2, dtype=torch.uint8)).tolist() == [[1, 0], [0, 1]]
    assert torch.bernoulli(torch.ones(2), out=torch.zeros(2, dtype=torch.bool)).all()


def test_a_range_fills_a_view_and_nothing_else(torch):
    grid = torch.zeros(2, 3)
    torch.arange(1, 5, out=grid[:, 1:])
    assert grid.tolist() == [[0, 1, 2], [0, 3, 4]]


def test_an_out_that_disagrees_is_refused(torch):
    x = torch.ones(2)
    for call in (
        lambda: torch.nonzero(x, out=torch.empty(0)),
        lambda: torch.sort(x, out=(torch.empty(2), torch.empty(2, dtype=torch.int32))),
        lambda: torch.zeros(2, dtype=torch.int64, out=torch.empty(2)),
        lambda: torch.cat([x.clone().requires_grad_()], out=torch.empty(2)),
    ):
        with pytest.raises(RuntimeError):
            call()


def test_trees_come_apart_and_together(torch):
    pytree = submodule(torch, "utils._pytree")
    tree = {"a": [1, (2, None)], "b": torch.ones(2).max(0)}
    leaves, spec = pytree.tree_flatten(tree)
    assert leaves[:3] == [1, 2, None] and spec.num_leaves == 5
    assert type(pytree.tree_unflatten(leaves, spec)["b"]) is type(tree["b"])
    assert pytree.tree_map(lambda a, b: a + b, {"x": 1, "y": [2]}, {"y": [10], "x": 20}) == {"x": 21, "y": [12]}
    assert pytree.tree_map_only(int, str, (1, 2.0)) == ("1", 2.0)


def test_a_function_in_a_model_pickles(torch):
    for function in (torch.tanh, torch.nn.functional.gelu, torch.nn.functional.relu, torch.linalg.norm):
        assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("name", ["var", "std", "var_mean", "std_mean"])
def test_a_bool_in_place_of_a_moments_dim_is_unbiased(torch, name):
    x = torch.tensor([[0.0, 2.0], [4.0, 6.0]])
    torch.testing.assert_close(getattr(torch, name)(x, False), getattr(torch, name)(x, correction=0))
