"""Layers, initialisers and nn.utils against torch's: seeded values, gradients, state and repr."""

import copy
import inspect

import pytest
import torch

import atenshim
from atenshim.testing import assert_parity
from tests.parity.samples.nn import functional, randn

X, Y, Z, CUBE = randn(4, 3), randn(4, 3).detach().flip(0), randn(4, 3).detach().flip(1), randn(2, 4, 3)
CLASSES, SIGNS, WEIGHT = torch.tensor([2, 0, 1, 2]), Y.sign(), randn(3).detach().abs()
QUERY, MEMORY, HIDDEN = randn(3, 2, 4), randn(5, 2, 4), torch.ones(3, 5).triu(1).bool()
PADDING = torch.arange(5) >= torch.tensor([[3], [5]])
ACTIVATIONS = """ReLU ReLU6 LeakyReLU ELU CELU SELU GELU SiLU Mish Sigmoid LogSigmoid Tanh Softsign Softplus Hardtanh
    Hardsigmoid Hardswish Tanhshrink Softmax Softmin LogSoftmax Hardshrink Softshrink PReLU Identity Flatten"""
DROPOUTS = "Dropout Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout"
PAIRED = "L1Loss MSELoss SmoothL1Loss HuberLoss PoissonNLLLoss PairwiseDistance CosineSimilarity"


def layer(name, *args, on, raises=None, **kwargs):
    return pytest.param(name, args, kwargs, on if isinstance(on, tuple) else (on,), raises, id=name)


def windowed(rank, input):
    yield layer(f"Conv{rank}", 4, 6, 2, 2, 1, 2, 2, on=input)
    yield layer(f"ConvTranspose{rank}", 4, 6, 2, 2, 1, 1, 2, dilation=2, on=input)
    yield layer(f"MaxPool{rank}", 2, padding=1, return_indices=True, ceil_mode=True, on=input)
    yield layer(f"AvgPool{rank}", 3, 2, 1, ceil_mode=True, on=input)
    yield from (layer(f"{name}{rank}", 2, on=input) for name in ("AdaptiveMaxPool", "AdaptiveAvgPool"))
    yield from (layer(f"Lazy{name}{rank}", 2, 2, groups=2, on=input) for name in ("Conv", "ConvTranspose"))
    yield from (layer(f"Lazy{name}{rank}", on=input) for name in ("BatchNorm", "InstanceNorm"))


