"""NumPy's functions on tensors, DLPack, and the array API with its real consumers."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from array_api_compat import array_namespace

import atenshim as torch
from atenshim.utils.dlpack import from_dlpack, to_dlpack

DENSE = np.array([[4.0, 0, 1], [0, 9, 0]])


def test_numpy_reads_dense_tensors_as_arrays():
    tensor = torch.tensor(DENSE)
    assert type(np.concatenate([tensor, tensor])) is np.ndarray
    assert np.sqrt(torch.tensor([4])).dtype is torch.float64
    assert (~np.isnan(tensor)).all()
    assert np.allclose(tensor, DENSE)
    total = np.ones((2, 3))
    total += tensor
    assert total.tolist() == (DENSE + 1).tolist()


def test_numpy_on_the_left_keeps_gradients_and_dtype():
    x = torch.ones(2, requires_grad=True)
    scaled = np.float64(2) * x
    assert scaled.dtype is torch.float32
    (np.array([3.0, 4]) * scaled).sum().backward()
    assert x.grad.tolist() == [6, 8]


@pytest.mark.parametrize(
    "call",
    [
        np.sqrt,
        np.transpose,
        lambda a: np.multiply(a, DENSE),
        lambda a: np.matmul(a, DENSE.T),
        lambda a: np.concatenate([a, a], axis=1),
        lambda a: np.sum(a, axis=0, dtype=np.float32, keepdims=True),
        lambda a: np.max(a, axis=1),
        lambda a: np.tensordot(a, DENSE, ([1], [1])),
        lambda a: np.einsum("ij,ij->i", a, DENSE),
        lambda a: np.einsum("ij,ij->i", a, a),
        lambda a: np.maximum(a, 0),
        lambda a: np.minimum(2, a),
        lambda a: np.maximum(a, 1.5),
        lambda a: np.divide(a, 7),
        lambda a: np.add(a, np.float32(1)),
        lambda a: np.add(a, a, dtype=np.float64),
        lambda a: np.hypot(a, [1, 2, 3]),
        lambda a: np.sign(np.sqrt(np.multiply(a, -1.0))),
        lambda a: np.less(a, 300),
        lambda a: np.where(a, a, 0.5),
        lambda a: np.take(a, np.array([1, 0], np.uint8), axis=0),
        lambda a: np.dot(a, DENSE[0]),
        lambda a: np.clip(a, 1, 3),
        lambda a: np.squeeze(np.reshape(a, (1, 6))),
        np.cos,
        np.sum,
        np.mean,
        np.any,
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_numpy_calls_on_sparse_tensors_give_numpys_answer(call, dtype):
    array = DENSE.astype(dtype)
    with np.errstate(invalid="ignore"):
        result, expected = call(torch.tensor(array).to_sparse_csr()), call(array)
    np.testing.assert_allclose(result.to_dense().numpy(), expected, rtol=1e-6, strict=True)


def test_a_ufunc_of_a_sparse_tensor_keeps_its_gradient():
    x = torch.tensor([-1.0, 0, 2], requires_grad=True)
    np.maximum(np.multiply(x.to_sparse(), 3), 0).sum().backward()
    assert x.grad.tolist() == [0, 0, 3]


def test_dlpack_shares_memory_both_ways():
    array = DENSE.copy().T
    tensor = torch.from_dlpack(array)
    for other in (tensor, np.from_dlpack(tensor), from_dlpack(to_dlpack(tensor))):
        other[0, 0] += 1
    torch.from_dlpack(array, copy=True).zero_()
    assert array[0, 0] == 7
    assert torch.from_dlpack(np.arange(3)[::-1]).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    "tensor", [torch.ones(1, requires_grad=True), torch.ones(1).to_sparse(), torch.ones(1).bfloat16()]
)
def test_dlpack_refuses_what_it_cannot_describe(tensor):
    with pytest.raises(BufferError):
        np.from_dlpack(tensor)


CALLS = """
xp.sum(x, axis=()) | xp.prod(x, axis=(0, 1), keepdims=True) | xp.std(x, axis=1) | xp.var(x, correction=1)
xp.max(x) | xp.min(x, axis=0, keepdims=True) | xp.mean(x[0, 0]) | xp.all(x, axis=1) | xp.any(x) | xp.count_nonzero(x)
xp.argmax(x) | xp.argmin(x, axis=1, keepdims=True) | xp.sort(x, descending=True) | xp.argsort(x, axis=0)
xp.cumulative_sum(x, axis=-1, include_initial=True) | xp.cumulative_prod(x[0]) | xp.diff(x, axis=0) | xp.nonzero(x)
xp.unique_all(x) | xp.unique_counts(x) | xp.unique_inverse(x) | xp.searchsorted(x[0, 1:], x, side="right")
xp.concat([x, x], axis=None) | xp.stack([x, x], axis=-1) | xp.unstack(x, axis=1) | xp.flip(x) | xp.tile(x, (2,))
xp.roll(x, 1, axis=(0, 1)) | xp.repeat(x, 2, axis=1) | xp.squeeze(xp.expand_dims(x, axis=1), axis=1)
xp.reshape(x, (-1,), copy=False) | xp.permute_dims(x, (1, 0)) | xp.moveaxis(x, 0, 1) | xp.broadcast_arrays(x, x[0])
xp.take(x, xp.asarray([-1, 0]), axis=1) | xp.take_along_axis(x, xp.asarray([[-1], [0]])) | xp.triu(x, k=1)
xp.where(x > 1, x, 2) | xp.maximum(x, 2) | xp.clip(x, max=3) | xp.equal(x, 0) | xp.sign(x * xp.nan) | xp.round(x * 1j)
xp.astype(x, xp.float32) + xp.astype(x, xp.int8)[0, 0] | xp.add(xp.astype(x, xp.float32), x[0, 0])
xp.arange(3, 1) | xp.arange(5) | xp.eye(2, 3, k=1, dtype=x.dtype) | xp.full(2, 7) | xp.meshgrid(x[0], x[1, :2])
xp.linspace(0, 1, 4, endpoint=False, dtype=x.dtype) | xp.vecdot(x, x, axis=-2) | xp.tensordot(x, x.T, axes=1)
xp.linalg.solve(x @ x.T, x) | xp.linalg.trace(x, offset=1) | xp.linalg.vector_norm(x, axis=1, ord=1)
xp.linalg.cross(x, x[0]) | xp.linalg.svdvals(x) | xp.fft.irfftn(xp.fft.rfftn(x, axes=(0,)), axes=(0,))
xp.fft.fft(x, n=4, axis=0) | xp.fft.fftshift(x, axes=1) | xp.linalg.matrix_norm(x, keepdims=True, ord=1)
xp.sum(xp.astype(x, xp.uint8), axis=0) | xp.prod(xp.astype(x, xp.uint16))
xp.cumulative_sum(xp.ones(2, dtype=xp.uint8)) | xp.ones_like(x, dtype=xp.iinfo(xp.int8).dtype)
xp.add(xp.astype(x, xp.uint8), xp.astype(x, xp.uint16)) | xp.subtract(xp.astype(x, xp.int8), xp.astype(x, xp.uint32))
xp.repeat(x, xp.asarray([1, 2], dtype=xp.int8), axis=0) | xp.zeros(2, dtype=xp.finfo(xp.complex64).dtype)
"""


@pytest.mark.parametrize("call", CALLS.strip().replace("\n", " | ").split(" | "))
def test_the_namespace_agrees_with_numpys(call):
    ours, theirs = (eval(call, {"x": x, "xp": array_namespace(x)}) for x in (torch.tensor(DENSE), DENSE))
    for mine, expected in zip(*((r if isinstance(r, tuple | list) else [r]) for r in (ours, theirs)), strict=True):
        np.testing.assert_allclose(mine.numpy(), expected, atol=1e-12, strict=True)


def test_the_namespace_has_the_standards_special_values():
    xp, inf = array_namespace(torch.ones(1)), torch.inf
    assert xp.floor_divide(xp.asarray([inf, 1, 7]), xp.asarray([2, -inf, -2])).tolist() == [inf, 0, -4]
    assert xp.expm1(xp.asarray([complex(inf, 0), complex(-inf, inf)])).tolist() == [inf, -1]
    assert not xp.can_cast(xp.uint64, xp.int64)


CONSUMERS = """
import numpy as np, scipy.cluster.vq, scipy.fft, scipy.special, scipy.stats, sklearn
from array_api_compat import array_namespace
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import MinMaxScaler

