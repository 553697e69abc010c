"""spy, and the summary that a notebook shows."""

import sys
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import atenshim as torch

MATRIX = torch.tensor([[1.0, 0, 0], [0, 0, 2]])


def drawn(tensor, **options):
    return torch.sparse.spy(tensor, ax=Figure().subplots(), **options).images[0].get_array().filled(0)


@pytest.mark.parametrize("tensor", [MATRIX, MATRIX.to_sparse(), MATRIX.to_sparse_csc(), MATRIX[None].to_sparse_csr()])
def test_a_small_matrix_is_drawn_cell_by_cell(tensor):
    assert drawn(tensor).tolist() == [[1, 0, 0], [0, 0, 1]]


def test_a_huge_matrix_is_drawn_in_bins():
    size = 2**31
    tensor = torch.sparse_coo_tensor([[0, 1, size - 1], [size - 1, size - 2, 0]], torch.ones(3), (size, size))
    assert drawn(tensor, resolution=4).tolist() == [[0, 0, 0, 2], [0] * 4, [0] * 4, [1, 0, 0, 0]]


@pytest.mark.parametrize("shape", [(), (3,), (0, 3), (2, 2)])
def test_odd_shapes(shape):
    tensor = torch.ones(shape).to_sparse()
    assert drawn(tensor).sum() == tensor.numel()
    assert ElementTree.fromstring(tensor._repr_html_()).tag == "div"


def test_the_notebook_summary():
    tensor = MATRIX.to_sparse_csr()
    page = ElementTree.fromstring(tensor._repr_html_())
    facts = {name.text: value.text for name, value in page.iter("tr")}
    assert (facts["layout"], facts["density"], facts["bytes"]) == ("torch.sparse_csr", "33.3%", "48")
    assert [path.get("d") for path in page.findall(".//{*}path") if path.get("d")] == ["M0 0h1v1h-1zM2 1h1v1h-1z"]
    assert MATRIX._repr_html_() is None


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"pip install 'atenshim\[plot\]'"):
        torch.sparse.spy(MATRIX)
