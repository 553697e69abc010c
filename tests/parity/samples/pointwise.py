"""Pointwise ops on the values and in the forms that op_db leaves out."""

from math import inf, nan
from operator import attrgetter

import torch

from tests.parity.tables import op_db_call, samples

REALS = [-inf, -1e30, -20.5, -3.0, -2.5, -1.0, -0.5, -1e-6, -0.0, 0.0, 1e-6, 0.5, 1.0, 1.5, 3.0, 25.0, 1e30, inf, nan]
INTEGERS = [-128, -7, -2, -1, 0, 1, 2, 7, 127]

MAPS = """abs acos acosh angle asin asinh atan atanh ceil cos cosh deg2rad digamma erf erfc erfinv exp exp2 expm1 floor
    frac isfinite isinf isnan isneginf isposinf isreal lgamma log log10 log1p log2 logical_not logit nan_to_num neg
    rad2deg reciprocal relu round rsqrt sgn sigmoid sign signbit sin sinh sqrt square tan tanh trunc""".split()  # noqa: SIM905
PAIRS = """add atan2 copysign div eq floor_divide fmax fmin fmod ge gt hypot le logaddexp logical_and logical_or
    logical_xor lt maximum minimum mul ne pow remainder sub xlogy""".split()  # noqa: SIM905
ACTIVATIONS = """celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid mish relu6 selu silu
    softplus softshrink softsign tanhshrink""".split()  # noqa: SIM905


def named(name, *args, **kwargs):
    return lambda torch, *inputs: attrgetter(name)(torch)(*inputs, *args, **kwargs)


def variable(*shape, low=0.1, high=0.9):
    generator = torch.Generator().manual_seed(len(shape) + sum(shape))
    return torch.empty(shape, dtype=torch.float64).uniform_(low, high, generator=generator).requires_grad_()


def gradient_of(fn):
    """The gradient as a result, which assert_parity then differentiates once more."""

    def differentiate(torch, *inputs):
        return torch.autograd.grad(fn(torch, *inputs).sin().sum(), inputs, create_graph=True)

    return differentiate


def in_place(name, **kwargs):
    def call(_torch, input, *others):
        target = input.clone()
        assert getattr(target, f"{name}_")(*others, **kwargs) is target
        return target

    return call


def into_out(name):
    def call(torch, *inputs):
        out = torch.empty(0, dtype=getattr(torch, name)(*inputs).dtype)
        assert getattr(torch, name)(*inputs, out=out) is out
        return out

    return call


@op_db_call("where")
def where_with_the_input_first(torch, _name, input, args, kwargs):
    return torch.where(args[0], input, args[1], **kwargs)


@op_db_call("polygamma", "special.polygamma")
def polygamma_with_the_input_first(torch, name, input, args, kwargs):
    return attrgetter(name)(torch)(args[0], input, **kwargs)


@samples(*MAPS)
def maps(name):
    for dtype in (torch.float32, torch.float64, torch.float16):
        yield named(name), torch.tensor(REALS, dtype=dtype)
    yield named(name), torch.tensor(INTEGERS[1:-1], dtype=torch.int8)
    x = variable(2, 3, low=1.1, high=2) if name == "acosh" else variable(2, 3)
    if getattr(torch, name)(x).requires_grad:
        yield gradient_of(lambda torch, x: getattr(torch, name)(x) * x), x
        if hasattr(torch.Tensor, f"{name}_"):
            yield in_place(name), x
    if hasattr(torch.Tensor, f"{name}_"):
        yield in_place(name), x.detach()
        yield in_place(name), torch.tensor([1, 2])
    if name not in ("isfinite", "isinf", "isnan", "isreal", "relu"):
        yield into_out(name), x.detach()


@samples(*PAIRS)
def pairs(name):
    reals, integers = torch.tensor(REALS), torch.tensor(INTEGERS, dtype=torch.int8)
    moderate = reals[reals.abs() != 1e30]
    yield named(name), moderate[:, None], moderate
    yield named(name), torch.tensor([1.5, -2.0]), torch.tensor(0.75, dtype=torch.float64)
    if name not in ("hypot", "logaddexp"):
        yield named(name), integers[1:, None], integers[integers != 0]
        yield named(name), torch.tensor([3, 200], dtype=torch.uint8), torch.tensor([-3, 5], dtype=torch.int8)
    if name not in ("atan2", "fmax", "fmin", "hypot", "logaddexp", "maximum", "minimum") and "logical" not in name:
        for number in (0, 2, -3, 2.5, 300):
            yield named(name, number), integers[1:-1]
            yield named(name, number), moderate.half()
    x, y = variable(2, 3), variable(3)
    if getattr(torch, name)(x, y).requires_grad and name != "floor_divide":
        yield gradient_of(lambda torch, x, y: getattr(torch, name)(x, y) * x), x, y
        if hasattr(torch.Tensor, f"{name}_"):
            yield in_place(name), x, y
    if hasattr(torch.Tensor, f"{name}_"):
        yield in_place(name), x.detach(), y.detach()
        yield in_place(name), y.detach(), x.detach()
    yield into_out(name), x.detach(), y.detach()


@samples(*ACTIVATIONS)
def activations(name):
    call = named(f"nn.functional.{name.replace('log_sigmoid', 'logsigmoid')}")
    yield call, torch.tensor(REALS[1:-2]).requires_grad_()
    yield call, torch.tensor([nan])
    if name != "hardsigmoid":  # torch has no second derivative for it
        yield gradient_of(call), variable(4, 3, low=-4, high=4)


