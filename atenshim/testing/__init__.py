"""Checking atenshim, and code built on it, against real torch."""

from atenshim.testing._close import assert_allclose as assert_allclose
from atenshim.testing._close import assert_close as assert_close
from atenshim.testing._creation import make_tensor as make_tensor
from atenshim.testing._parity import assert_parity as assert_parity
