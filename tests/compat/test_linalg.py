"""What torch's samples leave out: second derivatives, singular input, and input that crashes LAPACK."""

import pytest

import atenshim as torch
from atenshim import linalg


def hermitian(A):
    return A @ A.mH + torch.eye(len(A))


SMOOTH = {
    "solve": lambda A: linalg.solve(A, A.mT),
    "solve_triangular": lambda A: linalg.solve_triangular(A, A, upper=False, left=False),
    "inv": linalg.inv,
    "det": linalg.det,
    "logdet": lambda A: hermitian(A).logdet(),
    "cholesky_solve": lambda A: A.cholesky_solve(linalg.cholesky(hermitian(A))),
    "qr": lambda A: linalg.qr(A[:2]).R,
    "lu": lambda A: linalg.lu_factor(A[:, :2]).LU,
    "svd": lambda A: linalg.svd(A[:2], full_matrices=False).Vh.abs(),
    "eigh": lambda A: linalg.eigh(hermitian(A)).eigenvectors.abs(),
    "eig": lambda A: linalg.eig(A).eigenvectors.abs().sum(-1),
    "lstsq": lambda A: linalg.lstsq(A[:, :2], A[:, 2]).solution,
    "matrix_exp": linalg.matrix_exp,
}


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("name", SMOOTH)
def test_second_derivative_matches_a_finite_difference(name, dtype):
    torch.manual_seed(0)
    A, step = torch.randn(3, 3, dtype=dtype, requires_grad=True), 1e-6 * torch.randn(3, 3, dtype=dtype)

    def slope(at):
        (gradient,) = torch.autograd.grad(SMOOTH[name](at).abs().square().sin().sum(), at, create_graph=True)
        return gradient.real.sum()

    predicted = (torch.autograd.grad(slope(A), A)[0].conj() * step).real.sum()
    torch.testing.assert_close((slope(A + step) - slope(A - step)) / 2, predicted, rtol=1e-4, atol=1e-12)


def test_the_gradient_of_a_zero_determinant_is_the_cofactors():
    A = torch.tensor([[1.0, 2], [3, 6]], requires_grad=True)
    A.det().backward()
    torch.testing.assert_close(A.grad, torch.tensor([[6.0, -3], [-2, 1]]))


def test_a_failure_names_the_matrix():
    batch = torch.stack([torch.eye(2), torch.ones(2, 2)])
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*singular"):
        linalg.solve(batch, torch.ones(2))
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*first 2 rows"):
        linalg.cholesky(batch)


@pytest.mark.parametrize("name", ["eig", "eigvals", "eigh", "eigvalsh", "svd", "pinv", "matrix_rank"])
def test_iterations_refuse_non_finite_input(name):
    with pytest.raises(linalg.LinAlgError, match="non-finite"):
        getattr(linalg, name)(torch.full((3, 3), torch.inf))


def test_pivots_out_of_range_are_refused():
    with pytest.raises(RuntimeError, match="between 1 and 2, but one is 3"):
        linalg.lu_solve(torch.eye(2), torch.tensor([1, 3], dtype=torch.int32), torch.eye(2))


def test_matrix_exp_of_halves():
    A = torch.tensor([[1.0, 2], [3, 4]])
    assert torch.equal(A.bfloat16().matrix_exp(), A.matrix_exp().bfloat16())


@pytest.mark.parametrize(("ord", "expected"), [("fro", 5), (1, 7), (torch.inf, 4), (-1, 0)])
def test_norms_of_a_sparse_matrix_stay_sparse(ord, expected):
    matrix = torch.sparse_coo_tensor([[0, 9], [2, 2]], [3.0, -4], (10**6, 10**6))
    assert linalg.matrix_norm(matrix, ord).item() == expected


@pytest.mark.parametrize("name", ["det", "inv", "cholesky", "eigvalsh", "svdvals", "pinv", "matrix_exp", "cond"])
def test_sparse_input_gives_the_dense_result(name):
    A = torch.tensor([[2.0, 1, 0], [1, 2, 0], [0, 0, 3]])
    torch.testing.assert_close(getattr(linalg, name)(A.to_sparse_csr()).to_dense(), getattr(linalg, name)(A))
