"""`atenshim.c10` against torch, and against the C++ headers that it ships."""

import itertools
import pickle
import re
from pathlib import Path

import pytest
import torch

import atenshim
from atenshim import c10
from atenshim.testing import assert_parity

HEADERS = Path(torch.__file__).parent / "include" / "torch" / "headeronly" / "core"
STORED = [dtype for dtype in c10.ScalarType if dtype.row.numpy is not None]


def enumerators(name):
    """The names in a C++ enum that numbers its members in order."""
    body = re.search(rf"enum class {name} : int8_t {{(.*?)}}", (HEADERS / f"{name}.h").read_text(), re.DOTALL)[1]
    return re.findall(r"\w+", re.sub(r"//.*", "", body))


def test_scalar_types_have_atens_values():
    rows = re.findall(r"_\([^()]*,\s*(\w+)\)\s*/\* (\d+) \*/", (HEADERS / "ScalarType.h").read_text())
    assert [(dtype.name, str(dtype.value)) for dtype in c10.ScalarType][:-2] == rows
    assert [dtype.name for dtype in c10.ScalarType][-2:] == ["Undefined", "NumOptions"]


@pytest.mark.parametrize("enum", [c10.Layout, c10.MemoryFormat])
def test_enum_has_atens_values(enum):
    ours = [(member.value, member.name) for member in enum]
    assert ours == list(enumerate(enumerators(enum.__name__)))[: len(ours)]
    assert set(enumerators(enum.__name__)[len(ours) :]) <= {"NumOptions"}


def test_device_types_have_atens_values():
    values = dict(re.findall(r"(\w+) = (\d+),", (HEADERS / "DeviceType.h").read_text()))
    assert all(values[member.name] == str(member.value) for member in c10.DeviceType)


@pytest.mark.parametrize("member", [m for m in (*c10.ScalarType, *c10.Layout) if m.name != "NumOptions"], ids=repr)
def test_each_member_has_one_identity(member):
    assert getattr(c10, f"k{member.name}") is member is pickle.loads(pickle.dumps(member))
    if member.name != "Undefined":
        assert getattr(atenshim, member.row.python_name) is member
        assert repr(member) == repr(getattr(torch, member.row.python_name))


@pytest.mark.parametrize("dtype", STORED, ids=repr)
def test_properties(dtype):
    assert_parity(lambda _, d: (d.itemsize, d.is_floating_point, d.is_complex, d.is_signed, d.to_real()), dtype)


@pytest.mark.parametrize("first", STORED, ids=repr)
def test_promotion(first):
    def of_rank(torch, dtype, rank):
        tensor = torch.ones((1,) * (rank == 2), dtype=dtype)
        return tensor if rank else tensor.item()

    for second in STORED:
        unpromoted = not {first, second}.isdisjoint({atenshim.uint16, atenshim.uint32, atenshim.uint64})
        assert_parity(lambda torch, a, b: torch.promote_types(a, b), first, second, may_raise=unpromoted)
        assert_parity(lambda torch, a, b: torch.can_cast(a, b), first, second)
        for ranks in itertools.product(range(3), repeat=2):
            if first is c10.kHalf or second is c10.kHalf:
                theirs = (getattr(torch, dtype.row.python_name) for dtype in (first, second))
                if torch.result_type(*map(of_rank, [torch] * 2, theirs, ranks)) is torch.complex32:
                    continue  # id: no-complex-half
            assert_parity(
                lambda torch, dtypes, ranks: torch.result_type(*map(of_rank, [torch] * 2, dtypes, ranks)),
                (first, second),
                ranks,
                may_raise=unpromoted,
            )


def test_a_half_meets_a_complex_number_in_complex64():
    assert (atenshim.ones(1).half() * 1j).dtype is atenshim.complex64  # id: no-complex-half


@pytest.mark.parametrize("member", [c10.kQInt8, c10.kComplexHalf, c10.kFloat8_e5m2, c10.kMkldnn, c10.kJagged], ids=repr)
def test_a_member_without_storage_says_so(member):
    keyword = {"layout" if isinstance(member, c10.Layout) else "dtype": member}
    for make in (lambda: atenshim.zeros(2, **keyword), lambda: atenshim.zeros_like(atenshim.eye(2), **keyword)):
        with pytest.raises(NotImplementedError, match=f"no storage .*{member.name}"):
            make()


@pytest.mark.parametrize(
    ("args", "raises"),
    [
        *((args, None) for args in [("cpu",), ("cpu:0",), ("cuda", 1), ("meta",), ("mps",)]),
        *((args, RuntimeError) for args in [("cuda:0", 1), ("cuda", -1), ("gpu",), ("",)]),
        ((1.5,), TypeError),
    ],
)
def test_device(args, raises):
    def describe(torch):
        device = torch.device(*args)
        return device.type, device.index, str(device), repr(device), device == torch.device(device), device == "cpu"

    assert_parity(describe, raises=raises)


def test_tensor_options_are_immutable_and_reach_a_tensor():
    plain = c10.TensorOptions()
    options = plain.dtype(c10.kDouble).layout(c10.kSparse).device(c10.kCPU).requires_grad(True)
    assert (plain.dtype(), plain.layout(), plain.has_dtype(), plain.is_sparse()) == (c10.kFloat, c10.kStrided, 0, 0)
    made = atenshim.zeros(2, 2, **options.keywords())
    assert (made.dtype, made.layout, made.requires_grad) == (c10.kDouble, c10.kSparse, True)
    assert c10.TensorOptions(c10.kLong) == plain.dtype(c10.kLong) != options
    with pytest.raises(TypeError, match="takes a ScalarType"):
        plain.dtype(c10.kSparse)
