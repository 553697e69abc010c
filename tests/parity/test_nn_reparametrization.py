"""Pruning, parametrizations and the weight norms against torch's: values, gradients, state and errors."""

import copy
from importlib import import_module

import pytest
import torch

import atenshim
from atenshim.testing import assert_parity
from tests.parity.samples.nn import randn

INPUT, SCORES = randn(2, 4, 5).detach().float(), randn(4, 4, 2).detach().float()


def utility(torch, name):
    return import_module(f"{torch.__name__}.nn.utils.{name}")


def trained(torch, layer, input):
    """All that shows of a layer over two training steps."""
    optimizer, outputs = torch.optim.SGD(layer.parameters(), 0.1), []
    for _ in range(2):
        outputs.append(layer(input) + layer(input))
        outputs[-1].sin().sum().backward()
        optimizer.step()
    state = copy.deepcopy(layer.state_dict())
    return outputs, layer.eval()(input), repr(layer), list(state.items()), dict(state._metadata), torch.rand(1)


@pytest.mark.parametrize(
    "prune",
    [
        lambda prune, layer, _: prune.identity(layer, "weight"),
        lambda prune, layer, _: prune.l1_unstructured(layer, "weight", 0.3),
        lambda prune, layer, scores: prune.l1_unstructured(layer, "weight", 3, scores),
        lambda prune, layer, _: prune.random_unstructured(layer, "weight", 0.4),
        lambda prune, layer, _: prune.random_unstructured(layer, "weight", 0),
        lambda prune, layer, _: prune.random_structured(layer, "weight", 1, 1),
        lambda prune, layer, _: prune.ln_structured(layer, "weight", 0.4, 1, 0),
        lambda prune, layer, _: prune.ln_structured(layer, "weight", 1, "fro", -2),
        lambda prune, layer, scores: prune.custom_from_mask(layer, "weight", scores > 0),
        lambda prune, layer, _: prune.global_unstructured(
            [(layer, "weight"), (layer, "bias")], prune.L1Unstructured, amount=0.3
        ),
    ],
)
def test_pruning_twice(prune):
    def run(torch, input, scores):
        layer, methods = torch.nn.Conv1d(4, 4, 2), utility(torch, "prune")
        weight = layer.weight
        for _ in range(2):
            prune(methods, layer, scores)
        seen = trained(torch, layer, input), methods.is_pruned(torch.nn.Sequential(layer))
        methods.remove(layer, "weight")
        return seen, layer.weight is weight, trained(torch, layer, input)

    assert_parity(run, INPUT, SCORES, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("module", "name", "args", "error"),
    [
        ("prune", "l1_unstructured", ("weight", 1.5), ValueError),
        ("prune", "l1_unstructured", ("weight", 20), ValueError),
        ("prune", "l1_unstructured", ("weight", "half"), TypeError),
        ("prune", "ln_structured", ("bias", 1, 2, 0), ValueError),
        ("prune", "ln_structured", ("weight", 1, 2, 3), IndexError),
        ("prune", "remove", ("weight",), ValueError),
        ("parametrize", "remove_parametrizations", ("weight",), ValueError),
        ("parametrizations", "spectral_norm", ("weight", 0), ValueError),
        ("parametrizations", "weight_norm", ("scale",), ValueError),
    ],
)
def test_misuse(module, name, args, error):
    assert_parity(lambda torch: getattr(utility(torch, module), name)(torch.nn.Linear(3, 2), *args), raises=error)


@pytest.mark.parametrize("kind", ["Conv1d", "ConvTranspose1d"])
@pytest.mark.parametrize("is_hook", [False, True])
@pytest.mark.parametrize(
    ("norm", "settings"),
    [
        *(("weight_norm", {"dim": dim}) for dim in (0, 1, None)),
        ("weight_norm", {"name": "bias"}),
        *(("spectral_norm", settings) for settings in ({}, {"dim": 2}, {"name": "bias", "dim": 0})),
        ("spectral_norm", {"n_power_iterations": 3}),
    ],
)
def test_norms(kind, is_hook, norm, settings):
    def run(torch, input):
        utils, name = torch.nn.utils, settings.get("name", "weight")
        layer = getattr(torch.nn, kind)(4, 3, 2).double()
        getattr(utils if is_hook else utils.parametrizations, norm)(layer, **settings)
        seen = trained(torch, layer, input)
        (getattr(utils, f"remove_{norm}") if is_hook else utils.parametrize.remove_parametrizations)(layer, name)
        return seen, repr(layer), list(layer.named_parameters())

    assert_parity(run, INPUT.double(), rtol=1e-4, atol=1e-4)


def test_weight_norm_loads_the_hook_form():
    def run(torch):
        saved = torch.nn.utils.weight_norm(torch.nn.Linear(3, 2)).state_dict()
        layer = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(3, 2))
        layer.load_state_dict(saved)
        return layer.weight

    assert_parity(run)


@pytest.mark.parametrize("leave", [False, True])
def test_own_parametrizations(leave):
    def run(torch, input):
        class Doubled(torch.nn.Module):
            def forward(self, x):
                return 2 * x

            def right_inverse(self, x):
                return x / 2

        parametrize, layer = torch.nn.utils.parametrize, torch.nn.Linear(5, 2)
        parametrize.register_parametrization(layer, "weight", Doubled())
        layer.weight = layer.weight + 1
        parametrize.register_parametrization(layer, "weight", torch.nn.Tanh())
        parametrize.register_parametrization(layer, "bias", torch.nn.Softplus())
        with pytest.raises(RuntimeError):
            layer.bias = torch.ones(2)
        with pytest.raises(ValueError, match="unsafe"):
            parametrize.register_parametrization(layer, "weight", torch.nn.Flatten(0))
        with parametrize.cached():
            assert layer.weight is layer.weight
        seen = trained(torch, copy.deepcopy(layer), input), parametrize.type_before_parametrizations(layer).__name__
        parametrize.remove_parametrizations(layer, "weight", leave)
        return seen, parametrize.is_parametrized(layer, "weight"), trained(torch, layer, input)

    assert_parity(run, INPUT, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda nn: nn.LazyLinear(2),
        lambda nn: nn.Conv1d(4, 2, 2, padding=1, padding_mode="reflect"),
        lambda nn: nn.GRU(5, 2, 2),
        lambda nn: nn.utils.spectral_norm(nn.Linear(5, 2)),
        lambda nn: nn.utils.weight_norm(nn.Linear(5, 2)),
    ],
)
@pytest.mark.parametrize("writer", [atenshim, torch], ids=["atenshim", "torch"])
def test_either_library_loads_a_whole_layer(make, writer, tmp_path):
    writer.save(make(writer.nn), tmp_path / "layer.pt")

    def run(torch, input):
        layer = torch.load(tmp_path / "layer.pt", weights_only=False)
        output = layer(input)
        layer.load_state_dict(layer.state_dict())
        return output

    assert_parity(run, INPUT)