LAYERS = [
    *(layer(name, on=CUBE) for name in f"{ACTIVATIONS} {DROPOUTS}".split()),
    *(layer(name, inplace=True, on=CUBE.detach()) for name in ("ReLU", "ELU", "Hardswish", "Dropout", "Dropout3d")),
    *(layer(name, on=(X, Y)) for name in PAIRED.split()),
    *(layer(name, on=(X, SIGNS)) for name in ("SoftMarginLoss", "HingeEmbeddingLoss")),
    *(layer(name, WEIGHT, ignore_index=0, on=(X, CLASSES)) for name in ("NLLLoss", "CrossEntropyLoss")),
    *(layer(name, WEIGHT, on=(Z.sigmoid(), Y.sigmoid())) for name in ("BCELoss", "MultiLabelSoftMarginLoss")),
    *(layer(name, margin=2.0, on=(X, Y, Z)) for name in ("TripletMarginLoss", "TripletMarginWithDistanceLoss")),
    layer("Dropout", 2, on=X, raises=ValueError),
    layer("Threshold", 0.1, 5, on=X),
    layer("GLU", 0, on=X),
    layer("PReLU", 3, 0.1, on=X),
    layer("Unflatten", 0, (2, 2), on=X),
    layer("Linear", 3, 5, on=CUBE),
    layer("Linear", 3, 5, bias=False, on=X.detach().to_sparse()),
    layer("Linear", 0, 2, on=X[:, :0].detach()),
    layer("Linear", 2, 2, on=X, raises=RuntimeError),
    layer("Bilinear", 3, 3, 2, on=(X, Y)),
    layer("Embedding", 5, 2, on=CLASSES),
    layer("Embedding", 5, 2, -4, 1.0, 1.0, sparse=True, on=CLASSES),
    layer("Embedding", 4, 3, _weight=Y, on=CLASSES),
    layer("EmbeddingBag", 5, 2, 1.0, on=CLASSES.reshape(2, 2)),
    layer("EmbeddingBag", 5, 2, mode="sum", sparse=True, padding_idx=0, on=(CLASSES, torch.tensor([0, 3]), X[:, 0])),
    layer("BatchNorm1d", 3, on=X),
    layer("BatchNorm1d", 4, momentum=None, bias=False, on=CUBE),
    layer("BatchNorm1d", 3, affine=False, track_running_stats=False, on=X),
    layer("BatchNorm1d", 3, on=Y[:1], raises=ValueError),
    layer("BatchNorm2d", 3, on=X, raises=ValueError),
    layer("BatchNorm2d", 3, on=randn(2, 3, 2, 2)),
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
    *(case for rank in (1, 2, 3) for case in windowed(f"{rank}d", randn(2, 4, *(5, 4, 3)[:rank]))),
    layer("Conv1d", 4, 2, 2, padding="same", dilation=3, padding_mode="circular", on=randn(4, 6)),
    layer("Conv2d", 2, 2, (1, 2), padding=(1, 2), bias=False, padding_mode="reflect", on=CUBE),
    layer("Conv2d", 3, 2, 1, on=CUBE, raises=RuntimeError),
    layer("Conv2d", 2, 2, 5, on=CUBE, raises=RuntimeError),
    layer("Conv2d", 2, 3, 1, groups=2, on=CUBE, raises=ValueError),
    layer("ConvTranspose1d", 4, 2, 2, 3, on=(CUBE, [9])),
    layer("ConvTranspose1d", 4, 2, 2, 3, on=(CUBE, [12]), raises=ValueError),
    layer("Upsample", scale_factor=2, on=CUBE),
    layer("Upsample", 5, mode="linear", on=CUBE),
    layer("Unfold", 2, padding=1, on=CUBE),
    layer("Fold", (2, 4), 2, on=CUBE),
    layer("LazyLinear", 2, on=CUBE),
    *(layer(name, 3, 2, on=input) for name in ("RNN", "GRU", "LSTM") for input in (CUBE, X)),
    *(layer(name, 3, 2, on=X.T, raises=RuntimeError) for name in ("RNN", "GRU", "LSTM")),
    *(layer(name, 3, 2, on=input) for name in ("RNNCell", "GRUCell", "LSTMCell") for input in (X, X[0])),
    *(layer(name, 3, 2, on=CUBE, raises=ValueError) for name in ("RNNCell", "GRUCell", "LSTMCell")),
    layer("RNN", 3, 2, 2, "relu", False, on=(CUBE, randn(2, 4, 2))),
    layer("GRU", 3, 2, 2, batch_first=True, dropout=0.5, bidirectional=True, on=(CUBE, randn(4, 2, 2))),
    layer("GRU", 3, 2, on=(CUBE, randn(1, 3, 2)), raises=RuntimeError),
    layer("LSTM", 3, 4, 2, bidirectional=True, proj_size=2, on=(X, (randn(4, 2), randn(4, 4)))),
    layer("RNNCell", 3, 3, False, "relu", on=(X, Y)),
    layer("LSTMCell", 3, 3, on=(X, (Y, Z))),
    layer("MultiheadAttention", 4, 2, on=(QUERY, MEMORY, MEMORY)),
    layer("MultiheadAttention", 4, 2, 0.5, on=(QUERY[:, 0], MEMORY[:, 0], MEMORY[:, 1], PADDING[0])),
    layer("MultiheadAttention", 4, 2, 0.5, False, True, True, on=(QUERY, MEMORY, MEMORY, PADDING, True, HIDDEN, False)),
    layer("MultiheadAttention", 4, 2, 0.5, on=(QUERY, MEMORY, MEMORY, None, False, randn(4, 3, 5))),
    layer("MultiheadAttention", 4, 1, kdim=3, vdim=3, batch_first=True, on=(QUERY.transpose(0, 1), CUBE, CUBE)),
    layer("MultiheadAttention", 4, 2, on=(QUERY, MEMORY, MEMORY, None, True, HIDDEN.T), raises=RuntimeError),
    layer("TransformerEncoderLayer", 4, 2, 6, on=(MEMORY, None, PADDING)),
    layer("TransformerEncoderLayer", 4, 2, 6, 0.3, "gelu", batch_first=True, norm_first=True, on=MEMORY),
    layer("TransformerDecoderLayer", 4, 2, 6, bias=False, on=(QUERY, MEMORY, None, HIDDEN)),
    layer("Transformer", 4, 2, 2, 2, 6, on=(MEMORY, QUERY, None, HIDDEN[:, :3], HIDDEN, PADDING)),
]