sklearn.set_config(array_api_dispatch=True)
x, y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3
for call in (
    lambda x, y: scipy.special.logsumexp(x, axis=1),
    lambda x, y: scipy.special.softmax(x, axis=0),
    lambda x, y: scipy.special.erf(x),
    lambda x, y: scipy.stats.zscore(x),
    lambda x, y: scipy.stats.skew(x),
    lambda x, y: scipy.stats.ttest_ind(x, x + 1).pvalue,
    lambda x, y: scipy.fft.rfft(x),
    lambda x, y: scipy.cluster.vq.whiten(x),
    lambda x, y: PCA(2, svd_solver="full").fit_transform(x),
    lambda x, y: LinearDiscriminantAnalysis().fit(x, y).predict_proba(x),
    lambda x, y: Ridge(solver="svd").fit(x, y).predict(x),
    lambda x, y: MinMaxScaler().fit_transform(x),
    lambda x, y: r2_score(x, x + 1, multioutput="raw_values"),
):
    result = call(torch.tensor(x), torch.tensor(y))
    assert isinstance(result, torch.Tensor), type(result)
    np.testing.assert_allclose(result.numpy(), call(x, y))
print(array_namespace(result).__name__)
"""


@pytest.mark.parametrize(
    ("command", "module", "namespace"),
    [([], "atenshim", "atenshim.array_api"), (["-m", "atenshim", "run"], "torch", "array_api_compat.torch")],
)
def test_scipy_and_scikit_learn_compute_on_tensors(tmp_path, command, module, namespace):
    (script := tmp_path / "consumers.py").write_text(f"import {module} as torch{CONSUMERS}")
    environment = os.environ | {"SCIPY_ARRAY_API": "1", "PYTHONPATH": str(Path(torch.__file__).parents[1])}
    run = subprocess.run([sys.executable, *command, script], env=environment, capture_output=True, text=True)
    assert run.stdout.strip() == namespace, run.stderr
