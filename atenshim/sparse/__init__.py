"""`torch.sparse`, and what torch lacks there."""

from typing import TYPE_CHECKING, Any

from atenshim._core.registry import publish as _publish
from atenshim._core.tensor import Tensor as Tensor
from atenshim._missing import stand_in as _stand_in
from atenshim._ops.sparse import diagonals as _diagonals
from atenshim._ops.sparse import mm_family as _mm_family
from atenshim._ops.sparse import sampling as _sampling
from atenshim._ops.sparse import softmax as _softmax
from atenshim._ops.sparse import solvers as _solvers
from atenshim._ops.sparse import sums as _sums
from atenshim.sparse import linalg as linalg
from atenshim.sparse._gradcheck import as_sparse_gradcheck as as_sparse_gradcheck
from atenshim.sparse._invariants import check_sparse_tensor_invariants as check_sparse_tensor_invariants
from atenshim.sparse._legacy import *  # noqa: F403
from atenshim.sparse._rows import *  # noqa: F403
from atenshim.sparse._spy import spy as spy

addmm = _mm_family._sparse_addmm
attention = _sampling.sparse_attention
log_softmax = _softmax._sparse_log_softmax
mm = _mm_family._sparse_mm
sampled_addmm = _sampling.sparse_sampled_addmm
softmax = _softmax._sparse_softmax
spdiags = _diagonals._spdiags
spsolve = _solvers._spsolve
sum = _sums._sparse_sum


_publish(globals())

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return _stand_in("torch.sparse", name)
