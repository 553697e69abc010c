"""Each elementwise op's `keeps_zero`, against what the op computes."""

import inspect

import pytest

import atenshim as torch
from atenshim._core.registry import OPS, PICKS


def required(declared):
    parameters = inspect.signature(declared.strided).parameters.values()
    return [parameter.name for parameter in parameters if parameter.default is parameter.empty]


ELEMENTWISE = [declared for declared in OPS.values() if declared.elementwise]
ALONE = [declared.name for declared in ELEMENTWISE if len(required(declared)) == 1 and declared.keeps_zero != PICKS]
GROUPS = [
    (declared.name, group)
    for declared in ELEMENTWISE
    if isinstance(declared.keeps_zero, str) and declared.keeps_zero != PICKS
    for group in declared.keeps_zero.split()
]


@pytest.mark.parametrize("name", ALONE)
def test_an_op_of_one_operand_says_what_becomes_of_zero(name):
    checked = 0
    for dtype in torch.float32, torch.bfloat16, torch.complex64, torch.int64, torch.bool:
        try:
            result = OPS[name].call(torch.zeros(1, dtype=dtype))
        except RuntimeError:
            continue
        checked += 1
        assert OPS[name].keeps_zero is not bool(result.any()), dtype
    assert checked


@pytest.mark.parametrize(("name", "group"), GROUPS)
def test_the_declared_zeros_give_zero_and_no_gradient_to_the_other_operands(name, group):
    operands, varied = {}, []
    for parameter in required(OPS[name]):
        values = torch.zeros(2) if parameter in group.split("+") else torch.tensor([0.5, 2.0])
        if parameter in ("mask", "condition"):
            values = values.bool()
        elif parameter not in group.split("+"):
            values = values[0].clone() if parameter == "value" else values
            varied.append(values.requires_grad_())
        operands[parameter] = 0.25 if parameter == "threshold" else values
    result = OPS[name].call(**operands)
    assert not result.any()
    if result.requires_grad:
        assert not any(grad.any() for grad in torch.autograd.grad(result.sum().real, varied, materialize_grads=True))


@pytest.mark.parametrize("name", [declared.name for declared in ELEMENTWISE if declared.keeps_zero == PICKS])
def test_an_op_that_picks_gives_one_of_its_operands(name):
    a, b = torch.randn(2, 50)
    result = OPS[name].call(a, b)
    assert ((result == a) | (result == b)).all()


@pytest.mark.parametrize(
    ("call", "weights", "layout"),
    [
        (lambda a, w: a.clamp(max=w), [1.0, 1.0], torch.sparse_coo),
        (lambda a, w: a.clamp(max=w), [1.0, 0.0], torch.strided),
        (lambda a, w: a.lerp(end=a * 2, weight=w), [0.0, 0.0], torch.sparse_coo),
        (lambda a, w: a.lerp(w, 0.5), [0.0, 0.0], torch.strided),
        (lambda a, w: torch.where(a > 0, w, 0), [0.0, 0.0], torch.sparse_coo),
    ],
)
def test_a_result_is_strided_only_if_a_strided_operand_needs_the_absent_cells(call, weights, layout):
    cells, weight = torch.tensor([2.0, 0.0]), torch.tensor(weights, requires_grad=True)
    results = call(cells.to_sparse(), weight), call(cells, weight)
    assert results[0].layout is layout
    torch.testing.assert_close(*(torch.autograd.grad(result.to_dense().sum(), weight) for result in results))


def test_a_forward_call_runs_no_backward():
    with torch.autograd.set_detect_anomaly(True):
        result = torch.xlogy(torch.tensor([2.0, 0.0]).to_sparse(), torch.tensor([1.0, 0.0], requires_grad=True))
    assert result.is_sparse