@samples("lerp", "addcmul", "addcdiv")
def optimizer_updates(name):
    x, y, z = variable(2, 3), variable(3), variable(2, 1)
    options = {} if name == "lerp" else {"value": -0.25}
    yield gradient_of(named(name, **options)), x, y, z
    yield in_place(name, **options), x, y, z
    for size in (5, 1 << 18):
        for dtype in (torch.float32, torch.bfloat16):
            a = variable(size).detach().to(dtype)
            yield in_place(name, **options), a, a.flip(0), 0.9 if name == "lerp" else a + 1
    yield in_place(name, **options), y.detach(), x.detach(), z.detach()


@samples("add", "sub")
def scaled_in_place(name):
    for dtype in (torch.float32, torch.uint8, torch.bool):
        x = torch.tensor([3, 0, 200]).to(dtype)
        for alpha in (2, 0.5, True):
            yield in_place(name, alpha=alpha), x, x.flip(0)


@samples("relu")
def maps_in_blocks():
    """Large enough for the thread pool, with operands that broadcast or are transposed."""

    def chain(torch, x, row):
        return torch.where(x > row, (x - row).relu(), x.sigmoid() * row), (x.t() * x.t().clamp(0.2, 0.7)).add_(1)

    yield chain, variable(4099, 65), variable(65)


@samples("clamp", "clamp_min", "clamp_max")
def bounds(name):
    for bound in (0, 0.5, nan, torch.tensor(1.0, dtype=torch.float64)):
        yield named(name), torch.tensor(REALS, requires_grad=True), bound
        yield named(name), torch.tensor(INTEGERS, dtype=torch.int8), bound
    for bound in (300, -300, -1):
        yield named(name), torch.tensor([0, 5, 200], dtype=torch.uint8), bound
    yield in_place(name), variable(2, 3), 0.5


@samples("pow")
def powers():
    base = torch.tensor([0.0, 1.0, 2.0, -2.0], requires_grad=True)
    for exponent in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.5, True):
        yield named("pow", exponent), base
        yield (lambda _torch, x, base=exponent: base**x), base
    yield named("pow"), base[:, None].detach().requires_grad_(), base
    yield named("pow", 2), torch.tensor([True, False])
    yield named("pow", True), torch.tensor([True, False])


@samples("where", "masked_fill")
def masks():
    mask, x = torch.tensor([True, False, True]), torch.tensor([[nan, inf, 1.0]], requires_grad=True)
    for operands in ((1, 0), (1.0, 0), (True, False), (x, 0), (2, x), (torch.tensor(1, dtype=torch.int8), 2.5)):
        yield named("where"), mask, *operands
    yield named("where"), mask
    yield named("where"), mask.long(), x, x
    yield named("where"), mask[:2], x, x
    yield (lambda _torch, x, mask: x.where(mask, -x)), x, mask
    for value in (2, 2.5, -inf, torch.tensor(3)):
        yield in_place("masked_fill"), x, mask, value
        yield in_place("masked_fill"), torch.tensor([1, 2, 3]), mask, value
    yield named("masked_fill"), x, mask, variable()
    yield named("masked_fill"), x, mask.long(), 0
    yield (lambda _torch, mask: mask.masked_fill_(mask, False)), mask


@samples("threshold_backward", "threshold")
def thresholds():
    x = torch.tensor(REALS)
    yield named("ops.aten.threshold_backward", 0.5), x.flip(0).requires_grad_(), x
    yield named("threshold", 0.5, -2), x.clone().requires_grad_()
    yield named("threshold", 0.5, -2), torch.tensor(INTEGERS)


@samples("result_type")
def result_types():
    operands = (True, 1, 1.0, 1j, torch.tensor(1.0).double(), torch.ones(1).half(), torch.ones(1, dtype=torch.uint8))
    yield from ((named("result_type"), a, b) for a in operands for b in operands[:3] + operands[4:5] + operands[6:])


@samples("is_conj", "is_neg", "view_as_real", "view_as_complex")
def complex_views():
    def write_through_views(torch, z):
        z = z.clone()
        torch.view_as_real(z)[:, 1].mul_(2)
        torch.view_as_complex(torch.view_as_real(z))[0].mul_(1j)
        z.imag = z.real * 3
        return z, z.is_conj(), z.is_neg()

    yield write_through_views, torch.tensor([1 + 2j, 3 - 1j], requires_grad=True)
    yield named("view_as_complex"), torch.ones(2, 3)
    yield (lambda torch, x: torch.view_as_complex(x.t())), torch.ones(2, 2)


@samples("isclose", "allclose", "equal")
def closeness(name):
    reals = torch.tensor(REALS)
    yield named(name), reals, reals
    yield named(name), reals[:-1], reals[:-1] * (1 + 1e-6)
    yield named(name), reals[:3], reals[:3].double()
    if name != "equal":
        yield named(name, equal_nan=True), reals[:, None], reals
        yield named(name, rtol=0, atol=0), torch.tensor([2**60]), torch.tensor([2**60 + 1])
        yield named(name, rtol=-1), reals, reals


@samples("bitwise_left_shift", "bitwise_right_shift", "gcd", "lcm")
def integer_pairs(name):
    integers = torch.tensor([-100, -7, -1, 0, 1, 7, 8, 100], dtype=torch.int32)
    yield named(name), integers[:, None], integers
