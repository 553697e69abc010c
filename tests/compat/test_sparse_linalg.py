"""Sparse linear algebra against the strided ops, in value and in gradient, on matrices too large for LAPACK's route."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg

import atenshim as torch
from atenshim import linalg
from atenshim.sparse import linalg as solvers

N = 70
DTYPES = pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
TIGHT = {"rtol": 1e-12}


def scattered(rows, columns, dtype):
    """About three entries in each row, one of them all but diagonal, and some stored zeros."""
    torch.manual_seed(0)
    steps = torch.arange(rows)
    indices = torch.stack([steps.repeat(3), torch.cat([steps % columns, torch.randint(columns, (2 * rows,))])])
    values = torch.randn(3 * rows, dtype=dtype) + 4 * (torch.arange(3 * rows) < rows)
    values[-5:] = 0
    return torch.sparse_coo_tensor(indices, values, (rows, columns)).coalesce()


def general(dtype):
    return scattered(N, N, dtype)


def shuffled(dtype):
    return general(dtype)[torch.randperm(N)].coalesce()


def definite(dtype):
    A = general(dtype)
    return ((A + A.mH) / 2 + diagonal(torch.linspace(2, 9, N).to(dtype))).coalesce()


def diagonal(values):
    return values.to_sparse().diag_embed()


def chain(size, centre=2.0):
    return torch.from_scipy(sp.diags_array([-1.0, centre, -1.0], offsets=[-1, 0, 1], shape=(size, size), format="csr"))


def mesh(side):
    line = chain(side).to_scipy()
    return sp.kronsum(line, line, format="csr")


def right_sides(A, *width):
    return torch.randn(A.size(-2), *width, dtype=A.dtype, generator=torch.Generator().manual_seed(1))


def assert_like_strided(A, sparse_call, strided_call=None, layout=torch.sparse_coo, tolerance=1e-7):
    """Both calls take the matrix and two right-hand sides. Gradients are compared on the matrix's entries."""
    outcomes = []
    for call, form in ((sparse_call, layout), (strided_call or sparse_call, torch.strided)):
        values, b = A.values().clone().requires_grad_(), right_sides(A, 2).requires_grad_()
        matrix = torch.sparse_coo_tensor(A.indices(), values, A.shape)
        result = call(matrix.to_dense() if form is torch.strided else matrix.to_sparse(layout=form), b).to_dense()
        weights = torch.randn(result.shape, dtype=result.dtype, generator=torch.Generator().manual_seed(2))
        loss = (result * weights).real.sum()
        outcomes.append((result, torch.autograd.grad(loss, (values, b), allow_unused=True, materialize_grads=True)))
    torch.testing.assert_close(*outcomes, rtol=tolerance, atol=tolerance)
    with torch.no_grad():
        torch.testing.assert_close(sparse_call(A, b).to_dense(), result, rtol=tolerance, atol=tolerance)


def jacobi(A):
    return diagonal(1 / A.detach().diagonal().to_dense())


def identity(A):
    return torch.eye(A.size(-1), dtype=A.dtype)


SYSTEMS = {
    "factorized": (shuffled, lambda A, b: solvers.factorized(A)(b)),
    "solve_ex": (shuffled, lambda A, b: linalg.solve_ex(A, b).result),
    "lu_solve": (shuffled, lambda A, b: linalg.lu_solve(*linalg.lu_factor(A), b)),
    "cg": (definite, lambda A, b: solvers.cg(A, b, **TIGHT)),
    "cg with a matrix for M": (definite, lambda A, b: solvers.cg(A, b, b.detach(), M=jacobi(A), **TIGHT)),
    "minres": (definite, lambda A, b: solvers.minres(A, b, M=lambda x: x / 3, **TIGHT)),
    "bicgstab": (general, lambda A, b: solvers.bicgstab(A, b, M=jacobi(A), **TIGHT)),
    "gmres": (general, lambda A, b: solvers.gmres(A, b, restart=40, **TIGHT)),
    "gmres on factors": (shuffled, lambda A, b: solvers.gmres(A, b, M=solvers.factorized(A), restart=2, maxiter=1)),
}


