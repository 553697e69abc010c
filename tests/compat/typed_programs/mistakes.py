"""Right calls have exact types, and wrong ones are caught: strict mypy refuses an ignore that is not needed."""

from typing import assert_type

import atenshim as torch


def propagate(adjacency: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    return torch.sparse.mm(adjacency.coalesce(), x).relu() + x.t().sum(0)


eye = torch.eye(2, dtype=torch.float32)
assert_type(propagate(eye.to_sparse(), torch.FloatTensor(2, 2).zero_()) @ eye, torch.Tensor)
assert_type(eye.topk(1).indices, torch.Tensor)
assert_type(eye.to_sparse().is_coalesced(), bool)
eye.no_such_method()  # type: ignore[attr-defined]
eye.unsqueeze("first")  # type: ignore[arg-type]
