"""Write the tables of docs/coverage.md by calling each op on both libraries: `python -m tools.coverage`.

It needs real torch, and `os.fork`. With `--names` it skips the measuring, which takes a minute.
"""

import inspect
import os
import sys
import warnings
from collections import defaultdict
from importlib import import_module

import torch

import atenshim
from atenshim._core.registry import OPS
from atenshim._import_only import ANSWERS, REFUSED
from atenshim._missing import is_stand_in
from atenshim.testing._neutral import from_neutral, is_tensor, leaves, map_leaves, to_neutral
from tests.compat import every_op
from tests.parity.op_db import ENTRIES, caller
from tools.markdown import DOCS, filled, name_lists, table

PAGE = DOCS / "coverage.md"
LAYOUTS = {name: getattr(torch, f"sparse_{name.lower()}") for name in ("COO", "CSR", "CSC", "BSR", "BSC")}
SUBMODULES = (
    *("array_api.fft", "array_api.linalg", "autograd.functional", "cuda.amp", "nn.functional", "nn.init", "nn.utils"),
    *("nn.utils.prune", "nn.utils.rnn"),
    *("optim.lr_scheduler", "sparse.linalg", "utils.checkpoint", "utils.data", "utils.data.datapipes.iter"),
)
SQUARE = torch.tensor([[2.0, 0, 1], [0, 3, 0], [1, 0, 4]])

# For ops that op_db lacks, or whose samples there miss the form that takes a sparse operand.
OWN_CALLS = {
    "addmm": lambda torch, x, dense: torch.addmm(dense, x, dense),
    "addmv": lambda torch, x, dense: torch.addmv(dense[0], x, dense[0]),
    "einsum": lambda torch, x, dense: torch.einsum("ij,jk", x, dense),
    "hspmm": lambda torch, x, dense: torch.hspmm(x, dense),
    "pow": lambda _, x, __: x**2,
    "resize_": lambda _, x, __: x.resize_(6, 6),
    "smm": lambda torch, x, dense: torch.smm(x, dense),
    "sparse.addmm": lambda torch, x, dense: torch.sparse.addmm(dense, x, dense),
    "sparse.log_softmax": lambda torch, x, _: torch.sparse.log_softmax(x, 1),
    "sparse.mm": lambda torch, x, dense: torch.sparse.mm(x, dense),
    "sparse.mm(reduce)": lambda torch, x, dense: torch.sparse.mm(x, dense, "amax"),
    "sparse.sampled_addmm": lambda torch, x, dense: torch.sparse.sampled_addmm(x, dense, dense),
    "sparse.softmax": lambda torch, x, _: torch.sparse.softmax(x, 1),
    "sparse.spsolve": lambda torch, x, dense: torch.sparse.spsolve(x, dense[0]),
    "sparse.sum": lambda torch, x, _: torch.sparse.sum(x, 1),
    "sparse_mask": lambda _, x, dense: dense.sparse_mask(x),
    "sspaddmm": lambda torch, x, dense: torch.sspaddmm(x, x, dense),
    "triangular_solve": lambda torch, x, dense: torch.triangular_solve(dense, x),
}


def op_db_calls(info):
    """The first samples whose input is a matrix or, failing that, a batch of them."""
    dtypes = info.supported_dtypes("cpu")
    dtype = next((dtype for dtype in (torch.float32, torch.int64, torch.complex64) if dtype in dtypes), None)
    by_rank = defaultdict(list)
    for sample in info.sample_inputs("cpu", dtype) if dtype else ():
        first = next(iter(leaves(sample.input)), None)
        if is_tensor(first) and first.ndim >= 2 and first.numel() and first.layout is torch.strided:
            by_rank[first.ndim].append((caller(info), sample.input, sample.args, sample.kwargs))
    return by_rank[min(by_rank)][:4] if by_rank else []


def variants(calls, layout):
    """Each call with its first operand in the layout, and then with every operand of that shape in it."""

    def converted(value, like=None):
        if not is_tensor(value) or (like is not None and value.shape != getattr(like, "shape", None)):
            return value
        blocksize = (1, 1) if layout in (torch.sparse_bsr, torch.sparse_bsc) else None
        try:
            return value.detach().to_sparse(layout=layout, blocksize=blocksize)
        except RuntimeError:  # torch cannot hold it, so there is nothing to call
            raise LookupError from None

    for call, input, *rest in calls:
        try:
            sparse = map_leaves(converted, input)
            yield call, to_neutral((sparse, *rest))
            yield call, to_neutral((sparse, *map_leaves(lambda value, like=input: converted(value, like), rest)))
        except LookupError:
            continue


def answers(library, calls):
    for call, inputs in calls:
        try:
            call(library, *from_neutral(library, inputs))
        except Exception:
            continue
        return True
    return False


