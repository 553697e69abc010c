"""Tables from integer keys to rows."""

from atenshim._tables.changes import Rows, Snapshot
from atenshim._tables.map_tensor import MapTensor, restore_table

__all__ = ["MapTensor", "Rows", "Snapshot", "restore_table"]
