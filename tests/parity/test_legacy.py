"""The constructors and type names of old research code."""

import numpy as np
import pytest

from atenshim.testing import assert_parity

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PendingDeprecationWarning")


def entries(torch):
    return torch.tensor([[0, 1], [1, 0]]), torch.tensor([1.0, 2.0])


def shares_memory(torch):
    array = np.ones(2, np.float32)
    tensor = torch.FloatTensor(array)
    array[0] = 5
    return tensor


CALLS = {
    "empty": lambda torch: torch.Tensor(),
    "sizes": lambda torch: [
        tuple(tensor.shape)
        for tensor in (
            torch.Tensor(2, 3),
            torch.FloatTensor(np.int64(2)),
            torch.LongTensor(torch.Size([1, 2])),
            torch.FloatTensor(size=(1, 2)),
            torch.FloatTensor(torch.tensor(2), 3),
        )
    ],
    "data": lambda torch: (torch.Tensor([[1, 2]]), torch.FloatTensor((1, 2)), torch.BoolTensor(data=[0, 2])),
    "range": lambda torch: (torch.LongTensor(range(4)), torch.LongTensor(range(0)), torch.LongTensor([1.7])),
    "arrays": lambda torch: (torch.FloatTensor(np.matrix([[1, 2]])), torch.IntTensor(np.array(2.5))),
    "shares memory": shares_memory,
    "keeps a tensor's dtype": lambda torch: torch.Tensor(torch.tensor([1, 2])),
    "wrong dtype": lambda torch: torch.FloatTensor(torch.tensor([1, 2])),
    "number": lambda torch: torch.FloatTensor(2.0),
    "negative size": lambda torch: torch.FloatTensor(-1),
    "wrong device": lambda torch: torch.Tensor([1], device="meta"),
    "dtype keyword": lambda torch: torch.Tensor([1], dtype=torch.long),
    "cuda": lambda torch: torch.cuda.FloatTensor(2),
    "sparse": lambda torch: (
        torch.sparse.FloatTensor(*entries(torch)),
        torch.sparse.DoubleTensor(*entries(torch), torch.Size([3, 3])),
        torch.sparse.FloatTensor(2, 3),
        torch.sparse.IntTensor(),
    ),
    "sparse from a list": lambda torch: torch.sparse.FloatTensor([2, 3]),
    "sparse from int32": lambda torch: torch.sparse.FloatTensor(entries(torch)[0].int(), entries(torch)[1]),
    "isinstance": lambda torch: [
        isinstance(tensor, kind)
        for tensor in (torch.ones(1), torch.ones(1).long(), torch.ones(1).to_sparse(), torch.ones(1, device="meta"), 1)
        for kind in (torch.FloatTensor, torch.LongTensor, torch.sparse.FloatTensor, torch.cuda.FloatTensor)
    ],
    "type names": lambda torch: (
        torch.ones(1).type(),
        torch.ones(1).bool().type(),
        torch.ones(1).to_sparse().type(),
        repr(torch.sparse.FloatTensor),
        [torch.typename(thing) for thing in (torch.ones(1), 3, len, np.ones(1), torch.float32)],
    ),
    "type casts": lambda torch: [
        torch.ones(2).int().type(kind)
        for kind in (torch.half, torch.LongTensor, torch.Tensor, "torch.DoubleTensor", "torch.sparse.ByteTensor")
    ],
    "unknown type": lambda torch: torch.ones(1).type("torch.Foo"),
    "new": lambda torch: (
        torch.ones(1).long().new([1, 2]),
        torch.ones(1).double().new(2, 3).zero_(),
        torch.ones(1).to_sparse().new(*entries(torch), (3, 3)),
    ),
    "integer default": lambda torch: torch.set_default_tensor_type(torch.LongTensor),
    "parse_to": lambda torch: repr(torch._C._nn._parse_to("cpu", torch.float64, True)),
}
RAISES = {
    **dict.fromkeys(["wrong dtype", "number", "dtype keyword", "cuda", "sparse from a list"], TypeError),
    **dict.fromkeys(["negative size", "wrong device", "sparse from int32"], RuntimeError),
    "unknown type": ValueError,
    "integer default": TypeError,
}


@pytest.mark.parametrize("name", CALLS)
def test_as_in_torch(name):
    assert_parity(CALLS[name], raises=RAISES.get(name))