@DTYPES
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csc, torch.strided], ids=str)
@pytest.mark.parametrize("name", SYSTEMS)
def test_solutions(name, layout, dtype):
    make, call = SYSTEMS[name]
    assert_like_strided(make(dtype), call, linalg.solve, layout)


def lowest(A, M=None, count=3):
    """The lowest modes, by the strided ops."""
    back = identity(A) if M is None else linalg.inv(linalg.cholesky(M.to_dense())).mH
    values, vectors = linalg.eigh(back.mH @ A @ back)
    return values[:count], back @ vectors[:, :count]


def recombined(values, vectors):
    """A function of eigenpairs that their signs and order leave alone."""
    return (vectors * values.real.sin()) @ vectors.mH


def mass(A, b):
    return (A.to_sparse() / 20 if A.layout is not torch.strided else A / 20) + diagonal(b[:, 0].abs().to(A.dtype) + 1)


def truncated(U, S, Vh):
    return (U[:, :3] * S[:3].sin()) @ Vh[:3]


def damped(A, b):
    start = b[: A.size(1)]
    return start + linalg.solve(A.mH @ A + 4 * identity(A), A.mH @ (b - A @ start))


EXACTLY = {"atol": 1e-14, "btol": 1e-14}
# A matrix, a call on it, and the same by strided ops where that is another call.
OTHERS = {
    "adjoint factors": (shuffled, lambda A, b: solvers.factorized(A)(b, adjoint=True), lambda A, b: A.mH.inverse() @ b),
    "adjoint lu_solve": (shuffled, lambda A, b: linalg.lu_solve(*linalg.lu_factor(A), b, adjoint=True)),
    "shifted minres": (
        definite,
        lambda A, b: solvers.minres(A, b, shift=7, rtol=1e-11),
        lambda A, b: linalg.solve(A - 7 * identity(A), b),
    ),
    "lu_factor": (shuffled, lambda A, _: linalg.lu_factor(A).LU),
    "lu": (shuffled, lambda A, _: torch.stack([part.to_dense() for part in linalg.lu(A)])),
    "cholesky": (definite, lambda A, _: linalg.cholesky(A + A.mH)),
    "upper cholesky of a batch": (
        definite,
        lambda A, _: linalg.cholesky(torch.stack([A + A.mH, A @ A.mH]), upper=True),
    ),
    "cholesky_solve": (definite, lambda A, b: b.cholesky_solve(linalg.cholesky(A))),
    "upper cholesky_solve": (definite, lambda A, b: b.cholesky_solve(A.cholesky(upper=True), upper=True)),
    "logdet": (definite, lambda A, _: A.logdet().real),
    "slogdet": (shuffled, lambda A, _: torch.mul(*torch.stack([A, A.flip(0)]).slogdet())),
    "det": (shuffled, lambda A, _: (A / 4).det()),
    "tall lstsq": (lambda dtype: scattered(2 * N, N, dtype), lambda A, b: linalg.lstsq(A, b).solution),
    "wide lstsq": (lambda dtype: scattered(N, 2 * N, dtype), lambda A, b: linalg.lstsq(A, b[:, 0]).solution),
    "residuals": (lambda dtype: scattered(2 * N, N, dtype), lambda A, b: linalg.lstsq(A, b, driver="gels").residuals),
    "lsmr": (
        lambda dtype: scattered(N, 90, dtype),
        lambda A, b: solvers.lsmr(A, b, **EXACTLY),
        lambda A, b: A.pinverse() @ b,
    ),
    "damped lsmr": (
        lambda dtype: scattered(N, 30, dtype),
        lambda A, b: solvers.lsmr(A, b, 2, x0=b[:30], **EXACTLY),
        damped,
    ),
    "scaled lsmr": (
        lambda dtype: scattered(N, 30, dtype),
        lambda A, b: solvers.lsmr(A, b, 2, x0=b[:30], M=jacobi(A), **EXACTLY),
        damped,
    ),
    "spectral norm": (lambda dtype: scattered(2 * N, N, dtype), lambda A, _: linalg.norm(A, 2, keepdim=True)),
    "eigsh": (definite, lambda A, _: recombined(*solvers.eigsh(A, 3, which="SA")), lambda A, _: recombined(*lowest(A))),
    "eigenvalues": (
        definite,
        lambda A, _: solvers.eigsh(A, 3, sigma=0, return_eigenvectors=False),
        lambda A, _: lowest(A)[0],
    ),
    "generalised eigsh": (
        definite,
        lambda A, b: recombined(*solvers.eigsh(A, 3, mass(A, b), sigma=0.1)),
        lambda A, b: recombined(*lowest(A, mass(A, b))),
    ),
    "svds": (
        lambda dtype: scattered(N, 40, dtype),
        lambda A, _: truncated(*solvers.svds(A, 3)),
        lambda A, _: truncated(*linalg.svd(A, full_matrices=False)),
    ),
    "expm_multiply": (general, lambda A, b: solvers.expm_multiply(-A, b), lambda A, b: (-A).matrix_exp() @ b),
    "expm_multiply over times": (
        general,
        lambda A, b: solvers.expm_multiply(A, b[:, 0], -0.2, 0.4, 3, endpoint=False),
        lambda A, b: torch.stack([(time * A).matrix_exp() @ b[:, 0] for time in (-0.2, 0, 0.2)]),
    ),
    "matrix_exp of blocks": (
        lambda dtype: torch.block_diag(*(scattered(size, size, dtype) for size in (4, 9, 4, 2))).coalesce() / 4,
        lambda A, _: torch.stack([A, A.flip(0, 1)]).matrix_exp(),
    ),
    "matrix_exp of a star": (
        lambda dtype: (torch.randn(N, N, dtype=dtype) * (torch.arange(N) < 2)[:, None]).to_sparse(),
        lambda A, _: A.matrix_exp(),
    ),
}


