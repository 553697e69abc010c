"""The port of graphops.cpp. Importing it defines `atenshim.ops.graphops`."""

import numpy as np

from atenshim import autograd, library
from atenshim import ops as at
from atenshim.c10 import (
    AT_DISPATCH_ALL_TYPES,
    AT_DISPATCH_FLOATING_TYPES,
    TORCH_CHECK,
    TORCH_CHECK_INDEX,
    TORCH_CHECK_VALUE,
)

size_t = np.uint64  # an unsigned subscript skips the check for a negative one


@at.loop(cache=True)
def segment_max_loop(x, ptr, best, where):
    for segment in range(len(ptr) - 1):
        best_row, where_row = best[segment], where[segment]
        for row in range(ptr[segment], ptr[segment + 1]):
            x_row = x[row]
            first = row == ptr[segment]
            for k in range(len(x_row)):
                if first or x_row[k] > best_row[k]:
                    best_row[k] = x_row[k]
                    where_row[k] = row


def segment_max(src, indptr):
    """The largest of each segment of rows, and the row that it came from. The first of equal values wins.

    An empty segment gives 0, and the row src.size(0).
    """
    src_arg, indptr_arg = at.TensorArg(src, "src", 1), at.TensorArg(indptr, "indptr", 2)
    at.checkDim("segment_max", src_arg, 2)
    at.checkDim("segment_max", indptr_arg, 1)
    at.checkScalarType("segment_max", indptr_arg, at.kLong)
    rows, width, segments = src.size(0), src.size(1), indptr.numel() - 1
    TORCH_CHECK(segments >= 0, "indptr must not be empty")
    TORCH_CHECK_INDEX(indptr.min().item() >= 0 and indptr.max().item() <= rows, "indptr must lie in [0, ", rows, "]")

    src_c, indptr_c = src.contiguous(), indptr.contiguous()
    out = at.zeros([segments, width], src.options())
    arg = at.full([segments, width], rows, indptr.options())
    scalar_t = AT_DISPATCH_ALL_TYPES(src.scalar_type(), "segment_max")
    x, ptr = src_c.accessor(scalar_t, 2), indptr_c.data_ptr(at.kLong)
    segment_max_loop(x, ptr, out.accessor(scalar_t, 2), arg.accessor(at.kLong, 2))
    return out, arg


class SegmentMax(autograd.Function):
    @staticmethod
    def forward(ctx, src, indptr):
        out, arg = segment_max(src, indptr)
        ctx.rows = src.size(0)
        ctx.save_for_backward(arg)
        ctx.mark_non_differentiable(arg)
        return out, arg

    @staticmethod
    def backward(ctx, grad_out, _grad_arg):
        (arg,) = ctx.saved_tensors
        # The extra row takes the gradients of empty segments.
        grad_src = at.zeros([ctx.rows + 1, arg.size(1)], grad_out.options())
        return grad_src.scatter_add_(0, arg, grad_out).narrow(0, 0, ctx.rows), None


@at.loop(cache=True)
def csr_matmul_loop(begin, end, ptr, index, weight, x, y, width):
    for row in range(begin, end):
        y_row = size_t(row * width)
        for entry in range(size_t(ptr[row]), size_t(ptr[row + 1])):
            x_row = size_t(index[entry] * width)
            w = weight[entry]
            for k in range(size_t(width)):
                y[y_row + k] += w * x[x_row + k]


def csr_matmul(a, b):
    """A CSR matrix times a dense one."""
    TORCH_CHECK(at.is_sparse_csr(a) and at.layout(b) == at.kStrided, "csr_matmul takes a CSR and a strided matrix")
    TORCH_CHECK(a.dim() == 2 and a.dense_dim() == 0 and b.dim() == 2, "csr_matmul takes matrices")
    TORCH_CHECK(a.size(1) == b.size(0), "cannot multiply ", a.sizes(), " by ", b.sizes())
    TORCH_CHECK(a.scalar_type() == b.scalar_type(), "the dtypes differ")
    rows, width = a.size(0), b.size(1)

    crow, col = a.crow_indices().to(at.kLong).contiguous(), a.col_indices().to(at.kLong).contiguous()
    opmath = at.toOpMathType(a.scalar_type())
    values, b_c = a.values().to(opmath).contiguous(), b.to(opmath).contiguous()
    out = at.zeros([rows, width], b_c.options())
    row_cost = max(width * a._nnz() // max(rows, 1), 1)
    scalar_t = AT_DISPATCH_FLOATING_TYPES(opmath, "csr_matmul")
    ptr, index = crow.data_ptr(at.kLong), col.data_ptr(at.kLong)
    weight, x, y = values.data_ptr(scalar_t), b_c.data_ptr(scalar_t), out.data_ptr(scalar_t)
    at.parallel_for(0, rows, at.internal.GRAIN_SIZE // row_cost, csr_matmul_loop, ptr, index, weight, x, y, width)
    return out.to(a.scalar_type())


@at.loop(cache=True)
def band_starts_loop(n, reach, starts):
    for row in range(n):
        starts[row + 1] = starts[row] + min(row + reach + 1, n) - max(row - reach, 0)


@at.loop(cache=True)
def band_indices_loop(n, reach, starts, index):
    for row in range(n):
        shift = max(row - reach, 0) - starts[row]
        for entry in range(size_t(starts[row]), size_t(starts[row + 1])):
            index[0, entry] = row
            index[1, entry] = shift + np.int64(entry)


def band(n, reach, *, dtype, layout):
    """An n x n matrix with ones within `reach` of the diagonal, in COO or CSR. A negative reach gives no entries."""
    options = at.TensorOptions().dtype(dtype or at.kFloat).layout(layout or at.kSparse)
    TORCH_CHECK_VALUE(n >= 0, "n must not be negative, but is ", n)
    TORCH_CHECK(options.is_sparse() or options.is_sparse_csr(), "band makes COO or CSR, not ", options.layout())
    if reach < 0:
        return at.zeros([n, n], options)

    starts = np.zeros(n + 1, np.int64)
    band_starts_loop(n, reach, starts)
    nnz = starts[n]
    indices = at.from_blob(np.empty(2 * nnz, np.int64), [2, nnz])  # unlike at::empty, at.empty zeroes its memory
    band_indices_loop(n, reach, starts, indices.accessor(at.kLong, 2))

    values = at.ones([nnz], options.layout(at.kStrided))
    if options.is_sparse():
        return at.sparse_coo_tensor(indices, values, [n, n], options, is_coalesced=True)
    crow = at.from_blob(starts, [n + 1], at.kLong).clone()
    return at.sparse_csr_tensor(crow, indices.select(0, 1), values, [n, n], options)


m = library.Library("graphops", "DEF")
m.define("segment_max(Tensor src, Tensor indptr) -> (Tensor, Tensor)")
m.define("csr_matmul(Tensor a, Tensor b) -> Tensor")
m.define("band(int n, int reach, *, ScalarType? dtype=None, Layout? layout=None) -> Tensor")
m.impl("segment_max", segment_max, "CPU")
m.impl("segment_max", SegmentMax.apply, "Autograd")
m.impl("csr_matmul", csr_matmul, "SparseCsrCPU")
m.impl("band", band, "CompositeExplicitAutograd")
