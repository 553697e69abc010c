"""Calls built from a function's signature, near enough to valid to get past its first checks, and their verdicts."""

import dis
import inspect
import re
from pathlib import Path

import numpy as np

import atenshim as torch
from atenshim._core.registry import OPS
from tests.compat.sparse_specs import LAYOUTS, random_shape, twins

DTYPES = (
    *(torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64, torch.float16, torch.bfloat16),
    *(torch.float32, torch.float64, torch.complex64),
)
EXTREME_INTS = (-100, 65, 2**40, 2**62, 2**63 - 1, -(2**63), 2**70)
EXTREME_FLOATS = (0.0, -1.0, 1e300, -1e300, float("inf"), -float("inf"), float("nan"))
WRONG_TYPES = (None, "text", 1.5, 2, [1.5], [], object(), 1j)
INDEX_NAMES = re.compile(r"index|indices|offsets|lengths|pivots|sorter|repeats|arg_out|fweights|target")
WORDS = {
    "UPLO": "L U",
    "approximate": "none tanh",
    "indexing": "ij xy",
    "interpolation": "linear lower higher nearest midpoint",
    "mode": "reduced complete r sum mean max",
    "ord": "fro nuc",
    "p": "fro nuc",
    "reduce": "sum mean prod amax amin max min add multiply",
    "rounding_mode": "floor trunc",
    "side": "left right",
}