@DTYPES
@pytest.mark.parametrize("name", OTHERS)
def test_factors_spectra_and_functions(name, dtype):
    make, *calls = OTHERS[name]
    assert_like_strided(make(dtype).coalesce(), *calls, layout=torch.sparse_csr, tolerance=1e-6)


def test_the_gradient_of_a_long_oscillation():
    A = (chain(12).to_sparse() * 20j).coalesce()
    assert_like_strided(A, solvers.expm_multiply, lambda A, b: A.matrix_exp() @ b, tolerance=1e-10)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.strided], ids=str)
def test_lobpcg(layout):
    assert_like_strided(
        definite(torch.float64),
        lambda A, b: recombined(*torch.lobpcg(A, 3, mass(A, b), n=6, largest=False, tol=1e-10, method="basic")),
        lambda A, b: recombined(*lowest(A, mass(A, b))),
        layout,
        tolerance=1e-5,
    )


def test_a_tracker_sees_each_step_of_lobpcg_and_can_stop_it():
    errors = []

    def tracker(state):
        errors.append(state.tvars["rerr"].max())
        state.bvars["force_stop"] = state.ivars["istep"] == 4

    torch.lobpcg(definite(torch.float64), 2, tracker=tracker, ortho_iparams={"ortho_i_max": 2})
    assert len(errors) == 4
    assert errors[-1] < errors[0]


