"""Call every declared op on huge sparse matrices under a cap on memory: `python -m tests.compat.every_op [op ...]`.

Arguments are guessed from each op's signature, and a guess is kept if it works on a small matrix of the same form.
Prints each op's verdict as JSON. It needs Linux.
"""

import inspect
import json
import os
import re
import resource
import signal
import subprocess
import sys
import warnings
from functools import cache, partial
from itertools import islice, product
from pathlib import Path

import atenshim as torch
from atenshim._core.registry import OPS
from atenshim.nn import functional as F

SPARSE, REFUSED, UNTRIED = "sparse", "refused", "untried"
SMALL, HUGE = 6, 70_000  # half of the cells are past the limit for densifying, and a byte for each is past the cap
CAP_BYTES, CAP_SECONDS = 2**30, 5
MOST_GUESSES = 150
WAY_OUT = re.compile(r"for densifying implicitly; \w|\bvalues\b|strided tensors only")
FUNCTIONS = {name: declared.call for name, declared in OPS.items()}
FUNCTIONS |= {f"F.{name}": getattr(F, name) for name in F.__all__ if name.rstrip("_") not in OPS}


def few_entries(values, n):
    return torch.sparse_coo_tensor([[1, 2, 2, n - 1], [3, 2, 4, 0]], values[:4], (n, n))


def full_row(values, n):
    return torch.sparse_csr_tensor((torch.arange(n + 1) > 2) * n, torch.arange(n), values, (n, n))


def regular(x, n):
    return x.detach() + torch.eye(n, layout=x.layout)


def regular_factors(x, n):
    return torch.linalg.lu_factor(regular(x, n))


# Each guess is a function of the sparse matrix and its number of rows.
FIRST_OPERANDS = [
    lambda x, _: x,
    lambda x, _: (x * 2).long(),
    lambda x, _: x[None],
    lambda x, _: x[2],
    lambda x, _: x[None, None],
    lambda x, _: x[None, None, None],
    lambda x, _: x != 0,
    lambda x, _: x * 1j,
]
GUESSES = {
    "Tensor": [
        lambda _, n: torch.ones(n, 1),
        lambda x, _: x.detach().clone(),
        lambda _, n: torch.ones(n),
        lambda *_: torch.tensor([2]),
        lambda *_: torch.tensor([[2]]),
        lambda _, n: torch.ones(1, n),
        lambda x, _: x != 0,
        lambda *_: torch.ones(1),
        lambda *_: torch.ones(1, 1),
        lambda _, n: torch.zeros(n, dtype=torch.int64),
        lambda *_: torch.tensor(0.5),
    ],
    "Sequence[Tensor": [lambda x, _: [x, x], lambda *_: [torch.tensor([2])]],
    "int": [lambda *_: 1, lambda *_: 0, lambda *_: 2, lambda _, n: n],
    "Shape": [lambda *_: (1,), lambda *_: (1, 0), lambda *_: (1, 1), lambda _, n: (n, n), lambda *_: (1, 1, 1)],
    "Dims": [lambda *_: 0],
    "bool": [lambda *_: True],
    "float": [lambda *_: 0.5],
    "Number": [lambda *_: 0],
    "ScalarType": [lambda *_: torch.float64],
}
GUESSES["Operand"] = GUESSES["Any"] = [*GUESSES["Tensor"], *GUESSES["Number"]]