class Arguments:
    """The arguments of one call. Most share a shape and a dtype; each is spoiled now and then."""

    def __init__(self, rng, sparse, wrong_types):
        self.rng, self.sparse, self.wrong_types = rng, sparse, wrong_types
        self.shape = random_shape(rng) if self.chance(0.7) else (self.pick((0, 1, 2, 3)),) * self.pick((1, 2, 2, 3))
        self.dtype = self.pick(DTYPES) if self.chance(0.4) else torch.float32
        self.spoiling = self.pick((0.05, 0.2, 0.5))

    def chance(self, probability):
        return self.rng.random() < probability

    def spoiled(self):
        return self.chance(self.spoiling)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def for_signature(self, signature):
        args, kwargs, by_position = [], {}, True
        for name, parameter in signature.parameters.items():
            if name.startswith("_") and parameter.default is not parameter.empty:
                by_position = False
            elif parameter.kind is parameter.VAR_POSITIONAL:
                args += [self.value(name, parameter.annotation) for _ in range(self.pick((0, 1, 1, 2, 2, 3)))]
            elif parameter.kind is parameter.VAR_KEYWORD:
                if "Options" in parameter.annotation and self.chance(0.3):
                    kwargs["dtype"] = self.pick(DTYPES)
            elif parameter.default is not parameter.empty and self.chance(0.4):
                by_position = False
            elif by_position and parameter.kind is not parameter.KEYWORD_ONLY:
                args.append(self.value(name, parameter.annotation))
            else:
                kwargs[name] = self.value(name, parameter.annotation)
        return args, kwargs

    def value(self, name, annotation):
        if self.wrong_types and self.chance(self.spoiling / 10):
            return self.pick(WRONG_TYPES)
        kind = self.pick(re.split(r" \| (?![^\[]*\])", str(annotation)))
        if kind in ("Operand", "Tolerance", "Dims"):
            kind = self.pick(("int", "Shape") if kind == "Dims" else ("Tensor", "Tensor", "Number"))
        if kind in ("Sequence[Tensor]", "Sequence[Tensor | None]"):
            return [self.tensor(name) for _ in range(self.pick((0, 1, 2, 2, 3)))]
        if kind in ("Any", "object", "BasicIndex"):
            return self.key() if name == "key" else self.data(name)
        makers = {
            "Tensor": lambda: self.tensor(name),
            "Array": lambda: np.ones(self.shape, self.pick(("f4", ">f4", "U1", "O", "i8"))),
            "int": self.int,
            "float": self.float,
            "Number": lambda: self.pick((self.int, self.float, self.float, lambda: self.pick((True, 1j))))(),
            "bool": lambda: self.chance(0.5),
            "list[bool]": lambda: [self.chance(0.5) for _ in range(self.pick((1, 2, 2, 2)))],
            "str": lambda: "nonsense" if self.spoiled() else self.pick(WORDS.get(name, "ij,jk ii ...i->i").split()),
            "Shape": self.ints,
            "Sequence[Sequence[int] | int]": lambda: [self.ints(), self.ints()],
            "ScalarType": lambda: self.pick(DTYPES),
            "Layout": lambda: self.pick((torch.strided, *LAYOUTS)),
            "MemoryFormat": lambda: self.pick((torch.contiguous_format, torch.preserve_format, torch.channels_last)),
            "DeviceLike": lambda: self.pick(("cpu", "cpu", "meta", "nowhere")),
        }
        return makers.get(kind, lambda: None)()

    def int(self):
        return self.pick(EXTREME_INTS) if self.spoiled() else self.pick((-2, -1, -1, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4))

    def float(self):
        return self.pick(EXTREME_FLOATS if self.spoiled() else (0.1, 0.5, 1.0, 2.0))

    def ints(self):
        if self.spoiled():
            return self.pick(([1] * 65, [1] * 64, [2**40, 2**40], [0, 2**62, 2**62], [self.int(), *self.shape]))
        if self.chance(0.3):
            return list(self.shape)
        return [self.int() for _ in range(self.pick((0, 1, 1, 2, 2, len(self.shape))))]

    def tensor(self, name, sparse=None):
        rng, shape, dtype = self.rng, self.shape, self.dtype
        is_index = INDEX_NAMES.search(name)
        if self.spoiled():
            shape = random_shape(rng) if self.chance(0.95) else (1,) * 64
        elif self.chance(0.6 if is_index else 0.25):
            shape = self.pick((shape[:1], shape[-1:], shape[::-1], shape[1:], ()))
        if self.spoiled():
            dtype = self.pick(DTYPES)
        elif is_index or name in ("mask", "condition"):
            dtype = torch.int64 if is_index else torch.bool
        if (self.sparse and self.chance(0.1 if is_index else 0.7) if sparse is None else sparse) and len(shape) < 64:
            return twins(rng, shape, dtype=dtype).sparse.detach().requires_grad_(dtype.is_inexact and self.chance(0.3))
        array = np.asarray(rng.integers(0, 2, shape) if is_index else rng.integers(-2, 4, shape))
        if array.size and self.spoiled():
            extreme = self.pick(EXTREME_FLOATS if dtype.is_inexact else (-1, *EXTREME_INTS[:-1]))
            array = array.astype(type(extreme))
            array.reshape(-1)[rng.integers(array.size)] = extreme
        return torch.tensor(array).to(dtype).requires_grad_(dtype.is_inexact and self.chance(0.3))

    def data(self, name):
        if self.spoiled():
            return self.pick(([[1], [1, 2]], [[]], ["text"], [None], [2**70], b"bytes", {}, self.int()))
        tensor = self.tensor(name, sparse=False).detach()
        return tensor if self.chance(0.6) else tensor.tolist()

    def key(self):
        makers = (
            self.int,
            lambda: slice(*(self.pick((None, self.int())) for _ in range(3))),
            lambda: self.pick((None, ..., True, False, slice(None))),
            lambda: self.tensor("index"),
            lambda: self.tensor("mask"),
            self.ints,
        )
        return tuple(self.pick(makers)() for _ in range(self.pick((0, 1, 1, 2, 2, 3))))