def torch_answers(calls_by_layout):
    """Tried in a child, since torch crashes on some sparse operands. The exit code has a bit for each layout."""
    if not os.fork():
        os._exit(sum(answers(torch, calls) << bit for bit, calls in enumerate(calls_by_layout)))
    bits = os.waitstatus_to_exitcode(os.wait()[1])
    if bits >= 0:
        return [bool(bits >> bit & 1) for bit in range(len(calls_by_layout))]
    return [False] if len(calls_by_layout) == 1 else [torch_answers([calls])[0] for calls in calls_by_layout]


def measured():
    """For each op, the layouts in which atenshim and torch return a result."""
    calls = defaultdict(list)
    for info in ENTRIES:
        calls[info.name] += op_db_calls(info)
    calls |= {name: [(call, SQUARE, SQUARE)] for name, call in OWN_CALLS.items()}
    for name in sorted(name for name in calls if calls[name] and not name.startswith("__")):
        by_layout = [list(variants(calls[name], layout)) for layout in LAYOUTS.values()]
        if all(by_layout):
            yield name, tuple(answers(atenshim, each) for each in by_layout), tuple(torch_answers(by_layout))


def spelled(flags):
    return "all" if all(flags) else " ".join(name for name, flag in zip(LAYOUTS, flags, strict=True) if flag) or "none"


def refused_when_huge():
    """The ops that the test of huge shapes saw refused, and those that it found no call for."""
    verdicts = {
        name: verdict for name, verdict in every_op.verdicts().items() if name not in OPS or is_offered_op(name)
    }
    found = (
        [name for name in sorted(verdicts) if verdicts[name] == wanted]
        for wanted in (every_op.REFUSED, every_op.UNTRIED)
    )
    return len(verdicts), *found


def layout_sections():
    count, refused, untried = refused_when_huge()
    results, groups = list(measured()), defaultdict(list)
    for name, ours, theirs in results:
        name = name.replace("nn.functional.", "F.")
        is_dense = any(ours) and not {name, name.removeprefix("F.").replace(".", "_")}.isdisjoint(refused)
        groups[ours, theirs].append(name + "†" * is_dense)
    totals = [
        (library, *map(sum, zip(*(result[side] for result in results), strict=True)))
        for side, library in ((1, "atenshim"), (2, "torch"))
    ]
    lists = {f"Here {spelled(key[0])}, in torch {spelled(key[1])}": groups[key] for key in sorted(groups)[::-1]}
    huge = name_lists({"Refused": refused, "Not tried": untried})
    return {
        "totals": table([f"Of {len(results)} ops", *LAYOUTS], totals),
        "layouts": name_lists(lists),
        "huge": f"Of {count} ops, {count - len(refused) - len(untried)} give a result. The others are:\n\n{huge}",
    }


def is_public(name):
    return name[0] != "_"


def is_offered_op(name):
    """Some ops are only steps of others."""
    return is_public(name) and (OPS[name].is_function or OPS[name].is_method or hasattr(torch.ops.aten, name))


def public_names(module):
    """Without what a module imports for its own use."""
    counterpart = dir(sys.modules.get(module.__name__.replace("atenshim", "torch")))

    def is_offered(name, value):
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
        is_op = getattr(value, "__name__", None) in OPS
        if value is atenshim.Tensor and module is not atenshim:
            return False
        is_own = home.startswith(module.__name__) or (home.startswith("atenshim") and (is_op or name in counterpart))
        return is_own and not is_stand_in(value)

    names = getattr(module, "__all__", None) or [
        name for name, value in vars(module).items() if is_offered(name, value)
    ]
    return set(filter(is_public, names))


def name_sections():
    functions, methods = (
        {name for op in OPS.values() if getattr(op, form) for name in filter(is_public, op.spellings())}
        for form in ("is_function", "is_method")
    )
    functions, methods = functions | public_names(atenshim), methods | set(filter(is_public, dir(atenshim.Tensor)))
    listed = {
        "Functions and methods": functions & methods,
        "`torch` alone": functions - methods,
        "`Tensor` alone": methods - functions,
        "`ops.aten`, which also has the ops above": set(filter(is_offered_op, OPS)) - functions - methods,
    }
    for name in sorted(filter(is_public, {*atenshim._NAMESPACES, *SUBMODULES} - {"ops", "utils"})):
        listed[f"`{name}`"] = public_names(import_module(f"atenshim.{name}"))
    return {
        "names": name_lists({heading: sorted(names) for heading, names in listed.items()}),
        "import-only": name_lists(
            {subject.capitalize(): names for subject, names in REFUSED.items()} | {"Queries": ANSWERS}
        ),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    PAGE.write_text(filled(PAGE, name_sections() | ({} if "--names" in sys.argv else layout_sections())))
