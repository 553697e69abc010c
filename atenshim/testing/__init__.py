"""Checking atenshim, and code built on it, against real torch."""

from atenshim.testing._parity import assert_parity as assert_parity
