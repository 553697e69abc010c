"""Views, and copies that only move elements."""

from atenshim._ops.shape import (
    blocks,
    diagonals,
    grids,
    joining,
    queries,
    rearranging,
    reshaping,
    splitting,
    storage,
    view_copies,
    views,
)
