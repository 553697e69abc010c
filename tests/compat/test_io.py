"""Matrix files: exact round trips, files as people save them, and damaged ones."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import atenshim as torch
from atenshim._files import replacing

SUFFIXES = [".mtx", ".MTX.GZ", ".npz"]
COLLECTION = sorted((Path(__file__).parents[3] / "shared" / "data").glob("*/*.mtx"))
CLEAN = "%%MatrixMarket matrix coordinate real general\n% a comment\n2 3 2\n1 1 1.5\n2 3 -2e3\n"


def parts(tensor):
    stored = tensor.to_sparse_coo().coalesce()
    return stored.shape, stored.indices().tolist(), stored.values().tolist()


def read_text(folder, text):
    (path := folder / "matrix.mtx").write_bytes(text.encode())
    return torch.io.read(path)


@pytest.mark.parametrize("path", COLLECTION, ids=lambda path: path.name)
def test_public_matrices_round_trip(path, tmp_path):
    tensor, expected = torch.io.read(path), scipy.io.mmread(path, spmatrix=False)
    assert tensor._nnz() == expected.nnz and not (tensor.to_scipy() != expected).nnz
    for suffix in (".mtx", ".npz"):
        torch.io.write(tensor, copy := tmp_path / f"copy{suffix}")
        back = torch.io.read(copy)
        assert torch.equal(back.indices(), tensor.indices()) and back.dtype is tensor.dtype
        assert back.values().numpy().tobytes() == tensor.values().numpy().tobytes()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "values",
    [
        torch.tensor([0.1, 0, -torch.inf]),
        torch.tensor([1 / 3, 5e-324, 1e308], dtype=torch.float64),
        torch.tensor([2**63 - 1, 0, -(2**63)]),
        torch.tensor(np.array([2**64 - 1, 0, 1], np.uint64)),
        torch.tensor([1j, 0, 0.1]),
        torch.tensor([True, False, True]),
        torch.tensor([0.1, 0, 3]).bfloat16(),
    ],
    ids=lambda values: str(values.dtype),
)
def test_values_and_stored_zeros_round_trip(tmp_path, suffix, values):
    tensor = torch.sparse_csc_tensor([0, 2, 3], [0, 2, 1], values, (3, 2))
    torch.io.write(tensor, path := tmp_path / f"matrix{suffix}")
    assert parts(torch.io.read(path, dtype=values.dtype)) == parts(tensor)
    assert torch.io.read(path, layout=torch.sparse_csr).layout is torch.sparse_csr
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize(
    "tensor",
    [
        torch.arange(6).reshape(2, 3).T,
        torch.zeros(0, 2),
        torch.zeros(2, 2).to_sparse(),
        torch.zeros(2, 2, dtype=torch.int64).to_sparse(),
    ],
)
def test_dense_and_empty_matrices_round_trip(tmp_path, tensor):
    torch.io.write(tensor, path := tmp_path / "matrix.mtx")
    back = torch.io.read(path)
    assert (back.layout, back.shape, back.to_dense().tolist()) == (
        tensor.layout,
        tensor.shape,
        tensor.to_dense().tolist(),
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("coordinate pattern symmetric\n2 2 1\n2 1", [[0, 1], [1, 0]]),
        ("coordinate integer skew-symmetric\n2 2 1\n2 1 3", [[0, -3], [3, 0]]),
        ("coordinate complex hermitian\n2 2 1\n2 1 0 1", [[0, -1j], [1j, 0]]),
        ("coordinate real symmetric\n3 3 2\n2 1 5\n1 3 6", [[0, 5, 6], [5, 0, 0], [6, 0, 0]]),
        ("coordinate real general\n1 1 2\n1 1 2\n1 1 3", [[5]]),
        ("array real symmetric\n2 2\n1\n2\n3", [[1, 2], [2, 3]]),
        ("array real skew-symmetric\n2 2\n1", [[0, -1], [1, 0]]),
    ],
)
def test_kinds_of_matrix(tmp_path, text, expected):
    assert read_text(tmp_path, f"%%MatrixMarket matrix {text}").to_dense().tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", " \t\n  ")),
        *("\ufeff" + CLEAN, "\n" + CLEAN, CLEAN.rstrip() + " ", CLEAN.upper(), CLEAN.replace(" ", "\t")),
        CLEAN.replace("1.5", "+0.15D+01"),
        CLEAN.replace("comment", "caf\xe9"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read_text(tmp_path, text).to_dense().tolist() == [[1.5, 0, 0], [0, 0, -2000]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "does not start with"),
        (CLEAN.replace("2 3 2", "2 3 999999999999"), "claims 999999999999 entries"),
        ("%%MatrixMarket matrix array real general\n99999 99999\n1\n", "claims 9999800001 entries"),
        ("%%MatrixMarket matrix array real symmetric\n2 2\n1\n\n\n\n2\n", "claims 3 entries"),
        (CLEAN.replace("2 3 2", "2 3 1"), "claims 1 entries"),
        (CLEAN.replace("2 3 2", "2 -3 2"), "header"),
        (CLEAN.replace("real", "text"), "header"),
        (CLEAN.replace("1 1 1.5", "0 1 1.5"), "Line 4.*out of bounds"),
        (CLEAN.replace("1.5", "1,5"), "line 4 is '1 1 1,5'"),
        (CLEAN.replace("1.5", "1.5 7"), "line 4"),
        (CLEAN.replace("real", "integer"), "line 4"),
        (CLEAN[:-2], "line 5"),
        (CLEAN.replace("general", "symmetric"), "must be square"),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 2\n2 1\n", r"both \(2, 1\) and \(1, 2\)"),
    ],
)
def test_damaged_text_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"matrix\.mtx: .*{cause}"):
        read_text(tmp_path, text)


def test_damaged_archives_name_the_file(tmp_path):
    (tmp_path / "cut.mtx.gz").write_bytes(gzip.compress(CLEAN.encode())[:-9])
    (tmp_path / "text.npz").write_text(CLEAN)
    np.savez(tmp_path / "dense.npz", x=np.ones(2))
    np.savez(tmp_path / "index.npz", format="csr", shape=(1, 2), data=[1.0], indices=[5], indptr=[0, 1])
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=path.name):
            torch.io.read(path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "matrix.mtx").write_text(CLEAN)
    with pytest.raises(ValueError, match="holds a matrix"):
        torch.io.write(torch.ones(2), path)
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == CLEAN and os.listdir(tmp_path) == [path.name]


@pytest.mark.skipif(os.name == "nt", reason="POSIX links and modes")
def test_replacing_keeps_links_and_modes(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink() and target.read_bytes() == b"new" and target.stat().st_mode & 0o777 == 0o600
