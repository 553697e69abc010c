"""Random programs that make sparse tensors, aliases of them and writes, run on both libraries.

torch goes first, and a step that it refuses is left out. After each step every tensor must be as torch has it.
"""

import numpy as np
import pytest
import torch

import atenshim

CELLS = [[0, 2.0, 0, 1], [3, 0, 0, 0], [-3, 0, 4, 0], [0, 0, 0, 5]]


def start(library, kind):
    """A sparse tensor, and the values that its constructor was given."""
    cells = library.tensor(CELLS)
    if kind in ("coo", "uncoalesced", "hybrid"):
        model = cells.to_sparse(1 if kind == "hybrid" else 2)
        indices, values = model.indices().clone(), model.values().clone()
        if kind == "uncoalesced":
            indices, values = indices.flip(1), values.flip(0)
        return [library.sparse_coo_tensor(indices, values, (4, 4), is_coalesced=kind != "uncoalesced"), values]
    cells = library.stack([cells, -cells]) if kind == "batched" else cells
    model = cells.to_sparse_bsr(2) if kind == "bsr" else cells.to_sparse_csr()
    parts = [part.clone() for part in (model.crow_indices(), model.col_indices(), model.values())]
    return [library.sparse_compressed_tensor(*parts, cells.shape, layout=model.layout), parts[-1]]


def first_line(x):
    """Across the compressed dim, whether torch shares the values depends on where the entries lie."""
    return x.select(1 if "csc" in str(x.layout) and x.ndim == 2 else 0, 0)


def stored_values(x):
    return x._values() if x.is_sparse else x.values()


ALIASES = {
    "detach": lambda x: x.detach(),
    "data": lambda x: x.data,
    "values": stored_values,
    "line": first_line,
    "transpose": lambda x: x.transpose(-1, -2),
    "permute": lambda x: x.permute(*range(x.ndim)[::-1]),
    "unsqueeze": lambda x: x.unsqueeze(0),
    "to COO": lambda x: x.to_sparse() if "csr" in str(x.layout) else x,
    "to CSR": lambda x: x.to_sparse_csr() if x.ndim == 2 else x,
    "clone": lambda x: x.clone(),
}
IN_VALUES = {
    "div_": lambda x: x.div_(2),
    "neg_": lambda x: x.neg_(),
    "values": lambda x: stored_values(x).mul_(3),
}
# Through a detach() or .data of a COO tensor, torch drops these and we do not.
TAKE_NEW_VALUES = {
    "mul_": lambda x: x.mul_(-2),
    "mul_ by itself": lambda x: x.mul_(x.clone()),
    "add_": lambda x: x.add_(x.clone()) if x.is_sparse or x.ndim == 2 else x,  # torch's batched sum is invalid
    "sub_": lambda x: x.sub_(x * 3),
    "copy_": lambda x: x.copy_(x * 0.5),
    "zero_": lambda x: x.zero_() if x.is_sparse else x,
}


def cells_of(tensor):
    """Values as a sorted list, since the order of an uncoalesced tensor's entries is not specified."""
    return sorted(tensor.flatten().tolist()) if "strided" in str(tensor.layout) else tensor.to_dense().tolist()


@pytest.mark.parametrize("kind", ["coo", "uncoalesced", "hybrid", "csr", "bsr", "batched"])
def test_every_alias_ends_as_in_torch(kind):
    for seed in range(150):
        rng, log = np.random.default_rng(seed), []
        theirs, ours, detached = start(torch, kind), start(atenshim, kind), set()
        for _ in range(10):
            position = rng.choice([k for k, tensor in enumerate(theirs) if tensor.layout is not torch.strided])
            drops = position in detached and theirs[position].is_sparse
            steps = ALIASES if rng.random() < 0.5 else IN_VALUES | ({} if drops else TAKE_NEW_VALUES)
            name = rng.choice(list(steps))
            try:
                expected = steps[name](theirs[position])
            except (RuntimeError, IndexError):
                continue
            log.append((int(position), str(name)))
            result = steps[name](ours[position])
            if steps is ALIASES and expected is not theirs[position]:
                detached |= {len(theirs)} if name in ("detach", "data") else set()
                theirs.append(expected), ours.append(result)
            assert list(map(cells_of, ours)) == list(map(cells_of, theirs)), log
