"""Things to save, built with either library, and ways to save them."""

import io
import zipfile
from collections import Counter, OrderedDict

import atenshim

DTYPES = ("bool", "uint8", "int16", "int64", "uint16", "float16", "bfloat16", "float64", "complex64")


def matrix(torch):
    return torch.tensor([[0.0, 1, 0, 0], [2, 0, 0, 3]])


def sparse_tensors(torch):
    dense = matrix(torch)
    return {
        "coo": dense.to_sparse(),
        "uncoalesced": torch.sparse_coo_tensor([[1, 0, 1]], [1.0, 2, 3], (2**40,)),
        "hybrid": dense.to_sparse(1),
        "no entries": torch.zeros(2, 3).to_sparse(),
        "csr": dense.to_sparse_csr(),
        "int32": torch.sparse_csr_tensor(torch.tensor([0, 1]).int(), torch.tensor([2]).int(), [5.0], (1, 3)),
        "batched csc": torch.stack([dense, dense]).to_sparse_csc(),
        "bsr": dense.to_sparse_bsr((1, 2)),
        "bsc": dense.to_sparse_bsc((2, 1)),
    }


def tensors(torch):
    dense = matrix(torch)
    return {
        **{name: dense.to(getattr(torch, name)) for name in DTYPES},
        **sparse_tensors(torch),
        "0-dim": torch.tensor(2.5),
        "empty": torch.zeros(0, 3),
        "view": dense.t()[1::2],
        "expanded": torch.ones(1).expand(3, 2),
        "conjugate": torch.tensor([1 + 2j]).conj(),
        "requires grad": matrix(torch).requires_grad_(),
        "sparse requires grad": dense.to_sparse_csr().requires_grad_(),
        "parameter": torch.nn.Parameter(matrix(torch)),
        "sparse parameter": torch.nn.Parameter(dense.to_sparse()),
    }


def plain_data():
    return [None, True, -(2**70), 1.5, 2j, "é", b"\xff", b"", bytearray(b"a"), {1}, (), Counter("aa"), OrderedDict(a=1)]


def saved(value, **options):
    atenshim.save(value, file := io.BytesIO(), **options)
    return io.BytesIO(file.getvalue())


def rezipped(file, change=lambda _name, data: data, compression=zipfile.ZIP_STORED):
    """The archive with each record changed, under correct checksums."""
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(result := io.BytesIO(), "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return io.BytesIO(result.getvalue())