def spoiled(rng, arg):
    """A valid argument with one thing changed."""
    source = Arguments(rng, sparse=False, wrong_types=False)
    source.spoiling, pick = 0.5, source.pick
    if isinstance(arg, list | tuple):
        position = rng.integers(len(arg) + 1)
        changed = [spoiled(rng, arg[position])] if position < len(arg) and source.chance(0.8) else arg[:1][position:]
        return type(arg)([*arg[:position], *changed, *arg[position + 1 :]] if source.chance(0.8) else [*arg, *arg[-1:]])
    if isinstance(arg, bool):
        return not arg
    if isinstance(arg, int | float):
        return pick((arg + 1, arg - 1, source.int() if isinstance(arg, int) else source.float()))
    if not isinstance(arg, torch.Tensor) or arg.is_meta or arg.ndim > 8:
        return arg
    dense = arg.detach().to_dense().clone()
    dim = rng.integers(dense.ndim or 1)
    changes = [
        lambda: dense.to(pick(DTYPES)),
        lambda: dense.unsqueeze(pick((0, -1))),
        lambda: dense.new_zeros(pick(((), (0,), random_shape(rng)))),
        lambda: twins(rng, dense._shape, dtype=dense.dtype).sparse.detach(),
    ]
    if dense.numel():
        cell = tuple(rng.integers(size) for size in dense.shape)
        extremes = (
            EXTREME_FLOATS if dense.dtype.is_inexact else (-1, 0, dense.numel(), *dense.shape, *EXTREME_INTS[:-1])
        )
        changes += [lambda: dense.__setitem__(cell, torch.tensor(pick(extremes)).to(dense.dtype)) or dense] * 3
    if dense.numel() and dense.ndim:
        changes += [lambda: dense.narrow(dim, 0, pick((0, 1, dense.size(dim) - 1))), lambda: dense.select(dim, 0)] * 2
        changes += [lambda: torch.cat([dense, dense], dim), lambda: dense.flip(dim)]
    result = pick(changes)()
    if arg.layout is not torch.strided and result.layout is torch.strided and source.chance(0.8):
        result = result.to_sparse_csr() if result.ndim == 2 and not arg.is_sparse else result.to_sparse()
    return result.detach().requires_grad_(result.dtype.is_inexact and source.chance(0.5))


def with_one_spoiled(rng, args, kwargs):
    every = dict(enumerate(args)) | kwargs
    if every:
        key = list(every)[rng.integers(len(every))]
        every[key] = spoiled(rng, every[key])
    return [every.pop(position) for position in range(len(args))], every


def call_and_use(function, args, kwargs):
    """A result must also be safe to read and to differentiate."""
    result = function(*args, **kwargs)
    for part in result[:3] if isinstance(result, tuple | list) else (result,):
        if isinstance(part, torch.Tensor) and not part.is_meta and np.prod(np.maximum(part.shape, 1.0)) < 10_000:
            dense = part.to_dense().clone()
            if dense.requires_grad:
                dense.backward(torch.ones_like(dense))


PACKAGE = str(Path(torch.__file__).parent)
# What Python itself says of an argument of the wrong type, or of too many or too few.
_PYTHONS_OWN = re.compile(r"cannot be interpreted as an integer|(positional|keyword|keyword-only|for) argument")


def innermost(error):
    trace = error.__traceback__
    while trace.tb_next is not None:
        trace = trace.tb_next
    return trace


def is_clear(error):
    """Whether a `raise` statement of atenshim's made the error, on purpose."""
    if isinstance(error, TypeError) and _PYTHONS_OWN.search(str(error)):
        return True
    trace = innermost(error)
    code = trace.tb_frame.f_code
    return (
        code.co_filename.startswith(PACKAGE)
        and dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
        and not isinstance(error, AttributeError | MemoryError)
        and bool(error.args)  # not a failed assert
    )


def described(arg):
    if isinstance(arg, torch.Tensor):
        if arg.layout is torch.strided and not arg.is_meta and max((arg.numel(), *arg.shape)) < 7 and arg.ndim < 4:
            return f"<{arg.dtype} {list(arg.shape)} {arg.tolist()}>"
        return f"<{arg.layout} {arg.dtype} {described(list(arg.shape))}>"
    if isinstance(arg, list | tuple):
        return f"[{', '.join(map(described, arg))}]" if len(arg) < 9 else f"[{described(arg[0])}] * {len(arg)}"
    return repr(arg)


def spelled(name, args, kwargs):
    words = [*map(described, args), *(f"{key}={described(arg)}" for key, arg in kwargs.items())]
    return f"{name}({', '.join(words)})".replace("torch.", "")


def calls(name, function, count, first=0):
    """Positional and keyword arguments, the same for a name whatever else is declared."""
    signature = inspect.signature(function)
    # As in torch, a function that is plain Python does not check its arguments' types.
    wrong_types = name in OPS or name.removesuffix("_") in OPS
    for position in range(first, first + count):
        rng = np.random.default_rng([position, *name.encode()])
        source = Arguments(rng, position % 2, wrong_types)
        args, kwargs = source.for_signature(signature)
        yield args, kwargs | ({"out": source.value("out", "Tensor")} if name in OPS and source.chance(0.1) else {})
