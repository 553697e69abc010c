"""How each family of ops runs on a whole batch. A rule that meets a case outside its reach raises NotBatchableError."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import atenshim
from atenshim._core.arguments import int_tuple, wrap_dim
from atenshim._core.registry import OPS
from atenshim._core.tensor import Tensor
from atenshim.c10 import Layout, MemoryFormat, ScalarType
from atenshim.func._batched import RULES, Batched, Call, NotBatchableError

Rule = Callable[[Call], Any]


def rule(names: str, takes_sparse: bool = False) -> Callable[[Rule], Rule]:
    """Register a rule for some ops. Unless it `takes_sparse`, it is used only when all operands are strided."""

    def register(batch: Rule) -> Rule:
        def on_strided(call: Call) -> Any:
            require(all(tensor.layout is Layout.Strided for tensor in call.tensors))
            return batch(call)

        RULES.update(dict.fromkeys(names.split(), batch if takes_sparse else on_strided))
        return batch

    return register


def require(condition: bool) -> None:
    if not condition:
        raise NotBatchableError


def require_plain_format(call: Call) -> None:
    """The channels-last formats are for one number of dims, which a batch does not have."""
    formats = [arg for arg in (*call.args, *call.kwargs.values()) if isinstance(arg, MemoryFormat)]
    require(all(format in (MemoryFormat.Contiguous, MemoryFormat.Preserve) for format in formats))


def only_input(call: Call) -> Batched:
    """The first tensor, which must be the only batched one."""
    first, *others = call.tensors
    require(call.level.owns(first) and not any(map(call.level.owns, others)))
    assert isinstance(first, Batched)
    return first


def aligned(call: Call, tensor: Tensor, ndim: int) -> Tensor:
    """A tensor that broadcasts against a batch of `ndim`-dim samples as its samples do against one of them."""
    if not call.level.owns(tensor):
        return tensor
    batch = call.level.batch_of(tensor)
    return batch[(slice(None), *[None] * (ndim - tensor.ndim))] if tensor.ndim < ndim else batch


def on_blank(call: Call, shape: tuple[int, ...] | None = None) -> Any:
    """The call's result on operands that take no memory. It shows what the call does to a sample's shape."""

    def blank(tensor: Any) -> Any:
        if not isinstance(tensor, Batched):
            return tensor
        return atenshim.zeros((), dtype=tensor.dtype).expand(tensor._shape if shape is None else shape)

    return call.func(*map(blank, call.args), **{name: blank(arg) for name, arg in call.kwargs.items()})


# Pointwise ops.

_POINTWISE = [name for op in OPS.values() if op.elementwise for name in (op.name, f"{op.name}_")]


@rule(" ".join([*_POINTWISE, "copy_", "zero_", "frexp"]))
def pointwise(call: Call) -> Any:
    ndim = max(tensor.ndim for tensor in call.tensors)
    require(not call.writes or call.args[0].ndim == ndim)
    wide = [tensor.dtype for tensor in call.tensors if tensor.ndim and tensor.dtype is not ScalarType.Bool]

    def operand(tensor: Tensor) -> Tensor:
        # A 0-dim operand yields to the dtype of the others. With a batch dim it would not, so that is settled here.
        if not ndim:
            return call.level.batch_of(tensor)
        if wide and not tensor.ndim and call.level.owns(tensor) and tensor.dtype not in (*wide, ScalarType.Bool):
            like = atenshim.empty(1, dtype=wide[0]), atenshim.empty((), dtype=tensor.dtype)
            tensor = tensor.to(atenshim.result_type(*like))
        return aligned(call, tensor, ndim)

    return call.mapped(operand)


@rule("masked_fill masked_fill_ fill_")
def filling(call: Call) -> Any:
    input, value = call.named["input"], call.named["value"]
    if not isinstance(value, Tensor):
        return pointwise(call)
    require(not value.ndim)
    filled = value.to(input.dtype).where(call.named["mask"], input) if "mask" in call.named else value
    return input.copy_(filled) if call.writes else filled


@rule("clone detach alias contiguous real imag conj resolve_conj positive view_as_real view_as_complex one_hot")
@rule("zeros_like ones_like empty_like full_like")
def unchanged(call: Call) -> Any:
    input = only_input(call)
    require_plain_format(call)
    require(call.name != "one_hot" or call.named["num_classes"] != -1)
    return call.mapped(lambda tensor: input.batch if tensor is input else tensor)


@rule("to type_as _to_copy", takes_sparse=True)
def conversion(call: Call) -> Any:
    require_plain_format(call)
    result = call.mapped(lambda tensor: call.level.batch_of(tensor) if call.level.owns(tensor) else tensor)
    return result if call.level.owns(call.tensors[0]) else result.batch


@rule("to_dense")
def already_dense(call: Call) -> Any:
    return call.named["input"].to(call.named.get("dtype"))


@rule("new_zeros new_ones new_full new_empty")
def factory(call: Call) -> Any:
    only_input(call)
    return call.result(call.level.batch_of(on_blank(call)).clone())


# Shapes.


@rule("view reshape view_as reshape_as flatten unflatten ravel squeeze unsqueeze")
def reshaping(call: Call) -> Any:
    input, blank = call.tensors[0], on_blank(call)
    require(blank.dtype is input.dtype)
    if not call.level.owns(input):
        return input.reshape(blank.shape)
    reshape = Tensor.view if call.name.startswith("view") else Tensor.reshape
    return call.result(reshape(call.level.batch_of(input), call.level.size, *blank.shape))


@rule("expand expand_as broadcast_to")
def expanding(call: Call) -> Any:
    input, shape = call.tensors[0], on_blank(call).shape
    if not call.level.owns(input):
        return input.expand(shape)
    return call.result(aligned(call, input, len(shape)).expand(call.level.size, *shape))


@rule("permute transpose t movedim")
def permuting(call: Call) -> Any:
    input = only_input(call)
    order = on_blank(call, tuple(range(1, input.ndim + 1))).shape  # each dim is known by its size
    return call.result(input.batch.permute(0, *order))


@rule("t_ transpose_ squeeze_ unsqueeze_")
def reshaping_in_place(call: Call) -> Any:
    vars(call.args[0]).update(vars(OPS[call.name[:-1]].call(*call.args, **call.kwargs)))
    return call.args[0]


@rule("repeat")
def repeating(call: Call) -> Any:
    input, times = only_input(call), int_tuple(call.args[1:], call.kwargs.get("repeats"))
    require(len(times) >= input.ndim)
    return call.result(aligned(call, input, len(times)).repeat(1, *times))


@rule("flip")
def flipping(call: Call) -> Any:
    input = only_input(call)
    return call.result(input.batch.flip(shifted(int_tuple(call.args[1:], call.kwargs.get("dims")), input.ndim)))


# Ops that are told their dims.

_DIM_NAMES = ("dim", "dims", "dim1", "dim2", "dimension")


def shifted(dims: Any, ndim: int) -> Any:
    """A sample's dim or dims, as the batch's."""
    require(ndim > 0 and dims is not None and not isinstance(dims, bool | Tensor) and dims not in ((), []))
    return [shifted(dim, ndim) for dim in dims] if isinstance(dims, tuple | list) else wrap_dim(dims, ndim) + 1


def along_dims(call: Call, batch_of: Callable[[Tensor], Tensor], ndim: int, **changes: Any) -> Any:
    named = call.named | changes
    for name, arg in named.items():
        if name in _DIM_NAMES:
            named[name] = shifted(arg, ndim)
        elif isinstance(arg, Tensor):
            named[name] = batch_of(arg)
    return call.result(call.func(**named))


@rule("select narrow slice unbind split split_with_sizes chunk unfold diagonal roll repeat_interleave index_fill")
@rule("sort argsort topk kthvalue mode cumsum cumprod cummax cummin logcumsumexp softmax log_softmax index_select")
def with_dims(call: Call) -> Any:
    if call.name == "index_select" and call.level.owns(index := call.named["index"]) and index.ndim == 1:
        require(call.named["input"].ndim > 0)
        return call.named["input"].movedim(call.named["dim"], 0)[index].movedim(0, call.named["dim"])
    input = only_input(call)
    return along_dims(call, lambda tensor: input.batch if tensor is input else tensor, input.ndim)


@rule("diag_embed")
def embedding_diagonals(call: Call) -> Any:
    return along_dims(call, call.level.batch_of, only_input(call).ndim + 1)


@rule("sum mean nansum nanmean prod amax amin aminmax argmax argmin any all count_nonzero logsumexp")
@rule("var std var_mean std_mean linalg_vector_norm median nanmedian")
def reducing(call: Call) -> Any:
    input, dim = only_input(call), call.named["dim"]
    if input.ndim and dim not in (None, (), []):
        return along_dims(call, call.level.batch_of, input.ndim)
    require(dim is None or not (input.ndim and call.name in ("any", "all")))
    keeps = {"keepdim": False} if "keepdim" in call.named else {}
    rows = input.batch.reshape(call.level.size, input.numel())
    result = along_dims(call, lambda _: rows, 1, dim=0 if input.ndim or dim in (None, (), []) else dim, **keeps)
    if "median" in call.name and dim is None:
        return result.values
    if not call.named.get("keepdim") or not input.ndim:
        return result
    require(isinstance(result, Tensor))
    return result.reshape([1] * input.ndim)


@rule("max min")
def extremum(call: Call) -> Any:
    require(len(call.tensors) == 1 and call.named["dim"] is not None)  # the other forms are composites
    return with_dims(call)


@rule("cat stack")
def joining(call: Call) -> Any:
    ndim = call.tensors[0].ndim
    require(all(tensor.ndim == ndim for tensor in call.tensors))
    tensors = list(map(call.level.batch_of, call.tensors))
    return along_dims(call, call.level.batch_of, ndim + (call.name == "stack"), tensors=tensors)


@rule("gather take_along_dim scatter scatter_add scatter_reduce scatter_ scatter_add_ scatter_reduce_ linalg_cross")
def cell_by_cell(call: Call) -> Any:
    ndim = call.tensors[0].ndim
    require(all(tensor.ndim == ndim for tensor in call.tensors))
    return along_dims(call, call.level.batch_of, ndim)


@rule("index_add index_copy index_reduce index_add_ index_copy_ index_reduce_")
def with_shared_index(call: Call) -> Any:
    index, ndim = call.named["index"], call.named["input"].ndim
    require(not call.level.owns(index) and call.named["source"].ndim == ndim)
    return along_dims(call, lambda tensor: tensor if tensor is index else call.level.batch_of(tensor), ndim)


# Indexing. The batch dim goes last, where neither a key nor NumPy's placing of advanced indices disturbs it.


def _with_last_dim(call: Call) -> tuple[Tensor, tuple[Any, ...]]:
    input, key = call.args[:2]
    key = key if isinstance(key, tuple) else (key,)
    require(call.level.owns(input) and not any(map(call.level.owns, key)))
    if not any(item is ... for item in key):
        key = (*key, ...)
    return input.batch.movedim(0, -1), (*key, slice(None))


@rule("__getitem__")
def reading(call: Call) -> Any:
    input, key = call.args
    indices = key if isinstance(key, tuple) else (key,)
    if not any(map(call.level.owns, indices)):
        batch, key = _with_last_dim(call)
        return call.result(batch[key].movedim(-1, 0))
    require(all(isinstance(index, Tensor) and index.dtype in (ScalarType.Long, ScalarType.Int) for index in indices))
    if call.level.owns(input):
        input, indices = input.batch, (call.level.wrap(atenshim.arange(call.level.size)), *indices)
    ndim = max(index.ndim for index in indices)
    return call.result(input[tuple(aligned(call, index, ndim) for index in indices)])


@rule("__setitem__")
def writing(call: Call) -> None:
    (batch, key), value = _with_last_dim(call), call.args[2]
    batch[key] = call.level.batch_of(value).movedim(0, -1) if isinstance(value, Tensor) else value


@rule("embedding")
def looking_up(call: Call) -> Any:
    named = call.named
    require(not named["scale_grad_by_freq"])
    if not call.level.owns(named["weight"]):
        return call.result(call.func(**named | {"indices": named["indices"].batch}))
    require(named["padding_idx"] == -1 and not named["sparse"])
    return named["weight"][named["indices"]]


# Products and linear algebra, which take leading dims for a batch already.

_PRODUCT_DIMS = {"mm": (2, 2), "mv": (2, 1), "dot": (1, 1), "bmm": (3, 3), "_sparse_mm": (2, 2)}


@rule("matmul mm mv dot bmm _sparse_mm", takes_sparse=True)
def product(call: Call) -> Any:
    (left, right), level = list(call.named.values())[:2], call.level
    dims = left.ndim, right.ndim
    require(min(dims) > 0 and dims == _PRODUCT_DIMS.get(call.name, dims) and not call.named.get("reduce"))
    require(call.name != "bmm" or len(left) == len(right))
    if right.layout is Layout.Strided and not level.owns(left) and dims[0] == 2 >= dims[1]:
        columns = right.batch.movedim(0, 1)  # one product for all samples, so a sparse matrix is read once
        multiply = call.func if call.name == "_sparse_mm" else atenshim.matmul
        return call.result(multiply(left, columns.flatten(1)).unflatten(1, columns.shape[1:]).movedim(1, 0))
    require(left.layout is Layout.Strided and call.name != "_sparse_mm")
    if not level.owns(right) and dims[1] <= 2:
        return call.result(left.batch @ right)
    require(right.layout is Layout.Strided)
    left, right = left.unsqueeze(0) if dims[0] == 1 else left, right.unsqueeze(1) if dims[1] == 1 else right
    result = call.result(aligned(call, left, max(*dims, 2)) @ aligned(call, right, max(*dims, 2)))
    result = result.squeeze(-2) if dims[0] == 1 else result
    return result.squeeze(-1) if dims[1] == 1 else result


@rule("linear", takes_sparse=True)
def affine(call: Call) -> Any:
    input, weight, bias = call.named.values()
    return input @ weight.t() if bias is None else input @ weight.t() + bias


@rule("tril triu linalg_det linalg_slogdet linalg_inv linalg_inv_ex linalg_cholesky linalg_cholesky_ex linalg_qr")
@rule("linalg_eigh linalg_eigvalsh linalg_eig linalg_eigvals linalg_svd linalg_svdvals linalg_pinv linalg_lu")
@rule("linalg_matrix_exp linalg_matrix_power linalg_solve_triangular cholesky_solve cholesky_inverse cdist")
@rule("det logdet slogdet inverse")
def on_matrices(call: Call) -> Any:
    ndims = [tensor.ndim for tensor in call.tensors]
    require(min(ndims) >= 2 and (call.name != "linalg_pinv" or len(ndims) == 1))  # its others are tolerances
    return call.mapped(lambda tensor: aligned(call, tensor, max(ndims)))


@rule("linalg_solve")
def solving(call: Call) -> Any:
    matrix, sides, left = call.named.values()
    if left and matrix.ndim > 1 and (sides.ndim == 1 or sides.shape == matrix.shape[:-1]):
        return call.func(matrix, sides.unsqueeze(-1)).squeeze(-1)
    ndim = max(matrix.ndim, sides.ndim)
    require(min(matrix.ndim, sides.ndim) >= 2)
    # With as many dims as the matrices, the sides cannot be mistaken for a batch of vectors.
    return call.mapped(lambda tensor: call.level.batch_of(tensor[(None,) * (ndim - tensor.ndim)]))


@rule("layer_norm rms_norm constant_pad_nd")
def on_last_dims(call: Call) -> Any:
    weight, bias = call.named.get("weight"), call.named.get("bias")
    if call.level.owns(weight) or call.level.owns(bias):  # as for each sample's gradient
        result = call.func(**{name: None if name in ("weight", "bias") else arg for name, arg in call.named.items()})
        result = result if weight is None else result * weight
        return result if bias is None else result + bias
    input, dims = only_input(call), list(call.named.values())[1]
    require(len(int_tuple([dims])) <= input.ndim * (2 if call.name == "constant_pad_nd" else 1))
    return call.mapped(lambda tensor: input.batch if tensor is input else tensor)
