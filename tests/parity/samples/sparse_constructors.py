import torch

from tests.parity.sparse_overloads import FORMS, M, hybrid
from tests.parity.tables import samples

LAYOUTS = (torch.strided, torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc)
BAD_OPTIONS = [
    {"dtype": "float32"},
    {"device": "nowhere"},
    {"pin_memory": True},
    {"requires_grad": True, "dtype": torch.int64},
    {"colour": 1},
]
OPTIONS = [
    *({"dtype": dtype} for dtype in (torch.float16, torch.int8, torch.bool, torch.complex128)),
    {"device": "cpu"},
    {"pin_memory": False},
    {"requires_grad": True},
    *BAD_OPTIONS,
]


def by_keywords(name):
    return lambda torch, args, kwargs: getattr(torch, name)(*args, **kwargs)


def described(name):
    def call(torch, args, kwargs):
        result = getattr(torch, name)(*args, **kwargs)
        return result.shape, result.dtype, result.layout, result.device.type

    return call


@samples("sparse_coo_tensor")
def coo(name):
    call, indices, values = by_keywords(name), [[0, 2, 0], [1, 0, 1]], torch.tensor([1.5, 2, -3], dtype=torch.float64)
    checked = {"check_invariants": True}
    for index in (indices, torch.tensor(indices), torch.tensor(indices).int(), torch.tensor(indices) + 0.5):
        for data in ([1, 2, 3], [1.5, 2, 3], [True, False, True], values.clone().requires_grad_(), M[:3]):
            yield call, (index, data), {}
    for options in OPTIONS:
        yield call, (indices, values, (3, 4)), options
    yield described(name), (indices, values, (3, 2)), {"device": "meta"}
    yield described(name), (indices, values, (2**40, 2**20)), {}
    yield call, (), {"size": (2, 3), "dtype": torch.int32}
    yield call, (), {"indices": indices, "values": values, "size": [3, 2]}
    yield call, (torch.empty(2, 0), []), {}
    yield call, (torch.empty(1, 0), torch.empty(0, 2), (0, 2)), {}
    yield call, (torch.empty(0, 2), [1.0, 2.0], ()), {}
    yield call, ([[1]], 2.0), {}
    yield call, ([[0, 1]], [1, 2], (2,)), {"is_coalesced": True}
    for size in ((3,), (3, 2, 1), (2, 2), (3, -2), (3.0, 2.0)):
        yield call, (indices, values, size), checked
    for args in ((indices, values[:2]), ([0, 1, 2], values), ([[0, -1, 0]], values), (indices, M[:3], (3, 2, 5))):
        yield call, args, checked
    yield call, (indices, values, (3, 2)), checked | {"is_coalesced": True}
    yield call, (indices, values.to_sparse()), {}
    yield call, (indices, "abc"), {}


def parts(x):
    by_row = x.layout in (torch.sparse_csr, torch.sparse_bsr)
    return *((x.crow_indices(), x.col_indices()) if by_row else (x.ccol_indices(), x.row_indices())), x.values()


@samples(*(f"sparse_{kind}_tensor" for kind in ("csr", "csc", "bsr", "bsc", "compressed")))
def compressed(name):
    call, kind = by_keywords(name), name.split("_")[1]
    for form in (FORMS[key] for key in ("csr", "csc", "bsr", "bsc") if kind in (key, "compressed")):
        chosen = {"layout": form(M).layout} if kind == "compressed" else {}
        for x in (form(M), form(M[:2]), hybrid(form), form(torch.stack([M, -M])), form(M * 0)):
            pointers, indices, values = parts(x)
            yield call, (pointers, indices, values.clone().requires_grad_(), x.shape), chosen
            yield call, (pointers.int(), indices.int(), values), chosen
        pointers, indices, values = valid = parts(form(M))
        yield call, [part.tolist() for part in valid], chosen
        yield described(name), (*valid, (4, 4)), chosen | {"device": "meta"}
        for options in (*OPTIONS, *({"layout": layout} for layout in LAYOUTS[:3] if kind != "compressed")):
            yield call, (*valid, (4, 4)), chosen | options
        for args in (
            *((*valid, size) for size in ((4,), (2, 2), (6, 6), (4, 4, 2), (4, -4))),
            (pointers.int(), indices, values, (4, 4)),
            (pointers.float(), indices.float(), values, (4, 4)),
            (pointers + 1, indices, values, (4, 4)),
            (pointers, indices - 1, values, (4, 4)),
            (pointers, indices.flip(0), values, (4, 4)),
            (pointers, indices, values[1:], (4, 4)),
            (pointers[None], indices, values, (4, 4)),
        ):
            yield call, args, chosen | {"check_invariants": True}
    for layout in (None, torch.strided, torch.sparse_coo) if kind == "compressed" else ():
        yield call, parts(M.to_sparse_csr()), {"layout": layout}


@samples(*(f"_sparse_{kind}_tensor_unsafe" for kind in ("coo", "csr", "csc", "bsr", "bsc", "compressed")))
def unsafe(name):
    kind = name.split("_")[2]
    x = FORMS.get(kind, FORMS["csc"])(M)
    args = (x.indices(), x.values()) if x.is_sparse else parts(x)
    options = {"dtype": x.dtype, "layout": x.layout}
    yield lambda torch, args, kwargs: getattr(torch.ops.aten, name)(*args, **kwargs), (*args, [4, 4]), options


@samples("zeros", "empty")
def without_entries(name):
    def call(torch, size, kwargs):
        return getattr(torch, name)(size, **kwargs).zero_()

    for layout in LAYOUTS:
        for size in ((4, 6), (0, 2), (2, 4, 6), (3,), (), (2, -1)):
            yield call, size, {"layout": layout}
    for options in OPTIONS:
        for layout in LAYOUTS[1:3] if "requires_grad" not in options else ():
            yield call, (2, 3), options | {"layout": layout}


@samples("to_sparse_coo")
def to_sparse_coo():
    for x in (M, M.clone().requires_grad_(), M[0, 1], *(FORMS[key](M) for key in ("coo", "uncoalesced", "csr", "csc"))):
        yield lambda _, x: x.to_sparse_coo(), x


@samples("resize_as_")
def resize_as():
    for template in (torch.ones(5, 6).to_sparse(), torch.ones(2, 2).to_sparse(), torch.ones(5, 6)):
        yield lambda _, x, template: x.resize_as_(template), M.to_sparse(), template