# In place of the guesses, where those miss an op's sparse form or ask it for a huge result by name.
OWN_CALLS = {
    "F.pad": [lambda x, _: F.pad(x, (1, 1)), lambda x, _: F.pad(x[None], (1, 1), "reflect")],
    "_assign": [lambda x, _: x.clone().__setitem__(2, 0), lambda x, _: x.clone().__setitem__((..., 3), 1)],
    "_sparse_addmm": [lambda x, n: torch.sparse.addmm(torch.ones(n, 1), x, torch.ones(n, 1))],
    "addbmm": [lambda x, _: x.addbmm(x[None], x[None])],
    "addmm": [lambda x, n: torch.addmm(torch.ones(n, 1), x, torch.ones(n, 1)), lambda x, _: x.addmm(x, x)],
    "addr": [lambda x, _: x.addr(x[1], x[2])],
    "basic_index": [lambda x, _: x[1:, ::2]],
    "batch_norm": [lambda x, _: F.batch_norm(x, None, None, training=True)],
    "cdist": [
        lambda x, _: torch.cdist(x[:9], x[:9]),
        lambda x, _: torch.cdist(x[:9], x[:9], 1),
        lambda x, _: torch.cdist(x, x),
    ],
    "cholesky_solve": [lambda x, n: torch.ones(n, 1).cholesky_solve(regular(x, n))],
    "clamp": [lambda x, _: x.clamp(0, 0.5)],
    "combinations": [lambda x, _: torch.combinations(x[2], 1)],
    "cosine_similarity": [lambda x, n: torch.cosine_similarity(x, torch.ones(1, n))],
    "cov": [lambda x, _: x[:9].cov(), lambda x, _: x.cov()],
    "corrcoef": [lambda x, _: x[:9].corrcoef()],
    "div": [lambda x, n: x / torch.ones(n, 1), lambda x, _: x / x],
    "einsum": [lambda x, n: torch.einsum("ui,ik,il->ukl", x, torch.ones(n, 2), torch.ones(n, 3))],
    "fill_diagonal_": [lambda x, _: x.clone().fill_diagonal_(0), lambda x, _: x.clone().fill_diagonal_(1)],
    "index": [lambda x, n: x[torch.arange(n)[:, None], torch.arange(n)]],
    "index_put": [lambda x, n: x.index_put((torch.arange(n)[:, None], torch.arange(n)), torch.tensor(0.0))],
    "instance_norm": [lambda x, _: F.instance_norm(x[None])],
    "linalg_lu_factor": [regular_factors],
    "linalg_lu_factor_ex": [lambda x, n: torch.linalg.lu_factor_ex(regular(x, n))],
    "linalg_lu": [lambda x, n: torch.linalg.lu(regular(x, n))],
    "lu": [lambda x, n: regular(x, n).lu()],
    "linalg_lu_solve": [lambda x, n: torch.linalg.lu_solve(*regular_factors(x, n), torch.ones(n, 1))],
    "linalg_matrix_norm": [lambda x, _: torch.linalg.matrix_norm(x, 2), lambda x, _: torch.linalg.matrix_norm(x, 1)],
    "lu_solve": [lambda x, n: torch.ones(n, 1).lu_solve(*regular_factors(x, n))],
    "lu_unpack": [lambda x, n: torch.lu_unpack(x, torch.arange(1, n + 1).int())],
    "matmul": [lambda x, n: x @ torch.ones(n), lambda x, _: x @ x, lambda x, _: x.t() @ x],
    "multinomial": [lambda x, _: x[2:3].abs().multinomial(2)],
    "pdist": [lambda x, _: torch.pdist(x[:9]), lambda x, _: torch.pdist(x)],
    "pow": [lambda x, _: x**2, lambda x, _: 2**x],
    "repeat_interleave": [lambda x, _: x.repeat_interleave(2, 1)],
    "reshape": [lambda x, n: x.reshape(n // 2, 2, n)],
    "scatter": [lambda x, _: x.scatter(1, torch.tensor([[2]]), 1.0)],
    "sparse_attention": [lambda x, n: torch.sparse.attention(*torch.ones(3, n, 1), x)],
    "split": [lambda x, n: x.split(n // 2)],
    "split_copy": [lambda x, n: torch.split_copy(x, n // 2)],
    "sspaddmm": [lambda x, n: x[:, :1].to_sparse().sspaddmm(x.to_sparse(), torch.ones(n, 1))],
    "tensor_split": [lambda x, _: x.tensor_split(2)],
    "to_dense": [lambda x, _: x[:9].to_dense()],
    "triangular_solve": [lambda x, n: torch.ones(n, 1).triangular_solve(x, unitriangular=True)],
    "unbind": [lambda x, _: x[:9].unbind()],
    "where": [lambda x, _: x.where(x > 0.5, 0), lambda x, _: x.where(x > 0.5, 1)],
    "unbind_copy": [lambda x, _: torch.unbind_copy(x[:9])],
}


def guesses_for(parameter):
    if parameter.name == "dim" and parameter.default is not parameter.empty:
        return GUESSES["Dims"]
    kinds = [kind for kind in GUESSES if re.search(rf"(^|\| ){re.escape(kind)}\b", str(parameter.annotation))]
    return [guess for kind in kinds for guess in GUESSES[kind]]


def called(function, operand, arguments, x, n):
    """The op on `operand` of the matrix, in the place of the argument that has no guess."""
    x, args, kwargs = operand(x, n), [], {}
    for parameter, guess in arguments:
        value = x.clone() if guess is None else guess(x, n)
        if parameter.kind is parameter.KEYWORD_ONLY or parameter.default is not parameter.empty:
            kwargs[parameter.name] = value
        else:
            args.append(value)
    return function(*args, **kwargs)


def guessed_calls(function, parameters, all_sparse):
    """Functions of the matrix and its size, which give it as the first tensor or as all, and guess the rest."""
    options = [guesses_for(parameter) for parameter in parameters]
    if tensors := [at for at, guesses in enumerate(options) if GUESSES["Tensor"][0] in guesses]:
        for at in tensors[: None if all_sparse else 1]:
            options[at] = [None]
    elif not any("Tensor" in str(parameter.annotation) for parameter in parameters):
        return
    for operand in FIRST_OPERANDS:
        for choice in islice(product(*options), MOST_GUESSES):
            yield partial(called, function, operand, list(zip(parameters, choice, strict=True)))


@cache
def small_matrix(layout):
    strided = full_row(torch.linspace(0.2, 0.8, SMALL), SMALL).to_dense()
    return strided if layout is torch.strided else strided.to_sparse(layout=layout)


def works(call, layout):
    try:
        call(small_matrix(layout), SMALL)
    except Exception as error:
        return isinstance(error, torch.linalg.LinAlgError)
    return True


def calls_of(function):
    """Of each kind, the first guess that works on a small matrix: with or without an optional `dim`, and with one
    tensor sparse or all."""
    signature, body = inspect.signature(function).parameters, inspect.unwrap(function)
    required = [each for each in signature.values() if each.default is each.empty and each.kind is not each.VAR_KEYWORD]
    layouts = (torch.sparse_csr, torch.sparse_coo) if ".sparse." in body.__module__ else (torch.strided,)
    with_dim = [[*required, signature["dim"]]] if "dim" in signature and signature["dim"] not in required else []
    has_several = sum(GUESSES["Tensor"][0] in guesses_for(each) for each in required) > 1
    for parameters, all_sparse in product([required, *with_dim], {False, has_several}):
        calls = guessed_calls(function, parameters, all_sparse)
        yield from islice((call for call in calls if any(works(call, layout) for layout in layouts)), 1)


def outcome(call, make):
    """SPARSE, REFUSED or UNTRIED, or else what went wrong, in forward or backward."""
    values = torch.linspace(0.2, 0.8, HUGE).requires_grad_()
    signal.setitimer(signal.ITIMER_VIRTUAL, CAP_SECONDS)
    try:
        result = call(make(values, HUGE), HUGE)
        result = result[0] if isinstance(result, tuple | list) and result else result
        if isinstance(result, torch.Tensor) and result.requires_grad:
            result.sum().abs().backward()
    except torch.linalg.LinAlgError:
        return SPARSE  # these matrices are singular
    except Exception as error:
        if isinstance(error, MemoryError | TimeoutError) or re.search("allocate|densifying|strided tensor", str(error)):
            return REFUSED if WAY_OUT.search(str(error)) else f"{make.__name__}: {error!r}"
        return UNTRIED
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return SPARSE


def verdict(name):
    """Any fault; or else SPARSE if a call gave a result."""
    outcomes = {
        outcome(call, make)
        for call in OWN_CALLS.get(name) or calls_of(FUNCTIONS[name])
        for make in (few_entries, full_row)
    }
    faults = sorted(outcomes - {SPARSE, REFUSED, UNTRIED})
    return next((found for found in (*faults, SPARSE, REFUSED) if found in outcomes), UNTRIED)


def takes_tensors(name):
    parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    annotations = [str(each.annotation) for each in parameters if each.name != "out"]
    return name in OWN_CALLS or getattr(OPS.get(name), "is_method", False) or "Tensor" in " ".join(annotations)


def verdicts():
    """Each op's verdict, from one child process."""
    no_threads_or_loops = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ATENSHIM_TUNED_THRESHOLD": str(2**62)}
    command, root = [sys.executable, "-m", "tests.compat.every_op"], Path(__file__).parents[2]
    return json.loads(subprocess.check_output(command, cwd=root, env=os.environ | no_threads_or_loops))


def time_out(*_):
    raise TimeoutError(f"took over {CAP_SECONDS} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, time_out)
    torch.linalg.matrix_exp(small_matrix(torch.sparse_csr))  # loads SciPy, which the cap is not meant for
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + CAP_BYTES,) * 2)
    print(json.dumps({name: verdict(name) for name in sys.argv[1:] or filter(takes_tensors, FUNCTIONS)}, indent=0))
