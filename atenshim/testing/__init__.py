"""Checking atenshim, and code built on it: torch's own helpers, and comparison with real torch, live or recorded."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from atenshim._missing import missing_name as _missing_name
from atenshim.testing._close import assert_allclose as assert_allclose
from atenshim.testing._close import assert_close as assert_close
from atenshim.testing._creation import make_tensor as make_tensor
from atenshim.testing._neutral import describe as describe
from atenshim.testing._parity import assert_parity as assert_parity
from atenshim.testing._recording import Recording as Recording
from atenshim.testing._samples import SPARSE_LAYOUTS as SPARSE_LAYOUTS
from atenshim.testing._samples import dense_samples as dense_samples
from atenshim.testing._samples import make_sparse as make_sparse
from atenshim.testing._samples import sparse_samples as sparse_samples

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing_name("torch.testing", name)
