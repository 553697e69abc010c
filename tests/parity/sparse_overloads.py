"""Arguments for each ATen op that has a sparse kernel in torch, by the op's name without a trailing underscore."""

import torch

M = torch.tensor([[0, 2, 0, -1], [0, 0, 0, 0], [0.5, 0, -4, 5], [0, 0.25, 0, 0]], dtype=torch.float64)
K = torch.tensor([[1, 0, 2, 3], [0, 6, 0, 0], [-3, 0, 2, 0], [0, 0, 0, 0]], dtype=torch.float64)
FULL = torch.arange(1.0, 17, dtype=torch.float64).reshape(4, 4) / 4
HYBRID = torch.stack([M, -2 * M], -1)


def uncoalesced(dense, sparse_dim=None):
    sparse = dense.to_sparse(sparse_dim or dense.ndim)
    values = torch.cat([sparse.values() + 1, -torch.ones_like(sparse.values())]).flip(0)
    return torch.sparse_coo_tensor(sparse.indices().repeat(1, 2).flip(1), values, dense.shape)


def narrow_csr(dense):
    csr = dense.to_sparse_csr()
    return torch.sparse_csr_tensor(csr.crow_indices().int(), csr.col_indices().int(), csr.values(), csr.shape)


FORMS = {
    "coo": lambda x: x.to_sparse(),
    "uncoalesced": uncoalesced,
    "csr": lambda x: x.to_sparse_csr(),
    "csr32": narrow_csr,
    "csc": lambda x: x.to_sparse_csc(),
    "bsr": lambda x: x.to_sparse_bsr((2, 2)),
    "bsc": lambda x: x.to_sparse_bsc((2, 2)),
}


def hybrid(form):
    if form is uncoalesced:
        return uncoalesced(HYBRID, 2)
    model = form(M)
    return HYBRID.to_sparse(
        layout=model.layout, blocksize=(2, 2) if "sparse_bs" in str(model.layout) else None, dense_dim=1
    )


def each_kind(*rest):
    """A matrix, a hybrid tensor, a batch and a matrix without entries."""
    return lambda form: [(x, *rest) for x in (form(M), hybrid(form), form(torch.stack([M, -M])), form(M * 0))]


def pairs(form):
    return [
        (form(M), form(K)),
        *[(hybrid(form), hybrid(form))] * form(M).is_sparse,  # torch crashes on compressed ones
        (FULL, form(K)),
        (form(M), FULL),
        (form(M), form(M * 0)),
        (form(M), torch.tensor(2.5)),
    ]


def options(form):
    return {"dtype": torch.float64, "layout": form(M).layout, "device": "cpu"}


def softmax_backward(softmax):
    def arguments(form):
        return [(form(K).to_sparse(), softmax(x, dim), dim, x) for dim in (0, 1) for x in [form(M).to_sparse()]]

    return arguments


def reduce_backward(_form):
    x = M.to_sparse_csr().requires_grad_()
    for reduce in ("sum", "mean", "amax", "amin"):
        winners = torch.ops.aten._sparse_mm_reduce_impl(x, FULL - 2, reduce)[1]
        yield x.detach().float(), K.float(), FULL.float() - 2, reduce, winners, [True, True]