@pytest.mark.parametrize(("name", "args", "kwargs", "inputs", "raises"), LAYERS)
def test_layer(name, args, kwargs, inputs, raises):
    def exercise(torch, args, kwargs, inputs):
        module = getattr(torch.nn, name)(*args, **kwargs).double()
        outputs = [module(*inputs), module(*inputs), module.eval()(*inputs)]
        parameters = list(module.parameters())
        loss = (outputs[1][0] if isinstance(outputs[1], tuple) else outputs[1]).sin().sum()
        gradients = torch.autograd.grad(loss, parameters, retain_graph=True) if parameters else ()
        return repr(module), outputs, gradients, list(module.state_dict().items()), torch.rand(1)

    # The weights were drawn in float32.
    assert_parity(exercise, args, kwargs, inputs, rtol=1e-5, atol=1e-6, raises=raises)


def test_every_layer_is_compared():
    containers = {"Module", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"}
    parts = {"RNNBase", "RNNCellBase", "TransformerEncoder", "TransformerDecoder"}
    assert {case.id for case in LAYERS} == set(atenshim.nn.modules.__all__) - containers - parts


@pytest.mark.parametrize("settings", [{}, {"norm_first": True}, {"activation": "gelu"}, {"bias": False}])
@pytest.mark.parametrize("padding", [PADDING, PADDING.flip(1)])
def test_encoder_at_inference(settings, padding):
    def infer(torch, input, padding):
        layer = torch.nn.TransformerEncoderLayer(4, 2, 6, batch_first=True, **settings)
        with torch.no_grad():
            return torch.nn.TransformerEncoder(layer, 2).eval()(input, src_key_padding_mask=padding)

    assert_parity(infer, MEMORY.detach().transpose(0, 1).float(), padding)


@pytest.mark.parametrize("name", ["GRU", "LSTM"])
@pytest.mark.parametrize("batch_first", [False, True])
def test_packed_sequences(name, batch_first):
    def run(torch, sequences, state):
        rnn, layer = torch.nn.utils.rnn, getattr(torch.nn, name)(3, 2, 2, dropout=0.5, bidirectional=True)
        padded = rnn.pad_sequence(sequences, batch_first, -1)
        packed = rnn.pack_padded_sequence(padded, [2, 4, 1], batch_first, enforce_sorted=False)
        output, last = layer.double()(packed, (state, state) if name == "LSTM" else state)
        unpacked = rnn.unpack_sequence(rnn.pack_sequence(sequences[1:]).float())
        left = rnn.pad_sequence(sequences, batch_first, padding_side="left")
        return padded, tuple(packed), rnn.pad_packed_sequence(output, batch_first, 7, 5), last, unpacked, left

    assert_parity(run, [randn(2, 3), X, randn(1, 3)], randn(4, 3, 2), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("lengths", [[1, 2, 2, 2], [2, 2, 1, 0], [2, 1]])
def test_packing_refuses_bad_lengths(lengths):
    assert_parity(
        lambda torch, input: torch.nn.utils.rnn.pack_padded_sequence(input, lengths), CUBE, raises=RuntimeError
    )


def test_lazy_layers_are_copied_and_loaded():
    def run(torch, input):
        def make():
            return torch.nn.Sequential(torch.nn.LazyLinear(2), torch.nn.LazyBatchNorm1d()).double()

        trained, loaded, before = make(), make(), repr(make().state_dict())
        trained[0] = copy.deepcopy(trained[0])
        trained.load_state_dict(make().state_dict())
        trained(input)
        loaded.load_state_dict(trained.state_dict())
        return before, loaded(input), repr(loaded[0]), list(loaded.state_dict().items())

    assert_parity(run, X, rtol=1e-5, atol=1e-6)


# Hardtanh's old names, ATen's flags, and what every op of ours takes.
UNSHARED = {"min_value", "max_value", "cudnn_enabled", "cudnn_enable", "out"}


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    named = [(parameter.name, parameter.default) for parameter in parameters if parameter.name not in UNSHARED]
    return [(name, default.__name__ if inspect.isfunction(default) else default) for name, default in named]


def test_signatures():
    pairs = [(getattr(atenshim.nn, case.id), getattr(torch.nn, case.id)) for case in LAYERS]
    for namespace in ("functional", "init", "utils"):
        ours, theirs = getattr(atenshim.nn, namespace), getattr(torch.nn, namespace)
        pairs += [
            (function, getattr(theirs, name, None)) for name, function in vars(ours).items() if "_no_" not in name
        ]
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
        ("dirac_", (2,)),
        ("sparse_", (0.4,)),
    ],
)
@pytest.mark.parametrize("shape", [(7, 3), (2, 3, 2), (5,)])
def test_init(name, args, shape):
    def fill(torch):
        return getattr(torch.nn.init, name)(torch.nn.Parameter(torch.zeros(shape)), *args), torch.rand(1)

    is_unknown, fits = not {"fan", "swish"}.isdisjoint(args), len(shape) == (3 if name == "dirac_" else 2)
    assert_parity(fill, raises=ValueError if is_unknown else None, may_raise=not (is_unknown or fits))


