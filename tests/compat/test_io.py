"""Matrix files: exact round trips, files as people save them, and damaged ones."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import atenshim as torch
from atenshim._files import replacing
from atenshim.io import _matrix_market
from atenshim.io._plain_lines import count_plain_lines

SUFFIXES = [".mtx", ".MTX.GZ", ".mtx.bz2", ".npz"]
CLEAN = "%%MatrixMarket matrix coordinate real general\n% a comment\n2 3 2\n1 1 1.5\n2 3 -2e3\n"


def parts(tensor):
    stored = tensor.to_sparse_coo().coalesce()
    return stored.shape, stored.indices().tolist(), stored.values().tolist()


def read_text(folder, text):
    (path := folder / "matrix.mtx").write_bytes(text.encode())
    return torch.io.read(path)


def test_public_matrices_round_trip(matrix_file, tmp_path):
    tensor, expected = torch.io.read(matrix_file), scipy.io.mmread(matrix_file, spmatrix=False)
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
        torch.zeros(0, 2, dtype=torch.float64),
        *(torch.zeros(0, 2, dtype=dtype) for dtype in (torch.int64, torch.complex128)),
        *(torch.zeros(2, 3, dtype=dtype).to_sparse() for dtype in (torch.float64, torch.int64, torch.complex128)),
    ],
)
def test_dense_and_empty_matrices_round_trip(tmp_path, tensor):
    torch.io.write(tensor, path := tmp_path / "matrix.mtx")
    back = torch.io.read(path)
    assert back.dtype is tensor.dtype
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
        ("coordinate integer general\n1 2e0 2\n1 1 1e+05\n1.0 2 -9007199254740993.0", [[100000, -(2**53) - 1]]),
        ("coordinate pattern general\r\n1 2 1\r\n1 2\r\n", [[0, 1]]),
        ("array integer general\r\n1 2\r\n1\r\n2\r\n", [[1, 2]]),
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
        CLEAN.replace("1.5\n", "1.5 % the first\n% row 2 follows\n\n") + "% the end",
        CLEAN.replace("2 3 2\n", "2 3 2 % sizes\n").replace("2 3 -", "2e+00 3.0 -"),
        CLEAN.replace("1.5", "1.5" + "0" * 200),
    ],
)
@pytest.mark.parametrize("chunk", [8, 1 << 19])
def test_files_as_people_save_them(tmp_path, text, chunk, monkeypatch):
    monkeypatch.setattr(_matrix_market, "_CHUNK", chunk)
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
        (CLEAN.replace("real", "integer"), "line 4.*not a whole number"),
        (CLEAN.replace("real", "integer").replace("1.5", "1e999999999"), "line 4.*not a whole number"),
        (CLEAN.replace("1.5", "1.234.567"), "line 4.*not a number"),
        (CLEAN.replace("1 1 1.5", "1 1.5"), "line 4.*3 numbers"),
        (CLEAN.replace("2 3 2", f"{2**32} {2**32} 2"), "overflow"),
        (CLEAN[:58], "no line with the matrix's size"),
        (CLEAN[:-2], "line 5"),
        (CLEAN.replace("general", "symmetric"), "must be square"),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 2\n2 1\n", r"both \(2, 1\) and \(1, 2\)"),
    ],
)
def test_damaged_text_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"matrix\.mtx: .*{cause}"):
        read_text(tmp_path, text)


def test_the_quick_check_of_lines_agrees_with_a_regular_expression():
    rng, real = np.random.default_rng(0), rb"-?\d+\.?\d*(?:[eE][-+]?\d+)?"
    plain = re.compile(rb"(?:[ \t]*\d+[ \t]+-?\d+[ \t]+%b[ \t]*\r?\n)*" % real)
    lines = [b"12 -3 4.5e-07\n", b" 1\t2  -33. \r\n", b"123456789 0 7E5\n", b"1 1 0.12345678901234567\n"]
    for _ in range(3000):
        text = bytearray(b"".join(rng.choice(lines, 9)))
        text[rng.integers(len(text) - 1)] = rng.choice(list(b"0 \t\r\n.-+eE,x"))
        expected = text.count(b"\n") if plain.fullmatch(text) else None
        assert count_plain_lines(bytes(text), ["natural", "integer", "real"]) == expected, text


def test_an_error_deep_in_a_file_has_its_line_number(tmp_path):
    lines = ["%%MatrixMarket matrix coordinate real general", "9 9 200000", *["1 2 3.25"] * 200_000]
    lines[70_000] += "\n% a comment"
    assert read_text(tmp_path, "\n".join(lines)).values().tolist() == [650_000]
    for line, cause in (("1 2 3,25", "line 150002 "), ("10 2 3", "Line 150002:")):
        with pytest.raises(ValueError, match=cause):
            read_text(tmp_path, "\n".join([*lines[:150_000], line, *lines[150_001:]]))


def test_the_text_is_never_held_whole(tmp_path):
    matrix = scipy.sparse.random_array((5000, 5000), density=0.02, rng=0)
    scipy.io.mmwrite(path := tmp_path / "matrix.mtx", matrix)
    torch.io.read(path)
    tracemalloc.start()
    torch.io.read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * matrix.nnz < path.stat().st_size * 1.1


MATRIX = scipy.sparse.csc_array([[1.5, 0, 0], [0, 0, -2000]])
SAVERS = {
    "mtx": lambda path: scipy.io.mmwrite(path, MATRIX),
    "npz": lambda path: scipy.sparse.save_npz(path, MATRIX),
    "mat": lambda path: scipy.io.savemat(path, {"Problem": {"A": MATRIX, "id": 7, "title": "a matrix"}}),
    "hb": lambda path: scipy.io.hb_write(path, MATRIX),
}


class Pipe:
    def __init__(self, contents):
        self.read = io.BytesIO(contents).read


@pytest.mark.parametrize("format", SAVERS)
@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_every_format_from_every_source(tmp_path, format, compress):
    SAVERS[format](str(path := tmp_path / f"matrix.{format}"))
    contents = compress(path.read_bytes())
    for name in (path.name, f"{path.name}.gz", "download"):
        (tmp_path / name).write_bytes(contents)
    (after_prefix := io.BytesIO(b"prefix" + contents)).seek(6)
    with path.open("rb") as file:
        for source in (*tmp_path.iterdir(), file, io.BytesIO(contents), Pipe(contents), after_prefix):
            assert torch.io.read(source).to_dense().tolist() == MATRIX.toarray().tolist()
        assert not file.closed
    with pytest.raises(ValueError, match="cannot read the file"):
        torch.io.read(io.BytesIO(contents[: len(contents) * 3 // 4]), format=format)


def test_text_files_and_the_format_argument(tmp_path):
    (path := tmp_path / "matrix.npz").write_text(CLEAN)
    torch.io.write(torch.io.read(path, format="mtx"), file := io.BytesIO(), format="mtx")
    assert torch.io.read(io.StringIO(file.getvalue().decode())).values().tolist() == [1.5, -2000]
    for call, cause in [
        (lambda: torch.io.read(path, format="csv"), "format must be one of"),
        (lambda: torch.io.read(io.BytesIO(b"0 1\n1 2\n")), "pass format="),
        (lambda: torch.io.read(io.StringIO(CLEAN), variable="A"), "MATLAB"),
        (lambda: torch.io.write(torch.eye(2), tmp_path / "matrix.mat"), "must end in"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_matlab_file_with_several_matrices(tmp_path):
    scipy.io.savemat(path := tmp_path / "graph.mat", {"network": MATRIX, "more": {"group": MATRIX.T}, "y": [[1, 2]]})
    assert torch.io.read(path, variable="more.group").shape == (3, 2)
    assert torch.io.read(path, variable="y").tolist() == [[1, 2]]
    for variable in (None, "A"):
        with pytest.raises(ValueError, match=r"\['network', 'more.group', 'y'\]"):
            torch.io.read(path, variable=variable)


@pytest.mark.parametrize(
    "indices",
    [
        {"coords": [[0, 1], [0, 0], [2, 1]]},
        {"coords": [[0, 1], [0, 0], [2, 1]], "format": "coo"},
        {"indptr": [0, 0, 1, 2], "indices": [1, 0], "compressed_axes": [2], "format": "gcxs"},
    ],
)
def test_files_of_pydata_sparse(tmp_path, indices):
    data = [2.0, 3.0] if "coords" in indices else [3.0, 2.0]
    np.savez(path := tmp_path / "array.npz", data=data, shape=(2, 1, 3), fill_value=0.0, **indices)
    assert parts(torch.io.read(path)) == ((2, 1, 3), [[0, 1], [0, 0], [2, 1]], [2, 3])
    np.savez(path, data=data, shape=(2, 1, 3), fill_value=5.0, **indices)
    with pytest.raises(ValueError, match=r"absent cells are 5\.0"):
        torch.io.read(path)
    assert torch.io.read(path, layout=torch.strided).tolist() == [[[5, 5, 2]], [[5, 3, 5]]]


def write_edges():
    Path("edges.txt").write_text("# source target\n0 0\n1 2\n")
    return [[1, 0, 0], [0, 0, 1], [0, 0, 0]]


def write_svmlight():
    Path("train.svm").write_text("1 1:1.5\n-1 3:-2000\n")
    return MATRIX.toarray().tolist()


def write_anndata():
    anndata = pytest.importorskip("anndata")
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(MATRIX.tocsr()).write_h5ad("cells.h5ad")
    return MATRIX.toarray().tolist()


@pytest.mark.parametrize(("position", "write"), list(enumerate([write_edges, write_svmlight, write_anndata])))
def test_the_manuals_recipes(position, write, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "interop.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    expected, names = write(), {"torch": torch, "np": np, "nodes": 3}
    exec(re.findall(r"```py\n(.*?)```", page, re.DOTALL)[position], names)
    assert names["matrix"].to_dense().tolist() == expected


def test_damaged_archives_name_the_file(tmp_path):
    (tmp_path / "cut.mtx.gz").write_bytes(gzip.compress(CLEAN.encode())[:-9])
    (tmp_path / "text.npz").write_text(CLEAN)
    np.savez(tmp_path / "dense.npz", x=np.ones(2))
    np.savez(tmp_path / "index.npz", format="csr", shape=(1, 2), data=[1.0], indices=[5], indptr=[0, 1])
    np.savez(tmp_path / "huge.npz", format="coo", shape=(2**32, 2**32), data=[1.0], row=[2**32 - 1], col=[7])
    with tarfile.open(tmp_path / "collection.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "text.npz", "matrix.mtx")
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
