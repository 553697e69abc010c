"""Calls that must give the strided answer on any layout. Each takes a Chooser and a tensor."""

import numpy as np

import atenshim as torch
from atenshim.nn import functional as F


class Chooser:
    """Random arguments. Two choosers with one seed choose alike, and `operand` gives each its own twin."""

    def __init__(self, seed, operand):
        self.rng, self.operand = np.random.default_rng(seed), operand

    def below(self, bound):
        return int(self.rng.integers(max(bound, 1)))

    def flag(self):
        return bool(self.below(2))

    def dim(self, x):
        return self.below(2 * x.ndim) - x.ndim

    def dims(self, x):
        return [dim for dim in range(x.ndim) if self.flag()] or None

    def positions(self, size, shape=None):
        return torch.tensor(self.rng.integers(0, max(size, 1), shape or self.below(5)))

    def slice(self, size):
        return slice(self.below(size + 1) - 1, (None, self.below(size + 2), -1)[self.below(3)], 1 + self.below(3))

    def basic_key(self, x):
        key = [self.below(size) if self.flag() else self.slice(size) for size in x.shape[: self.below(x.ndim + 1)]]
        key.insert(self.below(len(key) + 1), (None, ...)[self.flag()])
        return tuple(key)

    def advanced_key(self, x):
        shape = [(3,), (2, 1), (1, 3), (1,)]
        return tuple(
            self.positions(size, shape[self.below(4)]) - self.below(2) if self.flag() else self.slice(size)
            for size in x.shape
        )

    def mask(self, x):
        return torch.tensor(np.asarray(self.rng.random(x.shape[: 1 + self.below(x.ndim)]) < 0.5))

    def broadcastable(self, x):
        shape = [(size, size, 1, size if size != 1 else 3)[self.below(4)] for size in x.shape]
        return self.operand(
            ((), (), (2,))[self.below(3)] + tuple(shape) if self.flag() else tuple(shape[self.below(2) :])
        )

    def matrix_after(self, x):
        batch = [(size, 1)[self.flag()] for size in x.shape[:-2]][self.below(2) :] or [2] * (self.below(4) == 0)
        return self.operand((*batch, *x.shape[-1:], 1 + self.below(4)) if self.below(5) else x.shape[-1:])


def either_way(function):
    return lambda c, x: function(*[x, c.broadcastable(x)][:: -1 if c.flag() else 1])


def assigned(key_of):
    def call(c, x):
        key, target = key_of(c, x), x.clone()
        shape = x[key].shape
        target[key] = (0, 5, c.operand(shape[1:]))[c.below(3)] if c.flag() else c.operand(shape)
        return target

    return call


def written_through(write):
    def call(c, x):
        write(c, target := x.clone())
        return target

    return call


def distinct_rows(c, x):
    return torch.tensor(c.rng.permutation(len(x))[: c.below(len(x) + 1)])


def along_new_size(c, x, dim):
    shape = list(x.shape)
    shape[dim] = c.below(4)
    return c.operand(tuple(shape))


def regrouped(c, x):
    sizes = c.rng.permutation([*x.shape, 1]).tolist()
    return x.reshape(sizes if c.flag() or len(sizes) < 2 else [sizes[0] * sizes[1], *sizes[2:]])


def top_values(c, x):
    dim = c.dim(x)
    values, indices = x.topk(c.below(x.size(dim) + 1), dim, largest=c.flag())
    return values.detach(), x.gather(dim, indices).detach(), values.sum().detach()


def in_place(name):
    return lambda c, x: getattr(x.clone(), name)(c.operand(x.shape))