SMOOTH = {
    "cg": lambda A, b: solvers.cg(A, b, **TIGHT),
    "lsmr": lambda A, b: solvers.lsmr(A, b, 0.5, **EXACTLY),
    "eigsh": lambda A, b: solvers.eigsh(A, 2)[0] * b[:2],
    "svds": lambda A, b: solvers.svds(A, 2)[1] * b[:2],
    "expm_multiply": lambda A, b: solvers.expm_multiply(A / 9, b),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_second_derivatives(name):
    A = chain(6, 3.0).to_sparse()

    def slope(scales):
        matrix = torch.sparse_coo_tensor(A.indices(), A.values() * scales[A.indices()].prod(0), A.shape)
        return torch.autograd.grad(SMOOTH[name](matrix, scales).square().sum(), scales, create_graph=True)[0][1]

    at, step = torch.linspace(1, 2, 6).double().requires_grad_(), 1e-5 * torch.arange(6.0).double().cos()
    predicted = torch.autograd.grad(slope(at), at)[0] @ step
    torch.testing.assert_close((slope(at + step) - slope(at - step)) / 2, predicted, rtol=1e-4, atol=0)


def test_a_missing_second_derivative_raises():
    A = definite(torch.float64).requires_grad_()
    (gradient,) = torch.autograd.grad(A.logdet(), A, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        gradient.sum().backward()


@pytest.mark.parametrize("name", ["cg", "minres", "bicgstab", "gmres", "lsmr"])
class TestEachIterativeSolver:
    def test_no_convergence_raises(self, name):
        with pytest.raises(linalg.LinAlgError, match=f"{name} did not converge"):
            getattr(solvers, name)(chain(500), torch.ones(500).double(), maxiter=2)

    @pytest.mark.parametrize(("scale_A", "scale_b"), [(1, 1), (1, 1e-12), (1, 1e9), (1e-6, 1), (1, 0)])
    def test_single_precision_at_any_scale(self, name, scale_A, scale_b):
        A, x = chain(200, 2.5).float() * scale_A, torch.linspace(1, 2, 200) * scale_b
        torch.testing.assert_close(getattr(solvers, name)(A, A @ x), x, rtol=2e-3, atol=0)

    def test_bad_arguments(self, name):
        solver, A, b = getattr(solvers, name), chain(4), torch.ones(4).double()
        for error, message, call in [
            (linalg.LinAlgError, "non-finite", lambda: solver(A, b * torch.nan)),
            (linalg.LinAlgError, "non-finite", lambda: solver(A * torch.inf, b)),
            (RuntimeError, "of length 4", lambda: solver(A, b[1:])),
            (RuntimeError, "one dtype", lambda: solver(A, b.float())),
            (RuntimeError, "one matrix", lambda: solver(torch.stack([A, A]), b)),
            (RuntimeError, "one size", lambda: solver(A, b, M=chain(3))),
            (TypeError, "from_scipy", lambda: solver(A.to_scipy(), b)),
            (ValueError, "maxiter", lambda: solver(A, b, maxiter=0)),
        ]:
            with pytest.raises(error, match=message):
                call()


@pytest.mark.parametrize("name", ["cg", "minres", "bicgstab", "gmres"])
def test_a_system_with_no_solution_raises(name):
    with pytest.raises(linalg.LinAlgError):
        getattr(solvers, name)(diagonal(torch.tensor([1.0, 0, 2])), torch.ones(3))


def test_a_callback_gets_each_iterate_and_scipy_can_precondition():
    A, seen = torch.from_scipy(mesh(8)), []
    M = scipy.sparse.linalg.LinearOperator(A.shape, scipy.sparse.linalg.spilu(mesh(8).tocsc()).solve)
    x = solvers.cg(A, torch.full((64,), 1000.0).double(), M=M, callback=seen.append)
    assert 0 < len(seen) < 5
    assert torch.equal(seen[-1], x)


def test_an_absolute_tolerance_does_not_swallow_a_small_gradient():
    A, b = chain(50, 3.0), torch.ones(50).double().requires_grad_()
    (1e-9 * solvers.cg(A, b, rtol=0, atol=1e-8)).sum().backward()
    torch.testing.assert_close(b.grad * 1e9, linalg.solve(A, b.detach()))


def test_factors_outlive_writes_and_backward_passes():
    A = chain(5).requires_grad_()
    solve, b = solvers.factorized(A), torch.ones(5).double()
    first = torch.autograd.grad(solve(b).sum(), A)[0].to_dense()
    with torch.no_grad():
        A.mul_(3)
    torch.testing.assert_close(torch.autograd.grad(solve(b).sum(), A)[0].to_dense(), first)


def test_shuffled_equations_are_solved():
    matrix = mesh(70)[np.random.default_rng(0).permutation(4900)]  # a search for augmenting paths would not end
    x = torch.linspace(0, 1, 4900).double()
    torch.testing.assert_close(linalg.solve(torch.from_scipy(matrix), torch.tensor(matrix @ x.numpy())), x)


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("SUPERLU_MALLOC fails for buf in intCalloc()")])
def test_running_out_of_memory_is_not_called_singular(error, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(scipy.sparse.linalg, "splu", fail)
    with pytest.raises(RuntimeError, match="do not fit in memory"):
        linalg.solve(chain(5), torch.ones(5).double())


@pytest.mark.parametrize("value", [-9.0, 0.0, torch.nan])
def test_cholesky_names_the_first_bad_minor(value):
    A = diagonal(torch.ones(N)).to_dense()
    A[40, 40] = value
    assert linalg.cholesky_ex(A.to_sparse()).info == linalg.cholesky_ex(A).info == 41
    with pytest.raises(linalg.LinAlgError, match="first 41 rows"):
        linalg.cholesky(A.to_sparse_csr())


def test_singular_matrices():
    regular, b = chain(N).to_sparse(), torch.ones(N).double()
    singular = regular * (torch.arange(N) != 3)
    assert [part.item() for part in singular.slogdet()] == [0, -torch.inf]
    result, info = linalg.solve_ex(torch.stack([regular, singular]), b)
    assert (result.isnan().all(1).tolist(), info.tolist()) == ([False, True], [0, N])
    torch.testing.assert_close(linalg.lstsq(singular, b).solution, linalg.lstsq(singular.to_dense(), b).solution)
    with pytest.raises(linalg.LinAlgError, match="singular"):
        linalg.lu_factor(singular)
    with pytest.raises(linalg.LinAlgError, match="is an eigenvalue"):
        solvers.eigsh(singular, 2, sigma=0)


def test_the_factors_of_a_wide_band_stay_sparse():
    order = np.random.default_rng(0).permutation(4900)
    A = torch.from_scipy(mesh(70)[order][:, order[::-1]])
    LU, pivots = linalg.lu_factor(A)
    assert (LU.layout, pivots.shape) == (torch.sparse_csr, (2, 4900))
    assert LU._nnz() < 20 * A._nnz()
    x = right_sides(A, 2)
    torch.testing.assert_close(linalg.lu_solve(LU, pivots, A @ x), x)
    torch.testing.assert_close(linalg.lu_solve(LU, pivots, x.T @ A, left=False), x.T)
    with pytest.raises(RuntimeError, match="swapped columns"):
        torch.lu_unpack(LU, pivots)


def test_ill_conditioned_problems():
    size = 3000
    A, x = chain(size).requires_grad_(), torch.linspace(0, 1, size).double()
    assert linalg.matrix_norm(A, 2).item() == pytest.approx(2 + 2 * np.cos(np.pi / (size + 1)), rel=1e-12)
    tall = torch.cat([A, A]).detach()
    torch.testing.assert_close(linalg.lstsq(tall, tall @ x).solution, x)
    A.logdet().backward()
    torch.testing.assert_close(A.grad[0, 0].item(), size / (size + 1))


def test_the_example_recovers_its_field(tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    monkeypatch.setattr(sys, "argv", ["", "--side", "20", "--steps", "40", "--plot", str(tmp_path / "field.png")])
    try:
        runpy.run_path(Path(__file__).parents[2] / "examples" / "material_field.py", run_name="__main__")
    finally:
        torch.set_default_dtype(torch.float32)
    assert float(capsys.readouterr().out.split()[-1]) < 0.15
    assert (tmp_path / "field.png").stat().st_size
