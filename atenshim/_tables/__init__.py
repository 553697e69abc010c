"""Tables from integer keys to rows."""

from atenshim._tables.changes import Rows, Snapshot
from atenshim._tables.map_tensor import MapTensor, restore_table

__all__ = ["MapTensor", "Rows", "Snapshot", "restore_table"]

# The names that pickles give them.
MapTensor.__module__ = "atenshim"
Rows.__module__ = Snapshot.__module__ = restore_table.__module__ = "atenshim._stored"
