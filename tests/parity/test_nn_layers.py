"""Layers, initialisers and nn.utils against torch's: seeded values, gradients, state and repr."""

import inspect

import pytest
import torch

import atenshim
from atenshim.testing import assert_parity
from tests.parity.samples.nn import functional, randn

X, Y, Z, CUBE = randn(4, 3), randn(4, 3).detach().flip(0), randn(4, 3).detach().flip(1), randn(2, 4, 3)
CLASSES, SIGNS, WEIGHT = torch.tensor([2, 0, 1, 2]), Y.sign(), randn(3).detach().abs()
ACTIVATIONS = """ReLU ReLU6 LeakyReLU ELU CELU SELU GELU SiLU Mish Sigmoid LogSigmoid Tanh Softsign Softplus Hardtanh
    Hardsigmoid Hardswish Tanhshrink Softmax Softmin LogSoftmax Hardshrink Softshrink PReLU Identity Flatten"""
DROPOUTS = "Dropout Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout"
PAIRED = "L1Loss MSELoss SmoothL1Loss HuberLoss PoissonNLLLoss PairwiseDistance CosineSimilarity"


def layer(name, *args, on, **kwargs):
    return pytest.param(name, args, kwargs, on if isinstance(on, tuple) else (on,), id=name)


LAYERS = [
    *(layer(name, on=CUBE) for name in f"{ACTIVATIONS} {DROPOUTS}".split()),
    *(layer(name, inplace=True, on=CUBE.detach()) for name in ("ReLU", "ELU", "Hardswish", "Dropout", "Dropout3d")),
    *(layer(name, on=(X, Y)) for name in PAIRED.split()),
    *(layer(name, on=(X, SIGNS)) for name in ("SoftMarginLoss", "HingeEmbeddingLoss")),
    *(layer(name, WEIGHT, ignore_index=0, on=(X, CLASSES)) for name in ("NLLLoss", "CrossEntropyLoss")),
    *(layer(name, WEIGHT, on=(Z.sigmoid(), Y.sigmoid())) for name in ("BCELoss", "MultiLabelSoftMarginLoss")),
    *(layer(name, margin=2.0, on=(X, Y, Z)) for name in ("TripletMarginLoss", "TripletMarginWithDistanceLoss")),
    layer("Dropout", 2, on=X),
    layer("Threshold", 0.1, 5, on=X),
    layer("GLU", 0, on=X),
    layer("PReLU", 3, 0.1, on=X),
    layer("Unflatten", 0, (2, 2), on=X),
    layer("Linear", 3, 5, on=CUBE),
    layer("Linear", 3, 5, bias=False, on=X.detach().to_sparse()),
    layer("Linear", 0, 2, on=X[:, :0].detach()),
    layer("Linear", 2, 2, on=X),
    layer("Bilinear", 3, 3, 2, on=(X, Y)),
    layer("Embedding", 5, 2, on=CLASSES),
    layer("Embedding", 5, 2, -4, 1.0, 1.0, sparse=True, on=CLASSES),
    layer("Embedding", 4, 3, _weight=Y, on=CLASSES),
    layer("EmbeddingBag", 5, 2, 1.0, on=CLASSES.reshape(2, 2)),
    layer("EmbeddingBag", 5, 2, mode="sum", sparse=True, padding_idx=0, on=(CLASSES, torch.tensor([0, 3]), X[:, 0])),
    layer("BatchNorm1d", 3, on=X),
    layer("BatchNorm1d", 4, momentum=None, bias=False, on=CUBE),
    layer("BatchNorm1d", 3, affine=False, track_running_stats=False, on=X),
    layer("BatchNorm1d", 3, on=Y[:1]),
    layer("BatchNorm2d", 3, on=X),
    layer("BatchNorm3d", 2, on=randn(2, 2, 2, 1, 3)),
    layer("InstanceNorm1d", 4, on=X),
    layer("InstanceNorm2d", 2, affine=True, track_running_stats=True, on=randn(3, 2, 2, 3)),
    layer("InstanceNorm3d", 2, on=randn(2, 2, 2, 3)),
    layer("LayerNorm", 3, on=CUBE),
    layer("LayerNorm", (4, 3), bias=False, on=CUBE),
    layer("GroupNorm", 2, 4, on=CUBE),
    layer("RMSNorm", 3, on=CUBE),
    layer("MSELoss", size_average=False, on=(X, Y)),
    layer("BCEWithLogitsLoss", pos_weight=WEIGHT, on=(X, Y.sigmoid())),
    layer("KLDivLoss", reduction="batchmean", on=(X, Y.softmax(1))),
    layer("MultiMarginLoss", 2, 0.5, WEIGHT, on=(X, CLASSES)),
    layer("GaussianNLLLoss", full=True, on=(X, Y, Z.abs())),
    layer("MarginRankingLoss", 0.5, on=(X, Z, SIGNS)),
    layer("CosineEmbeddingLoss", on=(X, Z, SIGNS[:, 0])),
]