@pytest.mark.parametrize(
    "sample",
    [
        functional("gumbel_softmax", X, 0.5),
        functional("gumbel_softmax", X, hard=True, dim=0),
        *(functional(name, X, Y, weight=Z.abs()) for name in ("l1_loss", "mse_loss", "huber_loss")),
        functional("pad", CUBE, (2, 0), "reflect"),
    ],
)
def test_functional(sample):
    assert_parity(*sample)


@pytest.mark.parametrize(("widths", "mode"), [((3, 0), "reflect"), ((1, 1), "mirror"), ((-5, 4), "circular")])
def test_refused_padding(widths, mode):
    assert_parity(*functional("pad", CUBE, widths, mode), raises=RuntimeError)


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


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda _, weight: weight + 1, ValueError),
        (lambda _, weight: weight.numel(), ValueError),
        (lambda torch, weight: torch.nn.init.ones_(weight), ValueError),
        (lambda _, weight: weight.shape, RuntimeError),
    ],
)
def test_a_lazy_parameter_refuses_use(use, error):
    assert_parity(lambda torch: use(torch, torch.nn.LazyLinear(2).weight), raises=error)


def test_skipping_initialisation_draws_nothing():
    def run(torch, weight):
        layer = torch.nn.utils.skip_init(torch.nn.Linear, 3, 4, bias=False)
        return (
            layer.weight.is_meta,
            torch.nn.utils.stateless.functional_call(layer, {"weight": weight}, weight),
            torch.rand(1),
        )

    assert_parity(run, X)
