"""Indexing, and the gather and scatter families."""

import numpy as np
import torch

from tests.parity.tables import samples


def numbers(*shape, grad=True):
    values = np.random.default_rng(0).permutation(int(np.prod(shape))).reshape(shape) - 2.5
    return torch.from_numpy(np.asarray(values)).requires_grad_(grad)


T = torch.tensor
KEYS = [
    *(0, -1, 2, -3, True, False, None, ..., (), [], [1, 0], [True, False], [[0, 1], [1, 0]], [[[0], [1]]], range(2)),
    *(np.int32(1), np.array(1), np.array([1, 0], np.int16), np.array([True, False])),
    *(T(1), T(1, dtype=torch.int8), T(True), T(False), T(1, dtype=torch.uint8), T([1]), T([1], dtype=torch.int32)),
    *(T([2]), T([-3]), T([0.0]), T(0.0), T([0], dtype=torch.int16), T([True] * 3), T([], dtype=torch.long)),
    *(1.0, "a", [0.5], np.array([1.5]), slice(None, None, -1), slice(0, 1, 0), slice(T(1), None), slice(0.5, 1)),
    *((0, 0, 0, 0), (..., ...), (0, slice(None), [0, 1]), ([0, 1], slice(None), [0, 1]), ([0, 1], [0, 1, 2])),
    *((True, [0, 1]), (False, [0]), (slice(None), True, 1), ([0, 1], None, [0, 1]), ((0, 1), (1, 2)), (..., None, -1)),
    *([T(0), T(1)], [slice(None), 1], [None], ([], [9]), (slice(0, 0), [2]), np.bool_(True)),
]


def assigned(_torch, input, key, value):
    result = input.clone()
    result[key] = value
    return result


@samples("index", "basic_index")
def reads():
    for key in KEYS:
        yield lambda _, input, key: input[key], numbers(2, 3, 4), key
    yield lambda _, input, key: input[key], numbers(2), np.array([1, 0], np.uint8)
    for key in (0, None, ..., True, slice(None), T([0]), T(True)):
        yield lambda _, input, key: input[key], numbers(), key
    yield lambda _, input: (list(input), reversed(input), 0.5 in input, 9 in input), numbers(2, 3)
    yield lambda _, input: list(input), numbers()
    yield lambda _, input: "a" in input, numbers(2)


@samples("_assign")
def writes():
    for key in KEYS:
        yield assigned, numbers(2, 3, 4), key, 7
    values = (numbers(), numbers(1, 1, 1, 4), numbers(2, 1, 4), numbers(5), T(3), T([3]), T([1, 2, 3, 4]), True, 1j)
    for key in (0, slice(None), [1, 0], T([True, True])):
        for value in (*values, np.float64(2), np.ones(4), [1.0] * 4, None):
            yield assigned, numbers(2, 3, 4), key, value
    for value in (2.7, 300, -1, T(2.5), float("nan")):
        for key in (0, [0], T([True, False])):
            yield assigned, torch.zeros(2, dtype=torch.uint8), key, value
    yield lambda _, input: input.__setitem__(0, 1), numbers(2)
    yield lambda _, input: input.__setitem__([0], 1), numbers(2)


def updated(name):
    """The in-place form, on a tensor that is contiguous and on one that is not."""

    def update(_torch, input, args):
        targets = input.clone(), input.t().contiguous().t()
        return [getattr(target, name)(*args) for target in targets]

    return update


@samples("index_add", "index_copy", "index_fill", "index_reduce", "index_put", "put", "masked_scatter")
def slice_updates(name):
    index, source = T([3, 0, 3]), numbers(3, 4, grad=False)
    args = {
        "index_add": (0, index, source),
        "index_copy": (0, T([3, 0, 1]), source),
        "index_fill": (1, T([-1, 0]), 2.0),
        "index_reduce": (0, index, source, "amin"),
        "index_put": ((index, index), source[:, 0], True),
        "put": (index, source[:, 0], True),
        "masked_scatter": (T([True, False, False, False]), numbers(200, grad=False)),
    }[name]
    yield updated(f"{name}_"), numbers(100, 4, grad=False), args
    yield updated(f"{name}_"), numbers(100, 4), args


@samples("scatter_reduce")
def expanded_indices():
    for reduce in ("sum", "prod", "mean", "amax", "amin"):
        for include_self in (True, False):
            for grad in (True, False):

                def reduce_rows(_torch, input, index, src, dim, reduce=reduce, include_self=include_self):
                    return input.clone().scatter_reduce_(
                        dim, index.expand_as(src), src, reduce, include_self=include_self
                    )

                input, index = numbers(3, 4, 2, grad=grad), T([2, 0, 2])
                for dim, shape in ((0, (3, 4, 2)), (0, (3, 2, 2)), (1, (3, 3, 2))):
                    src = (numbers(*shape, grad=False) + 0.5).requires_grad_(grad)
                    yield reduce_rows, input, index.view(3, *[1] * (2 - dim)), src, dim


@samples("gather")
def gathers():
    yield lambda _, input, index: input.gather(1, index, sparse_grad=True), numbers(2, 3), T([[2, 2], [0, 1]])
    yield lambda _, input, index: input.gather(0, index.expand(3, 3)), numbers(2, 3), T([[1], [0], [1]])
    for bad in (T([[-1]]), T([[3]]), T([[0.0]]), T([0]), T([[0]] * 3)):
        yield lambda _, input, index: input.gather(1, index), numbers(2, 3), bad
        yield lambda _, input, index: input.scatter_add(1, index, input), numbers(2, 3), bad


@samples("index_select")
def bad_selections():
    for dim in (0, 1, 2):
        for index in (T([-1]), T([3]), T([[0]]), T([0.0]), T([True]), T(1)):
            yield lambda _, input, dim, index: input.index_select(dim, index), numbers(2, 3), dim, index


@samples("one_hot")
def one_hots():
    for labels in (T([[0, 2]]), T(1), T([-1]), T([], dtype=torch.long), T([1.0])):
        for classes in (-1, 2, 4):
            yield lambda torch, *args: torch.nn.functional.one_hot(*args), labels, classes


@samples("_convert_indices_from_coo_to_csr")
def compressions():
    for rows in (T([0, 0, 3]), T([1], dtype=torch.int32), T([], dtype=torch.long), T([[0]])):
        for narrow in (False, True):
            yield (
                lambda torch, rows, flag: torch._convert_indices_from_coo_to_csr(rows, 5, out_int32=flag),
                rows,
                narrow,
            )


@samples("_convert_indices_from_csr_to_coo")
def expansions():
    for indices in ((T([0, 2, 2, 3]), T([4, 5, 1])), (T([[0, 1, 2], [0, 0, 2]]), T([[3, 4], [5, 6]]))):
        for options in ({}, {"out_int32": True, "transpose": True}):
            yield lambda torch, args, kwargs: torch._convert_indices_from_csr_to_coo(*args, **kwargs), indices, options
