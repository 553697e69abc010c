"""Reductions, scans and sorts: on ties and NaN, to second order, and at the sizes where kernels change their way."""

from math import inf, nan

import torch

from tests.parity.samples.pointwise import gradient_of, named, variable
from tests.parity.tables import deliberate, op_db_call, samples

AWKWARD = torch.tensor([[1, 3, 3, 0], [nan, 2, nan, 5], [-inf, -inf, -inf, -inf], [0, -0.0, inf, 0], [2, 0, 4, 1]])
# Short rows, long rows, long columns and a middle dim, none a multiple of a block.
LARGE = [(3001, 3), (37, 100), (2, 140_001), (4099, 2, 5), (3, 1301, 7)]


def drawn(shape, dtype=torch.float32, spread=1):
    return (torch.randn(shape, generator=torch.Generator().manual_seed(1), dtype=torch.float64) * spread).to(dtype)


def first(fn):
    return lambda *args: result[0] if isinstance(result := fn(*args), tuple) else result


@op_db_call("topk", "kthvalue", "mode", "sort")
def by_gathered_values(torch, name, input, args, kwargs):
    """Which of several equal elements is picked is unspecified. Only integers and halves have ties here."""
    values, indices = getattr(torch, name)(input, *args, **kwargs)
    if kwargs.get("stable") or (input.dtype.is_floating_point and input.element_size() > 2):
        return values, indices
    position = int(name in ("topk", "kthvalue"))
    dim = args[position] if len(args) > position else kwargs.get("dim", -1)
    return values, input.gather(dim, indices if indices.ndim == input.ndim else indices.unsqueeze(dim))


@op_db_call("argsort")
def by_sorted_values(torch, _name, input, args, kwargs):
    indices = torch.argsort(input, *args, **kwargs)
    return indices if kwargs.get("stable") else input.gather(args[0] if args else kwargs.get("dim", -1), indices)


deliberate("histc-of-halves", "histc", when=lambda _sample, dtype: dtype.itemsize == 2)

ALONG_A_DIM = """sum mean prod amax amin max min var std logsumexp nansum nanmean softmax log_softmax cumsum cumprod
    cummax cummin logcumsumexp median nanmedian""".split()  # noqa: SIM905


@samples(*ALONG_A_DIM, "argmax", "argmin", "any", "all", "count_nonzero")
def awkward_values(name):
    yield named(name, 2), AWKWARD
    for dim in (0, 1):
        yield named(name, dim), AWKWARD
        yield named(name, dim), torch.empty(0, 2)
    yield named(name, 1), AWKWARD[[0, 4]].requires_grad_()


@samples(*ALONG_A_DIM)
def second_order(name):
    yield gradient_of(first(named(name, 1))), variable(2, 5)


@samples("prod", "cumprod")
def second_order_at_zeros(name):
    x = torch.tensor([[2, 0, 3, 4, 0.5], [0, 1.5, 0, 2, 1], [1, 2, 3, 0.5, 1]], dtype=torch.float64)
    yield gradient_of(named(name, 1)), x.requires_grad_()


@samples("max", "min", "median", "prod", "std")
def whole_tensors(name):
    yield named(name), torch.tensor([[1.0, 3, 3], [1, 2, 2]], requires_grad=True)
    yield named(name), torch.full((7,), 0.5, requires_grad=True)
    yield named(name), AWKWARD
    yield named(name), torch.empty(0)


@samples("sum", "amax", "any", "softmax", "log_softmax")
def large_tensors(name):
    for shape in LARGE:
        x = drawn(shape, torch.float64)
        for dim in range(len(shape)):
            yield named(name, dim), x > 2 if name == "any" else x.clone().requires_grad_("softmax" in name)
    yield named(name, 0), drawn((3001, 3), torch.bfloat16)


@samples("sum")
def large_sums_in_any_memory_order():
    x = drawn((5, 301, 4, 3), torch.int32, 100)
    for dims in ((0, 2), (1, 3), (0, 1), (1,), (0, 1, 2, 3)):
        yield (lambda _torch, x, dims: x.permute(2, 0, 3, 1).sum(dims, keepdim=True)), x, dims
        yield (lambda _torch, x, dims: x[:, ::2, :1].expand(-1, -1, 9, -1).sum(dims).is_contiguous()), x, dims
        yield (lambda _torch, x, dims: x[:, ::2, :1].expand(-1, -1, 9, -1).sum(dims)), x, dims


@samples("linalg_vector_norm", "norm")
def norms():
    with_zeros = torch.tensor([[0.0, 0, 0], [3, 0, -4], [1, -1, 0.5]], requires_grad=True)
    for p in (0, 0.5, 1, 1.5, 2, 3, inf, -inf, -1):
        yield named("linalg.vector_norm", p, 1), with_zeros
        yield named("norm", p), AWKWARD
        if p:
            yield gradient_of(named("norm", p, 1)), variable(2, 4, low=-1)


@samples("sort", "argsort")
def stable_sorts(name):
    for descending in (False, True):
        for dtype in (torch.float32, torch.float64, torch.bfloat16):
            yield named(name, dim=1, descending=descending, stable=True), AWKWARD.to(dtype)
            yield named(name, dim=0, descending=descending, stable=True), AWKWARD.to(dtype).repeat(60, 1)
            yield named(name, dim=1, descending=descending, stable=True), drawn((3, 700), dtype)
        for dtype, spread in ((torch.int64, 9), (torch.int64, 2e18), (torch.int32, 5e8), (torch.int8, 40)):
            yield named(name, dim=0, descending=descending, stable=True), drawn((900,), dtype, spread)


@samples("topk")
def top_of_long_rows():
    x = drawn((4, 300))
    x[1, 7], x[2, 9] = nan, -inf
    for largest in (False, True):
        for k in (0, 1, 20, 299, 301):
            yield named("topk", k, largest=largest), x
        yield named("topk", 5, 0, largest), x.t().clone().requires_grad_()


@samples("unique", "unique_consecutive")
def distinct_elements(name):
    yield named(name, return_counts=True), torch.tensor([2, 2, nan, 1, nan, nan, 2]) if "cons" in name else AWKWARD[0]
    for shape, dim in (((2, 900), 1), ((40, 10), 0), ((900,), None)):
        yield named(name, return_inverse=True, return_counts=True, dim=dim), drawn(shape, torch.int64, 0.8)


@samples("searchsorted", "bucketize", "bincount", "histc")
def bins():
    edges = torch.tensor([-inf, 0, 1, 1, inf])
    for right in (False, True):
        yield named("searchsorted", right=right), edges, AWKWARD
        yield named("bucketize", right=right), 1, edges
    yield named("searchsorted"), torch.tensor([1, 2, 3]), 2.5
    yield named("searchsorted"), torch.tensor([1, 2, 3], dtype=torch.uint8), 300
    yield named("bincount"), torch.tensor([1, -1])
    yield named("bincount"), torch.tensor([1, 1, 3]), torch.tensor([1, 2, 3])
    yield named("histc", 4, 0, 4), AWKWARD
    yield named("histc", 4), AWKWARD


# torch puts the dtype's least value in the cells that a mask leaves out, and for uint8 that still counts.
deliberate(
    "right-values",
    "masked.logsumexp",
    when=lambda sample, dtype: dtype is torch.uint8 and sample.kwargs.get("mask") is not None,
)