CALLS = {
    "basic index": lambda c, x: x[c.basic_key(x)],
    "advanced index": lambda c, x: x[c.advanced_key(x)],
    "mask": lambda c, x: x[c.mask(x)],
    "own mask": lambda _, x: x[x > 0],
    "masked_select": lambda c, x: x.masked_select(c.broadcastable(x) > 0),
    "index_select": lambda c, x: x.index_select(dim := c.dim(x), c.positions(x.size(dim))),
    "gather": lambda c, x: x.gather(dim := c.dim(x), c.positions(x.size(dim), x.shape)),
    "take": lambda c, x: x.contiguous().take(c.positions(x.numel(), (2, 2))),
    "narrow": lambda c, x: x.narrow(dim := c.dim(x), start := c.below(x.size(dim)), c.below(x.size(dim) - start + 1)),
    "select": lambda c, x: x.select(dim := c.dim(x), c.below(x.size(dim))),
    "split": lambda c, x: x.split(1 + c.below(3), c.dim(x)),
    "chunk": lambda c, x: x.chunk(1 + c.below(3), c.dim(x)),
    "unbind": lambda c, x: x.unbind(c.dim(x)),
    "iteration": lambda _, x: list(x),
    "assign to slices": assigned(Chooser.basic_key),
    "assign to a mask": assigned(Chooser.mask),
    "assign to rows": assigned(distinct_rows),
    "assign to rows and a slice": assigned(lambda c, x: (distinct_rows(c, x), c.slice(x.size(1)))),
    "write to a slice": written_through(lambda c, x: x[c.slice(len(x))][None, ..., :2].mul_(3)),
    "write to pieces": written_through(lambda c, x: [piece.neg_() for piece in x.split(2, c.dim(x))]),
    "write to a diagonal": written_through(lambda c, x: x.diagonal(c.below(2)).add_(1)),
    "write to a reshape": written_through(lambda _, x: x.view(-1).__setitem__(slice(1, 3), 9)),
    "write to a transpose": written_through(lambda _, x: x.transpose(0, 1).__setitem__(0, 9)),
    "augmented assignment": written_through(lambda _, x: x.__setitem__(slice(1, None), x[1:].__imul__(2))),
    "index_put accumulating": lambda c, x: x.index_put((c.positions(len(x), (4,)),), c.operand(x.shape[1:]), True),
    "index_add": lambda c, x: x.index_add(0, c.positions(len(x), (3,)), c.operand((3, *x.shape[1:]))),
    "index_fill": lambda c, x: x.index_fill(dim := c.dim(x), c.positions(x.size(dim)), c.below(2)),
    "reshape": regrouped,
    "view": lambda _, x: x.view(-1),
    "flatten": lambda c, x: x.flatten(c.below(x.ndim)),
    "squeeze": lambda c, x: x.squeeze(c.dims(x)),
    "unsqueeze": lambda c, x: x.unsqueeze(c.below(x.ndim + 1)),
    "permute": lambda c, x: x.permute(c.rng.permutation(x.ndim).tolist()),
    "transpose": lambda c, x: x.transpose(c.dim(x), c.dim(x)),
    "expand": lambda _, x: x.expand(2, *(3 if size == 1 else -1 for size in x.shape)),
    "repeat": lambda c, x: x.repeat([1 + c.below(2) for _ in x.shape]),
    "flip": lambda c, x: x.flip(c.dims(x) or []),
    "roll": lambda c, x: x.roll(c.below(4), c.dim(x)),
    "cat": lambda c, x: torch.cat([x, along_new_size(c, x, dim := c.dim(x)), x], dim),
    "stack": lambda c, x: torch.stack([c.operand(x.shape), x], c.below(x.ndim + 1)),
    "block_diag": lambda c, x: torch.block_diag(x, c.operand((2, 3)), x),
    "kron": lambda c, x: torch.kron(*[x, c.operand((2, 2))][:: -1 if c.flag() else 1]),
    "diagonal": lambda c, x: x.diagonal(c.below(5) - 2, c.dim(x), c.dim(x)),
    "diag": lambda c, x: x.diag(c.below(3) - 1),
    "diag_embed": lambda c, x: x.diag_embed(c.below(3) - 1),
    "trace": lambda _, x: x.trace(),
    "tril": lambda c, x: x.tril(c.below(5) - 2),
    "triu": lambda c, x: x.triu(c.below(5) - 2),
    **{
        name: either_way(getattr(torch, name))
        for name in (
            "add",
            "sub",
            "mul",
            "maximum",
            "minimum",
            "eq",
            "ne",
            "lt",
            "ge",
            "logical_and",
            "logical_or",
            "logical_xor",
            "isclose",
        )
    },
    "add with alpha": lambda c, x: x.add(c.broadcastable(x), alpha=-2),
    "add_": in_place("add_"),
    "mul_": in_place("mul_"),
    "copy_": in_place("copy_"),
    "with numbers": lambda _, x: (
        x * 2,
        3 * x,
        x / 2,
        x + 1,
        1 - x,
        x + 0,
        -x,
        x**2,
        x**0,
        x // 2,
        x % 3,
        x > 0,
        x == 0,
    ),
    "times infinity": lambda _, x: (x * torch.tensor(np.inf)).nan_to_num(0, 9, -9).detach(),
    "div": lambda c, x: x / (c.broadcastable(x).to_dense().abs() + 1),
    "div by sparse": lambda c, x: (x / c.broadcastable(x).to_sparse()).nan_to_num(0, 0, 0).detach(),
    "pow": lambda c, x: (x ** c.broadcastable(x).abs()).detach(),
    "clamp": lambda c, x: x.clamp(c.below(3) - 1, 2),
    "where": lambda c, x: (torch.where(x > 0, x, c.broadcastable(x)), torch.where(c.operand(x.shape) > 0, x, 0)),
    "masked_fill": lambda c, x: x.masked_fill(c.operand(x.shape) > 0, c.below(2)),
    "maps": lambda _, x: (
        x.abs(),
        x.sin(),
        x.exp(),
        x.cos(),
        x.relu(),
        x.sigmoid(),
        x.sign(),
        x.isnan(),
        x.logical_not(),
    ),
    "activations": lambda _, x: (F.leaky_relu(x, 0.2), F.relu6(x), F.elu(x), F.gelu(x), F.softplus(x)),
    "casts": lambda _, x: (x.bool(), x.long(), x.float()),
    "equal": lambda c, x: (x.equal(x.clone()), x.equal(c.operand(x.shape)), x.equal(x.to_dense())),
    "allclose": lambda c, x: (x.allclose(x.clone()), x.allclose(c.broadcastable(x), atol=2)),
    "nonzero": lambda _, x: (x.nonzero(), x.nonzero(as_tuple=True)),
    **{
        name: lambda c, x, name=name: getattr(x, name)(c.dims(x), keepdim=c.flag())
        for name in ("sum", "mean", "amax", "amin", "any", "all", "var", "std")
    },
    **{
        name: lambda c, x, name=name: (getattr(x, name)(), getattr(x, name)(c.dim(x), c.flag()))
        for name in ("max", "min", "argmax", "argmin", "prod")
    },
    "topk": top_values,
    "count_nonzero": lambda c, x: x.count_nonzero(c.dims(x)),
    "logsumexp": lambda c, x: x.logsumexp(c.dim(x), c.flag()),
    "vector_norm": lambda c, x: torch.linalg.vector_norm(
        x, (0, 1, 2, 3, np.inf, -np.inf, -1)[c.below(7)], c.dims(x), c.flag()
    ),
    "norm": lambda c, x: (x.norm(), x.norm(1, c.dim(x))),
    "matrix_norm": lambda c, x: torch.linalg.matrix_norm(x, ("fro", 1, np.inf)[c.below(3)]),
    "normalize": lambda c, x: F.normalize(x, 1 + c.below(2), c.dim(x), eps=1e-3),
    "softmax": lambda c, x: (x.softmax(c.dim(x)), x.cumsum(c.dim(x))),
    "matmul": lambda c, x: x @ c.matrix_after(x),
    "matmul from the right": lambda c, x: c.matrix_after(x.mT).transpose(-1, max(-2, -x.ndim)) @ x,
    "linear": lambda c, x: F.linear(x, c.operand((3, x.size(-1))), c.operand((3,))),
    "addmm": lambda c, x: torch.addmm(c.operand((len(x), 2)), x, c.operand((x.size(1), 2)), beta=c.below(3), alpha=2),
    "einsum": lambda c, x: (
        torch.einsum("...ij,jk->...ki", x, c.operand((x.size(-1), 2))),
        torch.einsum("...ij,ik,jk->...ij", x, c.operand((x.size(-2), 2)), c.operand((x.size(-1), 2))),
        torch.einsum("...ij,...ij->...", x, c.operand(x.shape)),
    ),
    "conversions": lambda _, x: (
        x.to_sparse(),
        x.to_sparse_csr(),
        x.to_sparse_csc(),
        x.to_sparse_bsr(1),
        x.to_sparse_bsc(1),
    ),
}
