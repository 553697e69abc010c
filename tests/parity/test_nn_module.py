"""Module and the containers against torch's. Each scenario runs on both libraries."""

import copy
from collections import OrderedDict

import pytest

from atenshim.testing import assert_parity

SCENARIOS = []
scenario = SCENARIOS.append


def build(torch):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = torch.nn.Parameter(torch.ones(2))
            self.body = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
            self.tied = self.body[0]
            self.register_parameter("absent", None)
            self.register_buffer("graph", torch.eye(3).to_sparse())
            self.steps = torch.nn.Buffer(torch.zeros(1, dtype=torch.long), persistent=False)
            self.notes = {"calls": 0}

        def forward(self, x, shift=0):
            return torch.sparse.mm(self.graph, self.body(x * self.scale)) + shift

        def get_extra_state(self):
            return self.notes

        def set_extra_state(self, state):
            self.notes = state

        def extra_repr(self):
            return "first\nsecond"

    return Model()


def outcome(action):
    try:
        return action()
    except Exception as error:
        return type(error).__name__


def names(named):
    return [name for name, _ in named]


@scenario
def walking(torch):
    model, visited = build(torch), []
    model.apply(lambda module: visited.append(type(module).__name__))
    walks = (model.named_parameters, model.named_buffers, model.named_modules)
    return (
        [names(walk(prefix="m", remove_duplicate=once)) for walk in walks for once in (True, False)],
        [names(model.named_children()), names(model.named_parameters(recurse=False)), visited, repr(model)],
        [model.get_parameter("body.0.bias"), model.get_buffer("graph"), repr(model.get_submodule("body.1"))],
        [module.training for module in model.eval().modules()],
        repr(model.scale),
    )


@scenario
def assigning(torch):
    one, model = torch.ones(1), build(torch)
    actions = [
        *(lambda name=name: setattr(model, name, one) for name in ("scale", "body", "graph", "plain")),
        *(lambda name=name: setattr(model, name, torch.nn.Parameter(one)) for name in ("plain", "tied", "steps")),
        *(lambda name=name: model.register_buffer(name, one) for name in ("", "a.b", "scale", "forward", 3)),
        lambda: setattr(model, "scale", None),
        lambda: delattr(model, "graph"),
        lambda: model.set_submodule("body.1", torch.nn.ReLU()),
        lambda: model.set_submodule("body.2", torch.nn.ReLU(), strict=True),
        lambda: model.register_parameter("new", one),
        lambda: model.add_module("new", one),
        lambda: model.get_parameter("body"),
        lambda: model.train("yes"),
        lambda: model.to(torch.long),
        lambda: model.missing,
        lambda: torch.nn.Module()(one),
        lambda: torch.nn.Module(1),
    ]
    return [(outcome(action), list(model.state_dict())) for action in actions]


@scenario
def converting(torch):
    model = build(torch)
    scale = model.scale
    model(torch.randn(3, 2)).square().sum().backward()
    seen = [
        [str(tensor.dtype) for tensor in (*convert().buffers(), scale, scale.grad)]
        for convert in (model.double, model.bfloat16, model.float, lambda: model.to("cpu", torch.float64), model.cpu)
    ]
    model.zero_grad(set_to_none=False)
    deferred = torch.nn.Embedding(2, 3, padding_idx=0, device="meta")
    return seen, scale.grad, scale is model.scale, repr(deferred.weight), deferred.to_empty(device="cpu").weight.is_cpu


@scenario
def state_dicts(torch):
    source, target = build(torch), build(torch)
    source.graph, source.notes = torch.ones(3, 3).to_sparse(), {"calls": 7}
    state = source.state_dict()
    faults = [state | {"other": 1}, state | {"scale": torch.ones(3)}, state | {"scale": 1}, {}, [1]]
    partial = {"scale": torch.zeros(2), "body.0.extra": 1, "body.7.weight": 1, "steps": 1}
    return (
        [repr(target.load_state_dict(state)), copy.deepcopy(list(target.state_dict().items()))],
        [outcome(lambda fault=fault: target.load_state_dict(fault)) for fault in faults],
        repr(target.load_state_dict(partial, strict=False)),
        [repr(target.load_state_dict(state, assign=True)), target.graph is state["graph"], target.scale.requires_grad],
        dict(source.state_dict()._metadata),
    )