@pytest.mark.parametrize(("name", "args", "kwargs", "inputs"), LAYERS)
def test_layer(name, args, kwargs, inputs):
    def exercise(torch, args, kwargs, inputs):
        module = getattr(torch.nn, name)(*args, **kwargs).double()
        outputs = [module(*inputs), module(*inputs), module.eval()(*inputs)]
        parameters = list(module.parameters())
        gradients = torch.autograd.grad(outputs[1].sin().sum(), parameters, retain_graph=True) if parameters else ()
        return repr(module), outputs, gradients, list(module.state_dict().items()), torch.rand(1)

    assert_parity(exercise, args, kwargs, inputs, rtol=1e-5, atol=1e-6)  # the weights were drawn in float32


def test_every_layer_is_compared():
    containers = {"Module", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"}
    assert {case.id for case in LAYERS} == set(atenshim.nn.modules.__all__) - containers


UNSHARED = {"min_value", "max_value", "cudnn_enabled", "cudnn_enable"}  # Hardtanh's old names, and ATen's flags


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return [(parameter.name, parameter.default) for parameter in parameters if parameter.name not in UNSHARED]


def test_signatures():
    pairs = [(getattr(atenshim.nn, case.id), getattr(torch.nn, case.id)) for case in LAYERS]
    for namespace in ("functional", "init", "utils"):
        ours, theirs = getattr(atenshim.nn, namespace), getattr(torch.nn, namespace)
        pairs += [(function, getattr(theirs, name, None)) for name, function in vars(ours).items()]
    for ours, theirs in pairs:
        if inspect.isfunction(theirs) or (inspect.isclass(theirs) and issubclass(theirs, torch.nn.Module)):
            assert defaults(theirs)[0][0] == "args" or defaults(ours) == defaults(theirs), theirs


@pytest.mark.parametrize(
    ("name", "args"),
    [
        *((name, ()) for name in ("uniform_", "normal_", "ones_", "zeros_", "eye_", "xavier_normal_")),
        *(("trunc_normal_", (0.5, 2.0, low, high)) for low, high in ((-2, 2), (2, 3), (0.5, 2.1), (0.5, 2.25))),
        ("constant_", (3,)),
        ("xavier_uniform_", (2.0,)),
        ("kaiming_uniform_", (5**0.5,)),
        ("kaiming_normal_", (0, "fan_out", "relu")),
        ("kaiming_normal_", (0, "fan")),
        ("kaiming_normal_", (0, "fan_in", "swish")),
        ("orthogonal_", (2.0,)),
        ("sparse_", (0.4,)),
    ],
)
@pytest.mark.parametrize("shape", [(7, 3), (2, 3, 2), (5,)])
def test_init(name, args, shape):
    def fill(torch):
        return getattr(torch.nn.init, name)(torch.nn.Parameter(torch.zeros(shape)), *args), torch.rand(1)

    assert_parity(fill)


@pytest.mark.parametrize(
    "sample",
    [
        functional("gumbel_softmax", X, 0.5),
        functional("gumbel_softmax", X, hard=True, dim=0),
        *(functional(name, X, Y, weight=Z.abs()) for name in ("l1_loss", "mse_loss", "huber_loss")),
        functional("pad", CUBE, (3, 0), "reflect"),
        functional("pad", CUBE, (1, 1), "mirror"),
        functional("pad", CUBE, (-5, 4), "circular"),
    ],
)
def test_functional(sample):
    assert_parity(*sample)


@pytest.mark.parametrize(
    "clip",
    [
        lambda utils, parameters: utils.clip_grad_norm_(parameters, 1.0),
        lambda utils, parameters: utils.clip_grad_norm_(parameters, 100.0, 1),
        lambda utils, parameters: utils.clip_grad_norm_(parameters, 0.5, "inf"),
        lambda utils, parameters: utils.clip_grad_value_(parameters, 0.5),
    ],
)
def test_clipping(clip):
    def run(torch):
        model = torch.nn.Sequential(torch.nn.Embedding(4, 3, sparse=torch is atenshim), torch.nn.Linear(3, 2))
        model(torch.tensor([1, 3, 1])).square().sum().backward()
        result = clip(torch.nn.utils, model.parameters())
        assert model[0].weight.grad.is_sparse == (torch is atenshim)
        return result, [parameter.grad.to_dense() for parameter in model.parameters()]

    assert_parity(run)


def test_parameters_as_a_vector():
    def run(torch):
        model = torch.nn.Linear(3, 2)
        vector = torch.nn.utils.parameters_to_vector(model.parameters())
        torch.nn.utils.vector_to_parameters(vector.flip(0), model.parameters())
        return vector, model.weight, model.bias

    assert_parity(run)
