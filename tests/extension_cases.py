"""Calls of the example extension, as `(fn, *inputs)`. Each side finds its own `graphops` under `torch.ops`."""

import atenshim
from atenshim.testing import dense_samples, make_sparse, sparse_samples
from examples.extension import graphops  # noqa: F401 - defines atenshim's side


def segment_max(torch, src, indptr):
    return torch.ops.graphops.segment_max(src, indptr)


def csr_matmul(torch, a, b):
    return torch.ops.graphops.csr_matmul.default(a, b)


def band(torch, n, reach, options):
    return torch.ops.graphops.band(n, reach, **options)


def matrix(rows, columns, dtype=atenshim.float32):
    return make_sparse((rows, columns), nnz=rows * columns, dtype=dtype).to_dense()


def segment_max_cases():
    indptr = atenshim.tensor([0, 0, 3, 4, 4])
    for src in (*dense_samples([atenshim.float64], requires_grad=True), *dense_samples([atenshim.int32])[:2]):
        yield segment_max, src, indptr
    ties = atenshim.tensor([[2.0, -1], [2, -1], [1, -1], [5, 5]], requires_grad=True)
    for pointers in ([0, 3, 4], [0], [0, 5], [-1, 2], [3, 1], [[0, 1]], [0.0, 1.0]):
        yield segment_max, ties, atenshim.tensor(pointers)
    yield segment_max, ties.detach().half(), indptr
    yield segment_max, ties.detach().to_sparse(), indptr


def csr_matmul_cases():
    for a in sparse_samples([atenshim.sparse_csr]):
        yield csr_matmul, a, matrix(3, a.size(-1)).t()
    for dtype in (atenshim.float64, atenshim.bfloat16, atenshim.int64):
        yield csr_matmul, make_sparse((4, 6), atenshim.sparse_csr, dtype=dtype), matrix(6, 2, dtype)
    yield csr_matmul, make_sparse((4, 6), atenshim.sparse_csr), matrix(5, 2)
    yield csr_matmul, make_sparse((4, 6), atenshim.sparse_csc), matrix(6, 2)
    yield csr_matmul, make_sparse((4, 6)), matrix(6, 2)


def band_cases():
    for layout in (None, atenshim.sparse_csr, atenshim.strided):
        for n, reach in ((5, 1), (3, 7), (0, 0), (4, -1), (-1, 0)):
            yield band, n, reach, {"layout": layout}
        yield band, 4, 0, {"layout": layout, "dtype": atenshim.int64}
    yield band, 2.5, 1, {}


CASES = {"segment_max": segment_max_cases, "csr_matmul": csr_matmul_cases, "band": band_cases}