@scenario
def state_dict_hooks(torch):
    model, log = torch.nn.Sequential(torch.nn.Linear(1, 1)), []
    model[0].register_state_dict_pre_hook(lambda _, prefix, keep_vars: log.append((prefix, keep_vars)))
    model[0].register_state_dict_post_hook(lambda _, state, prefix, _metadata: state.__delitem__(f"{prefix}bias"))
    model[0].register_load_state_dict_pre_hook(lambda _, state, prefix, *_rest: log.append((list(state), prefix)))
    model.register_load_state_dict_post_hook(lambda _, keys: keys.missing_keys.remove("0.bias"))
    return repr(model.load_state_dict(model.state_dict())), log


@scenario
def forward_hooks(torch):
    model, x, log = build(torch), torch.randn(3, 2), []
    model.register_forward_pre_hook(lambda _, args: args[0] * 2)
    model.register_forward_pre_hook(lambda _, args, _kwargs: (args, {"shift": 1}), with_kwargs=True)
    handle = model.register_forward_hook(lambda _, _args, output: output.exp())
    model.register_forward_hook(lambda _, _args, kwargs, out: out * 3 + kwargs["shift"], prepend=True, with_kwargs=True)
    model.register_forward_hook(lambda _, _args, output: log.append(output is None), always_call=True)
    before = model(x)
    handle.remove()
    return before, model(x), outcome(lambda: model(x.T)), log


@scenario
def backward_hooks(torch):
    model, log = torch.nn.Bilinear(2, 2, 1), []
    model.register_full_backward_pre_hook(lambda _, grad_output: (grad_output[0] * 2,))
    model.register_full_backward_hook(lambda _, *grads: log.append(grads))
    x, constant = torch.randn(3, 2, requires_grad=True), torch.randn(3, 2)
    with model.register_full_backward_hook(lambda _, grad_input, _grad_output: (None, -grad_input[1])):
        model(constant, x).sum().backward()
    model(constant, constant).sum().backward()
    return log, x.grad, model.weight.grad


@scenario
def copying(torch):
    model = build(torch)
    model(torch.randn(3, 2)).sum().backward()
    twin = copy.deepcopy(model)
    torch.nn.init.zeros_(model.scale)
    return twin.scale, twin.scale.grad, twin.graph, twin.tied is twin.body[0], type(twin.scale).__name__


@scenario
def sequences(torch):
    nn, seen = torch.nn, []
    for modules in (nn.Sequential(nn.ReLU(), nn.ReLU()), nn.ModuleList([nn.ReLU(), nn.ReLU()])):
        modules.append(nn.Tanh()).extend([nn.Sequential(nn.ELU()), nn.Sequential(nn.ELU())]).insert(1, nn.SiLU())
        modules[0] = nn.SiLU()
        seen += map(repr, (modules, modules[1:3], modules[-1], modules + modules, outcome(lambda m=modules: m[6])))
        del modules[::3]
        seen += [repr(modules.pop(0)), repr(modules), len(modules)]
    named = nn.Sequential(OrderedDict(first=nn.Tanh(), second=nn.ReLU()))
    return seen, repr(named[1:]), repr(named * 2), repr(named.first), repr(nn.ModuleList())


@scenario
def dictionaries_and_parameter_lists(torch):
    nn, one = torch.nn, torch.ones(1, 2)
    modules, parameters = nn.ModuleDict({"b": nn.ReLU(), "a": nn.Tanh()}), nn.ParameterDict({"b": one, "a": 3})
    modules.update([("c", nn.ELU())])
    parameters.setdefault("c", one * 2)
    listed = nn.ParameterList([one, "text"]).append(one * 3)
    listed[-3] = one * 4
    return [
        *(
            (repr(held), len(held), names(held.named_parameters()))
            for held in (modules, parameters, listed, listed[1:])
        ),
        *((repr(held.pop("b")), list(held), "b" in held, len(list(held.values()))) for held in (modules, parameters)),
        [parameters.get("z"), list(listed), outcome(lambda: listed[3]), outcome(lambda: modules["z"])],
    ]


@pytest.mark.parametrize("run", SCENARIOS, ids=lambda run: run.__name__)
def test_scenario(run):
    assert_parity(run)
