"""Sharing arrays with SciPy, and handing them to the libraries that are built on it."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve

import atenshim as torch

DENSE = np.array([[4.0, 1, 0, 0], [1, 5, 0, 2], [0, 0, 6, 0], [0, 2, 0, 7]])
LAYOUTS = {"coo": torch.sparse_coo, "csr": torch.sparse_csr, "csc": torch.sparse_csc, "bsr": torch.sparse_bsr}


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", LAYOUTS)
def test_canonical_values_are_shared_both_ways(format, kind):
    array = getattr(sp, f"{format}_{kind}")(DENSE)
    tensor = torch.from_scipy(array)
    back = tensor.to_scipy()
    assert (tensor.layout, back.format) == (LAYOUTS[format], format)
    array.data *= 2
    tensor.values().mul_(2)
    for dense in (array.toarray(), tensor.to_dense(), back.toarray()):
        np.testing.assert_array_equal(dense, 4 * DENSE)
    assert not np.shares_memory(torch.from_scipy(array, copy=True).values(), array.data)
    assert not np.shares_memory(tensor.to_scipy(copy=True).data, array.data)


@pytest.mark.parametrize(
    "array",
    [
        *(make(DENSE) for make in (sp.lil_array, sp.dok_array, sp.dia_matrix)),
        sp.csr_array(DENSE[0]),
        sp.coo_array(DENSE.reshape(2, 2, 4)),
        sp.bsr_array(DENSE, blocksize=(2, 2)),
        sp.csr_array((0, 3)),
        sp.coo_array((2, 3), dtype=bool),
        sp.csc_array(DENSE * 1j),
    ],
    ids=lambda array: f"{array.format}{array.shape}",
)
def test_every_format_and_shape_converts(array):
    tensor = torch.from_scipy(array)
    np.testing.assert_array_equal(tensor.to_dense().numpy(), array.toarray(), strict=True)
    np.testing.assert_array_equal(tensor.to_scipy().toarray(), array.toarray(), strict=True)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.to_sparse_bsc((2, 1)),
        lambda x: x.to_sparse(1),
        lambda x: x.reshape(2, 2, 4).to_sparse_csr(),
        lambda x: x.bfloat16().to_sparse_csr(),
        lambda x: x.to_sparse().t(),
    ],
)
def test_what_scipy_lacks_is_converted(convert):
    tensor = convert(torch.tensor(DENSE))
    np.testing.assert_array_equal(tensor.to_scipy().toarray(), tensor.to_dense().double())


def test_unsorted_arrays_are_copied_and_left_as_they_are():
    array = sp.csr_array(([1.0, 2, 3], [2, 0, 2], [0, 3]), shape=(1, 3))
    array.has_canonical_format = True  # a stale flag
    tensor = torch.from_scipy(array)
    assert (array.indices.tolist(), array.data.tolist()) == ([2, 0, 2], [1, 2, 3])
    array.data[:] = 0
    assert tensor.to_dense().tolist() == [[2, 0, 4]]
    unsorted = torch.sparse_csr_tensor([0, 2], [2, 0], [1.0, 2], (1, 3))
    abs(unsorted.to_scipy())
    assert (unsorted.col_indices().tolist(), unsorted.values().tolist()) == ([2, 0], [1, 2])


def test_invalid_indices_are_refused():
    with pytest.raises(RuntimeError, match="found index 9"):
        torch.from_scipy(sp.csr_array(([1.0], [9], [0, 1]), shape=(1, 3)))


ALIASES = [lambda x: x, torch.t, torch.detach, lambda x: x.data, lambda x: x.to_sparse_coo()]
USES = [
    lambda x: x.to_dense(),
    lambda x: x @ torch.ones(4).double(),
    torch.sum,
    torch.neg,
    lambda x: x * 2,
    torch.clone,
]


@pytest.mark.parametrize("alias", ALIASES)
@pytest.mark.parametrize("owner", ["scipy", "tensor"])
def test_values_that_scipy_has_moved_are_never_misread(owner, alias):
    if owner == "scipy":
        tensor = torch.from_scipy(array := sp.csr_array(DENSE))
    else:
        array = (tensor := torch.tensor(DENSE).to_sparse_csr()).to_scipy()
    other, independent = alias(tensor), tensor * 1
    array.data[0] = 0
    assert other.to_dense()[0, 0] == 0
    array.eliminate_zeros()
    del array
    for use in USES:
        with pytest.raises(RuntimeError, match="eliminate_zeros"):
            use(other)
    np.testing.assert_array_equal(independent.to_dense(), DENSE)


def test_a_loan_ends_with_the_last_array():
    tensor = torch.tensor(DENSE).to_sparse_csr()
    transposed = tensor.to_scipy().T
    assert len(tensor._shared_version().loans) == 1
    del transposed
    assert not tensor._shared_version().loans


def test_scipy_arrays_are_operands():
    array, dense = sp.csr_array(DENSE), torch.tensor(DENSE)
    sparse = dense.to_sparse_csr()
    for product in (dense @ array, sparse @ array, torch.mm(array, dense), torch.sparse.mm(array, dense)):
        np.testing.assert_array_equal(product.to_dense(), DENSE @ DENSE)
    for doubled in (sparse + array, array + sparse, torch.add(dense, array), torch.as_tensor(array) * 2):
        np.testing.assert_array_equal(doubled.to_dense(), 2 * DENSE)


def test_results_go_into_solvers_graphs_and_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    matrix = torch.tensor(DENSE).to_sparse_csr()
    square = (matrix @ matrix).to_scipy()
    np.testing.assert_allclose(DENSE @ DENSE @ spsolve(square, np.ones(4)), 1)
    assert csgraph.connected_components(square)[1].tolist() == [0, 0, 1, 0]
    assert LogisticRegression().fit(matrix.to_scipy(), [0, 1, 0, 1]).predict(matrix.to_scipy()).tolist() == [0, 1, 0, 1]


def test_history_is_not_dropped_silently():
    with pytest.raises(RuntimeError, match="detach"):
        torch.eye(2).to_sparse().requires_grad_().to_scipy()


def test_an_array_past_the_cell_limit_is_refused():
    array = sp.coo_array(([1.0, 2.0], ([2**32 - 1, 0], [7, 0])), shape=(2**32, 2**32))
    with pytest.raises(RuntimeError, match="overflow"):
        torch.from_scipy(array)
