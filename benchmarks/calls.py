"""What is timed: each call as a torch program spells it, and SciPy's or NumPy's best spelling if there is one.

Parameters name operands: `x16` has 16 columns and a row per column of the matrix, `y16` a row per row, `e16` a row
per entry, and `yt16` is transposed. A `fresh` call gets new sparse operands every time, so no cache hides its cost.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as spl


class Call(NamedTuple):
    torch: Callable
    scipy: Callable | None = None
    fresh: bool = True


def reused(torch, scipy=None):
    return Call(torch, scipy, fresh=False)


def product(name, torch, scipy=None, scipy_on_reuse=None):
    return {f"{name}, first use": Call(torch, scipy), f"{name}, reused": reused(torch, scipy_on_reuse or scipy)}


def backward(result, *variables):
    result.backward(result.detach())
    gradients = [variable.grad for variable in variables]
    for variable in variables:
        variable.grad = None
    return gradients[-1]


def mm_and_backward(torch, csr, x16):
    return backward(torch.sparse.mm(csr.requires_grad_(), x16.requires_grad_()), csr, x16)


def scipy_index_add(shape, targets, e16):
    ones = np.ones(len(targets), e16.dtype)
    return sp.csc_array((ones, targets, np.arange(len(targets) + 1)), (shape[1], len(targets))) @ e16


LARGE = {
    "build + coalesce": Call(
        lambda torch, edges, weights, shape: torch.sparse_coo_tensor(edges, weights, shape).coalesce(),
        lambda edges, weights, shape: sp.csr_array((weights, tuple(edges)), shape),
    ),
    "COO to CSR": Call(lambda coo: coo.to_sparse_csr(), lambda coo: coo.tocsr()),
    "CSR to CSC": Call(lambda csr: csr.to_sparse_csc(), lambda csr: csr.tocsc()),
    **product("CSR @ vector", lambda csr, vector: csr @ vector, lambda csr, vector: csr @ vector),
    **product("CSR @ 16 columns", lambda csr, x16: csr @ x16, lambda csr, x16: csr @ x16),
    **product("CSR @ 48 columns", lambda csr, x48: csr @ x48, lambda csr, x48: csr @ x48),
    **product("COO @ 48 columns", lambda coo, x48: coo @ x48, lambda coo, x48: coo @ x48, lambda csr, x48: csr @ x48),
    **product("CSR.t() @ 48 columns", lambda csr, y48: csr.t() @ y48, lambda csr, y48: csr.T @ y48),
    **product("16 rows @ CSR", lambda csr, yt16: yt16 @ csr, lambda csr, yt16: yt16 @ csr),
    **product("mm forward + backward", mm_and_backward),
    'mm, reduce="amax"': Call(lambda torch, csr, x48: torch.sparse.mm(csr, x48, "amax")),
    "sampled_addmm": Call(lambda torch, csr, y48, xt48: torch.sparse.sampled_addmm(csr, y48, xt48)),
    "CSR @ CSR": Call(lambda csr: csr @ csr, lambda csr: csr @ csr),
    "CSR + CSR": Call(lambda csr, other_csr: csr + other_csr, lambda csr, other_csr: csr + other_csr),
    "CSR * CSR": Call(lambda csr, other_csr: csr * other_csr, lambda csr, other_csr: csr * other_csr),
    "COO sum over dim 0": Call(lambda torch, coo: torch.sparse.sum(coo, 0), lambda csr: csr.sum(0)),
    "row sums": Call(lambda csr: csr.sum(1, keepdim=True), lambda csr: csr.sum(1)[:, None]),
    "softmax": Call(lambda torch, coo: torch.sparse.softmax(coo, 1)),
    "index_select of CSR rows": Call(lambda csr, picks: csr.index_select(0, picks), lambda csr, picks: csr[picks]),
    "index_select of COO rows": Call(
        lambda coo, picks: coo.index_select(0, picks), lambda coo, picks: coo.tocsr()[picks]
    ),
    "index_add, 16 columns": reused(
        lambda x16, targets, e16: x16.new_zeros(x16.shape).index_add_(0, targets, e16), scipy_index_add
    ),
    "sqrt": Call(lambda csr: csr.sqrt(), lambda csr: csr.sqrt()),
    "tanh": Call(lambda coo: coo.tanh(), lambda csr: csr.tanh()),
}

SPMM = {
    "CSR @ 16 columns": reused(lambda csr, x16: csr @ x16, lambda csr, x16: csr @ x16),
    "CSR @ 64 columns": reused(lambda csr, x64: csr @ x64, lambda csr, x64: csr @ x64),
    "uncoalesced COO @ 16 columns": reused(lambda unsorted, x16: unsorted @ x16, lambda csr, x16: csr @ x16),
    "uncoalesced COO @ 64 columns": reused(lambda unsorted, x64: unsorted @ x64, lambda csr, x64: csr @ x64),
}


def checked_scipy_csr(parts, shape):
    matrix = sp.csr_array((parts[2], parts[1], parts[0]), shape)
    matrix.check_format()
    return matrix if matrix.has_canonical_format else None


OTHER_SPARSE = {
    "build CSR, with checks": Call(
        lambda torch, parts, shape: torch.sparse_csr_tensor(*parts, shape, check_invariants=True), checked_scipy_csr
    ),
    "CSR @ 7 columns": reused(lambda csr, x7: csr @ x7, lambda csr, x7: csr @ x7),
    "CSR @ 100 columns": reused(lambda csr, x100: csr @ x100, lambda csr, x100: csr @ x100),
    "CSC @ 33 columns": Call(lambda csc, x33: csc @ x33, lambda csc, x33: csc @ x33),
    "CSC @ vector": Call(lambda csc, vector: csc @ vector, lambda csc, vector: csc @ vector),
    "BSR @ 16 columns": reused(lambda bsr, x16: bsr @ x16[: bsr.shape[1]], lambda bsr, x16: bsr @ x16[: bsr.shape[1]]),
    "uncoalesced COO @ vector": Call(
        lambda unsorted, vector: unsorted @ vector, lambda unsorted, vector: unsorted @ vector
    ),
    "CSR to COO": Call(lambda csr: csr.to_sparse(), lambda csr: csr.tocoo()),
    "CSR to BSR": Call(
        lambda csr: csr[: len(csr) // 2 * 2, : len(csr) // 2 * 2].to_sparse_bsr((2, 2)),
        lambda csr: csr[: csr.shape[0] // 2 * 2, : csr.shape[0] // 2 * 2].tobsr((2, 2)).sorted_indices(),
    ),
    "transpose + coalesce": Call(lambda coo: coo.t().coalesce(), lambda coo: coo.T.tocsr()),
    "COO + COO": Call(lambda coo, other_coo: coo + other_coo, lambda coo, other_coo: coo + other_coo),
    "COO * COO": Call(lambda coo, other_coo: coo * other_coo, lambda coo, other_coo: coo * other_coo),
    "maximum": Call(lambda csr, other_csr: csr.maximum(other_csr), lambda csr, other_csr: csr.maximum(other_csr)),
    "times a number": Call(lambda csr: csr * 2.5, lambda csr: csr * 2.5),
    "scale columns": Call(lambda csr, vector: csr * vector, lambda csr, vector: csr * vector),
    "compare": Call(lambda csr: csr > 1, lambda csr: csr > 1),
    "sum of all": Call(lambda csr: csr.sum(), lambda csr: csr.sum()),
    "row maxima": Call(lambda csr: csr.amax(1), lambda csr: csr.max(1)),
    "row argmax": Call(lambda csr: csr.argmax(1), lambda csr: csr.argmax(1)),
    "row norms": Call(lambda csr: csr.norm(2, 1), lambda csr: spl.norm(csr, axis=1)),
    "slice of rows": Call(lambda csr: csr[100:-100], lambda csr: csr[100:-100]),
    "slice of columns": Call(lambda csr: csr[:, 100:-100:2], lambda csr: csr[:, 100:-100:2]),
    "CSR columns by index": Call(lambda csr, picks: csr[:, picks], lambda csr, picks: csr[:, picks]),
    "point lookups": Call(lambda csr, edges: csr[edges[0], edges[1]], lambda csr, edges: csr[edges[0], edges[1]]),
    "cat of rows": Call(
        lambda torch, csr, other_csr: torch.cat([csr, other_csr]), lambda csr, other_csr: sp.vstack([csr, other_csr])
    ),
    "cat of COO": Call(
        lambda torch, coo, other_coo: torch.cat([coo, other_coo], 1), lambda coo, other_coo: sp.hstack([coo, other_coo])
    ),
    "reshape": Call(lambda coo: coo.reshape(1, -1), lambda coo: coo.reshape(1, -1)),
    "diagonal": Call(lambda csr: csr.diagonal(), lambda csr: csr.diagonal()),
    "triu": Call(lambda csr: csr.triu(), lambda csr: sp.triu(csr, format="csr")),
    "nonzero": Call(lambda csr: csr.nonzero(), lambda csr: np.transpose(csr.nonzero()).astype(np.int64)),
    "triangular solve": Call(
        lambda torch, csr, y1: torch.triangular_solve(y1, csr * 0.01, unitriangular=True)[0],
        lambda csr, y1: spl.spsolve_triangular(sp.triu(csr * 0.01, format="csr"), y1, lower=False, unit_diagonal=True),
    ),
}


def activation_and_backward(name, *arguments):
    return lambda torch, x64: backward(getattr(torch.nn.functional, name)(x64.requires_grad_(), *arguments), x64)


def optimizer_steps(name, **options):
    def steps(torch, x64, y64):
        (weight := x64.clone()).grad = y64
        optimizer = getattr(torch.optim, name)([weight], **options)
        for _ in range(5):
            optimizer.step()
        return weight

    return steps


DENSE = {
    name: reused(call)
    for name, call in {
        "add": lambda x64, y64: x64 + y64,
        "add a row": lambda x64: x64 + x64[0],
        "scale rows": lambda x64, x1: x64 * x1,
        "exp": lambda x64: x64.exp(),
        "relu": lambda x64: x64.relu(),
        "leaky_relu": lambda torch, x64: torch.nn.functional.leaky_relu(x64),
        "elu": lambda torch, x64: torch.nn.functional.elu(x64),
        "sigmoid": lambda x64: x64.sigmoid(),
        **{f"{name} + backward": activation_and_backward(name) for name in ("relu", "leaky_relu", "elu", "sigmoid")},
        **{f"{name} + backward": activation_and_backward(name, 1) for name in ("softmax", "log_softmax")},
        "cross_entropy + backward": lambda torch, x7, labels: backward(
            torch.nn.functional.cross_entropy(x7.requires_grad_(), labels), x7
        ),
        "divide rows of 4": lambda e4, e1: e4 / e1,
        "scale heads": lambda x64, x4: x64.view(-1, 4, 16) * x4.unsqueeze(-1),
        "head scores + backward": lambda x64, y64: backward(
            (x64.requires_grad_().view(-1, 4, 16) * y64[:1].view(1, 4, 16).requires_grad_()).sum(-1), x64
        ),
        "sum of rows of 4": lambda e4: e4.sum(1),
        "sum of columns of 4": lambda e4: e4.sum(0),
        "amax of rows": lambda x64: x64.amax(1),
        "edges by mask": lambda edges, mask: edges[:, mask],
        "gather numbers": lambda vector, targets: vector[targets],
        "gather rows of 4": lambda x4, targets: x4.index_select(0, targets),
        "scatter_add numbers": lambda vector, targets, weights: vector.scatter_add(0, targets, weights),
        "scatter_add rows of 4": lambda x4, targets, e4: x4.scatter_add(0, targets[:, None].expand_as(e4), e4),
        "scatter amax rows of 4": lambda x4, targets, e4: x4.scatter_reduce(
            0, targets[:, None].expand_as(e4), e4, "amax"
        ),
        "Adam, 5 steps": optimizer_steps("Adam"),
        "SGD with momentum, 5 steps": optimizer_steps("SGD", momentum=0.9),
        "where": lambda torch, x64, y64: torch.where(x64 > 0, x64, y64),
        "clone": lambda x64: x64.clone(),
        "cast": lambda x64: x64.long(),
        "transposing copy": lambda x64: x64.t().contiguous(),
        "cat": lambda torch, x64, y64: torch.cat([x64, y64], 1),
        "sum of rows": lambda x64: x64.sum(1),
        "sum of columns": lambda x64: x64.sum(0),
        "argmax": lambda x64: x64.argmax(1),
        "var": lambda x64: x64.var(0),
        "cumsum": lambda weights: weights.cumsum(0),
        "softmax of short rows": lambda x7: x7.softmax(1),
        "log_softmax": lambda x64: x64.log_softmax(1),
        "layer_norm": lambda torch, x64: torch.nn.functional.layer_norm(x64, (64,)),
        "dropout": lambda torch, x64: (torch.manual_seed(0), torch.nn.functional.dropout(x64))[1],
        "randn": lambda torch, x64: (torch.manual_seed(0), torch.randn_like(x64))[1],
        "matmul": lambda square: square @ square,
        "tall matmul": lambda x64: x64 @ x64[:64, :16],
        "gather rows": lambda x16, targets: x16[targets],
        "gather rows + backward": lambda x16, targets: backward(x16.requires_grad_()[targets], x16),
        "scatter_reduce amax": lambda vector, targets, weights: vector.scatter_reduce(0, targets, weights, "amax"),
        "masked select": lambda x16: x16[x16 > 0],
        "sort": lambda weights: weights.sort().values,
        "topk": lambda x64: x64.topk(5).values,
        "unique": lambda targets: targets.unique(),
        "bincount": lambda targets: targets.bincount(),
    }.items()
}


def chain_and_backward(x16, y16):
    state = x16.requires_grad_()
    for _ in range(20):
        state = (state * y16 + x16).tanh() - state.mean() * 0.1
    return backward(state, x16)


TINY = {
    name: reused(call)
    for name, call in {
        "dense add": lambda vector: vector + vector,
        "dense times a number": lambda vector: vector * 2.0,
        "dense in-place add": lambda x16, y16: x16.add_(y16).ndim,
        "dense relu": lambda x16: x16.relu(),
        "dense sum": lambda x16: x16.sum(),
        "dense matmul": lambda x16, xt16: xt16 @ x16,
        "dense row": lambda x16: x16[3],
        "dense slice": lambda x16: x16[2:9, 1:],
        "dense reshape": lambda x16: x16.reshape(-1),
        "dense transpose": lambda x16: x16.t(),
        "dense rows by index": lambda x16, picks: x16[picks],
        "dense cat": lambda torch, x16, y16: torch.cat([x16, y16]),
        "dense zeros": lambda torch: torch.zeros(3, 4),
        "dense forward + backward": lambda x16, y16: backward((x16.requires_grad_() * y16).relu(), x16),
        "chain of 120 ops + backward": chain_and_backward,
        "CSR @ vector": lambda csr, vector: csr @ vector,
        "COO @ 16 columns": lambda coo, x16: coo @ x16,
        "build + coalesce": lambda torch, edges, weights, shape: torch.sparse_coo_tensor(
            edges.clone(), weights, shape
        ).coalesce(),
        "COO + COO": lambda coo, other_coo: coo + other_coo,
        "COO * number": lambda coo: coo * 2.0,
        "COO relu": lambda coo: coo.relu(),
        "COO transpose": lambda coo: coo.t(),
        "COO sum over a dim": lambda torch, coo: torch.sparse.sum(coo, 0),
        "COO to_dense": lambda coo: coo.to_dense(),
        "COO to CSR": lambda coo: coo.to_sparse_csr(),
        "CSR @ CSR": lambda csr: csr @ csr,
        "sparse softmax": lambda torch, coo: torch.sparse.softmax(coo, 1),
    }.items()
}
