"""The one entry: the shared cases, and what it does beyond torch."""

import inspect
import pickle
import shutil
import subprocess
import sys
from importlib import import_module

import dask.array
import numpy as np
import pytest
import scipy.sparse

import atenshim
from atenshim._core.registry import sparse_kernel
from tests.entry_cases import *  # noqa: F403
from tests.entry_cases import box_type

NAMESPACES = ("", ".nn.functional", ".nn.init", ".linalg", ".special", ".fft", ".sparse", ".autograd", ".memory")


@pytest.fixture
def torch():
    return atenshim


def public_functions():
    for owner in (atenshim.Tensor, *(import_module(f"atenshim{name}") for name in NAMESPACES)):
        for name in dir(owner):
            if name[0] != "_" and inspect.isfunction(function := getattr(owner, name)):
                yield f"{owner.__name__}.{name}", function


def test_every_public_function_pickles_as_itself():
    assert not [name for name, function in public_functions() if pickle.loads(pickle.dumps(function)) is not function]


def test_every_public_function_has_a_signature_of_its_own():
    vague = [name for name, f in public_functions() if list(inspect.signature(f).parameters) == ["args", "kwargs"]]
    assert not vague
    assert list(inspect.signature(atenshim.sum).parameters) == ["input", "dim", "keepdim", "dtype", "out"]
    assert list(inspect.signature(atenshim.Tensor.add_).parameters) == ["input", "other", "alpha"]


class Foreign:
    """An array of some other library of the array API standard."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    def __array_namespace__(self):
        return np


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array, scipy.sparse.coo_matrix, Foreign])
def test_foreign_arrays_are_adopted_wherever_a_tensor_goes(convert):
    x, other = atenshim.ones(2, 2), convert(np.eye(2, dtype=np.float32))
    for result in (x * other, atenshim.mul(other, x), atenshim.mul(x, other=other), x.clone().mul_(other)):
        assert result.to_dense().tolist() == [[1, 0], [0, 1]]
    assert atenshim.cat([x, other]).to_dense().tolist() == [[1, 1], [1, 1], [1, 0], [0, 1]]
    assert atenshim.stack(tensors=(other, other)).shape == (2, 2, 2)


def test_what_cannot_be_adopted_is_refused_or_left_to_its_owner():
    x = atenshim.ones(2)
    with pytest.raises(TypeError, match="argument 'input' must be Tensor, not ndarray"):
        atenshim.relu_(np.ones(2)[::-1])
    with pytest.raises(TypeError, match="lose its mask"):
        x.add(np.ma.masked_array([1.0, 2.0], [True, False]))
    assert x.__add__(dask.array.ones(2)) is NotImplemented
    assert (x == None) is False  # noqa: E711


def test_an_op_with_a_foreign_operand_runs_once():
    atenshim.manual_seed(0)
    expected = atenshim.normal(atenshim.zeros(3), atenshim.ones(3))
    atenshim.manual_seed(0)
    assert atenshim.normal(atenshim.zeros(3), np.ones(3, np.float32)).equal(expected)


def test_out_is_never_resized_past_its_view():
    grid = atenshim.zeros(2, 3)
    for out in (grid[:, 1:], grid[0, :0], grid[0]):
        with pytest.raises(RuntimeError, match="outside it"):
            atenshim.neg(atenshim.ones(4), out=out)
    assert not grid.any()


def test_a_call_that_a_wrapper_cannot_be_offered_raises():
    Box = box_type(atenshim, [])
    with pytest.raises(NotImplementedError, match="cannot be offered"):
        Box(atenshim.ones(2)).tolist()
    with pytest.raises(NotImplementedError, match="no history"):
        Box(atenshim.ones(2)).requires_grad_() * 2


def test_an_op_takes_one_sparse_kernel():
    with pytest.raises(ValueError, match="has a sparse kernel already"):
        sparse_kernel("matmul")(print)


def test_the_package_imports_from_a_zip(tmp_path):
    shutil.copytree(atenshim.__path__[0], tmp_path / "tree" / "atenshim", ignore=shutil.ignore_patterns("__pycache__"))
    archive = shutil.make_archive(tmp_path / "package", "zip", tmp_path / "tree")
    program = f"""
import sys; sys.path.insert(0, {archive!r})
import atenshim as torch
assert ".zip" in torch.__file__
print(torch.nn.functional.relu(torch.eye(2).to_sparse() @ torch.ones(2)).tolist())"""
    finished = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert finished.stdout == "[1.0, 1.0]\n", finished.stderr