# Each gives tuples of positional arguments, of which a trailing dict holds the keywords.
ARGUMENTS = {
    "_coalesce": lambda _: each_kind()(uncoalesced)[:-1],
    "_coalesced": lambda form: [(form(M), False), (M.to_sparse()._coalesced_(False), True)],
    "_conj_physical": lambda form: [(form(M + 1j * K),)],
    "conj_physical": lambda form: [(form(M + 1j * K),)],
    "_sparse_broadcast_to": lambda form: [(form(M), [2, 4, 4]), (M[:1].to_sparse(), [3, 4])],
    "_sparse_coo_tensor_with_dims": lambda form: [(1, 1, [3, 2], options(form))],
    "_sparse_coo_tensor_with_dims_and_tensors": lambda form: [
        (1, 1, [5, 4], torch.tensor([[4, 0, 1, 0]]), M, options(form))
    ],
    "_sparse_csr_prod": lambda form: [(form(M), dims, True) for dims in ([0], [1], [0, 1])],
    "_sparse_csr_sum": lambda form: [(form(M), dims, True) for dims in ([0], [1], [0, 1])],
    "_sparse_softmax": lambda form: [case for dim in (0, 1) for case in each_kind(dim, False)(form)],
    "_sparse_log_softmax": lambda form: [case for dim in (0, 1) for case in each_kind(dim, False)(form)],
    "_sparse_softmax_backward_data": softmax_backward(torch.sparse.softmax),
    "_sparse_log_softmax_backward_data": softmax_backward(torch.sparse.log_softmax),
    "_sparse_mask_projection": lambda form: [(form(M), form(K)), (M.to_sparse(), form(K), True)],
    "_sparse_mm_reduce_impl": lambda form: [(form(M), FULL - 2, reduce) for reduce in ("sum", "mean", "amax", "amin")],
    "_sparse_mm_reduce_impl_backward": reduce_backward,
    "_sparse_sparse_matmul": lambda form: [(form(M), form(K))],
    "_sparse_sum_backward": lambda form: [
        (M.sum(0).to_sparse(), form(M), [0]),
        (torch.tensor(2.0).double(), form(M), [0, 1]),
    ],
    "_to_sparse": lambda form: [
        (form(M), {"layout": layout})
        for layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)
        if layout != form(M).layout
    ],
    "_to_sparse.sparse_dim": lambda form: [(form(M), 2), (M, 1)],
    "_to_sparse_bsc": each_kind([1, 2]),
    "_to_sparse_bsr": each_kind([2, 1]),
    "add": lambda form: [*pairs(form), (form(M), form(K), {"alpha": -2})],
    "sub": lambda form: [*pairs(form), (form(M), form(K), {"alpha": 3})],
    "mul": lambda form: [*pairs(form), (form(M), FULL[0]), (form(M), FULL[:, :1])],
    "mul.Scalar": each_kind(-1.5),
    "addmm": lambda form: [
        (FULL, form(M), K, {"beta": 0.5, "alpha": 2}),
        (FULL[0], form(M), K),
        (FULL, K, form(M), {"beta": 0}),
        (FULL, form(M), form(K)),
        (form(K), form(M), form(K), {"alpha": 2}),
    ],
    "addmv": lambda form: [(FULL[0], form(M), FULL[1], {"beta": 2, "alpha": -1})],
    "bmm": lambda form: [(form(torch.stack([M, -M])), torch.stack([K, FULL]))],
    "cat": lambda form: [([form(M), form(K)], dim) for dim in (0, -1)] + [([hybrid(form), hybrid(form)], 2)],
    "copy": lambda form: [(form(M), form(-M)), (form(M), form(K)), (form(M).float(), form(-M))],
    "copy_sparse_to_sparse": lambda form: [(form(M), form(K))],
    "div": each_kind(torch.tensor(-3.0)),
    "div.Tensor_mode": lambda form: [
        case
        for mode in (None, "trunc", "floor")
        for case in each_kind(torch.tensor(-1.5), {"rounding_mode": mode})(form)
    ],
    "empty": lambda form: [([3, 4], options(form))] if "sparse_bs" not in str(form(M).layout) else [],
    "fill": each_kind(1.5),
    "floor_divide": each_kind(torch.tensor(1.5)),
    "hspmm": lambda form: [(form(M), FULL), (form(M * 0), FULL)],
    "index_select": lambda form: (
        [case for dim in (0, 1, -1) for case in each_kind(dim, torch.tensor([1, 0, 0]))(form)]
        + [(form(M), 0, torch.tensor([-2]))]
    ),
    "mm": lambda form: [(form(M), FULL), (FULL, form(K)), (form(M), form(K))],
    "mv": lambda form: [(form(M), FULL[1])],
    "nan_to_num": lambda form: [(form(M.where(M != 2, torch.nan).where(M != 5, torch.inf)), 7.0, 8.0)],
    "narrow_copy": lambda form: [case for dim in (0, 1, -1) for case in each_kind(dim, 1, 1)(form)],
    "native_norm": lambda form: [(form(M),), (form(M), 1), (form(M), 3)],
    "native_norm.ScalarOpt_dim_dtype": each_kind(2, [], False, None),
    "norm": each_kind(2, [], False),
    "norm.ScalarOpt_dim_dtype": each_kind(1, [], False, {"dtype": torch.float64}),
    "normal": each_kind(1.0, 2.0),
    "permute": lambda form: [(form(M), [1, 0]), (form(M), [0, 1]), (hybrid(form), [1, 0, 2])],
    "pow": lambda form: [*each_kind(2)(form), (form(M), 3)],
    "resize": lambda form: [(form(M), [6, 6]), (form(M * 0), [2, 6])] * ("sparse_bs" not in str(form(M).layout)),
    "resize_as_sparse": lambda form: [(form(M * 0), form(torch.zeros(6, 8)))],
    "select": lambda form: [case for dim in (0, 1, -1) for case in each_kind(dim, 0)(form)],
    "select_copy": each_kind(1, -1),
    "sparse_mask": lambda form: [(FULL, form(M)), (K.to_sparse(), form(M)), (HYBRID + 1, hybrid(form))],
    "sparse_resize": lambda form: [(form(M), [5, 6], 2, 0), (form(M * 0), [2, 3, 4], 1, 2)],
    "sparse_resize_and_clear": each_kind([2, 3, 4], 2, 1),
    "sparse_sampled_addmm": lambda form: [(form(M), FULL, K, {"beta": beta, "alpha": 2}) for beta in (0, 1, 0.5)],
    "sspaddmm": lambda form: [(form(K), form(M), FULL, {"beta": 2, "alpha": 3})],
    "sum.dim_IntList": lambda form: [
        case for dims in ([0], [1], [-1], [0, 1]) for keep in (False, True) for case in each_kind(dims, keep)(form)
    ],
    "threshold_backward": lambda form: [(form(M * 3), form(M), 0)],
    "triangular_solve": lambda form: [
        (FULL, form(K + 5 * torch.eye(4)), upper, transpose, False)
        for upper in (False, True)
        for transpose in (False, True)
    ],
    "unsqueeze": lambda form: [case for dim in (0, 1, -1) for case in each_kind(dim)(form)],
    "view_as_complex": lambda form: [(hybrid(form),)],
    "view_as_real": lambda form: [(form(M + 1j * K),)],
    "zeros": lambda _: [
        ([3, 4], {"out": M.to_sparse(layout=layout)}) for layout in (torch.sparse_coo, torch.sparse_csr)
    ],
}
ARGUMENTS["div.out_mode"] = ARGUMENTS["div.Tensor_mode"]


def arguments(name, overload, form):
    """Every op that is not in the table takes one tensor."""
    base = name.removesuffix("_")
    for case in ARGUMENTS.get(f"{base}.{overload}", ARGUMENTS.get(base, each_kind()))(form):
        yield (case[:-1], case[-1]) if isinstance(case[-1], dict) else (case, {})
