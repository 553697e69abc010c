import torch

from tests.parity.tables import samples


def calling(name):
    return lambda torch, *args: getattr(torch, name)(*args)


@samples("_validate_sparse_coo_tensor_args")
def coo(name):
    for indices, coalesced in [([[0, 1]], True), ([[1, 0]], False), ([[1, 0]], True), ([[0, 2]], None)]:
        yield calling(name), torch.tensor(indices), torch.ones(2), (2,), coalesced
    yield calling(name), torch.tensor([[0]], dtype=torch.int32), torch.ones(1), (2,)


@samples(*(f"_validate_sparse_{kind}_tensor_args" for kind in ("csr", "csc", "bsr", "bsc", "compressed")))
def compressed(name):
    values = torch.ones(2, 1, 1) if "_bs" in name else torch.ones(2)
    layout = [torch.sparse_csr] * ("compressed" in name)
    for pointers, indices in [([0, 2, 2], [0, 1]), ([0, 2, 2], [1, 0]), ([0, 1, 2], [0, 2]), ([0, 1, 1], [0, 1])]:
        yield calling(name), torch.tensor(pointers), torch.tensor(indices), values, (2, 2), *layout


@samples("_validate_compressed_sparse_indices")
def indices_alone(name):
    for is_crow in (True, False):
        for largest in (2, 3):
            yield calling(name), is_crow, torch.tensor([0, 2]), torch.tensor([0, largest]), 1, 3, 2
