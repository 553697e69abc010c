"""ATen's tensor layouts and memory formats. `atenshim.layout` and `atenshim.memory_format` are these enums."""

from __future__ import annotations

from enum import Enum

from atenshim.c10.mapping import LAYOUTS, LayoutRow


class Layout(Enum):
    """How a tensor stores its cells: all of them (`strided`), or some of them in one of five sparse formats."""

    Strided = 0
    Sparse = 1
    SparseCsr = 2
    Mkldnn = 3
    SparseCsc = 4
    SparseBsr = 5
    SparseBsc = 6
    Jagged = 7
    NumOptions = 8

    __hash__ = object.__hash__

    def __init__(self, _value: int) -> None:
        self.row = LAYOUTS.get(self.name, LayoutRow(self.name, None))
        self.is_blocked = self.name in ("SparseBsr", "SparseBsc")
        self.by_column = self.name in ("SparseCsc", "SparseBsc")
        self.is_compressed = self.is_blocked or self.name in ("SparseCsr", "SparseCsc")

    def require_storage(self) -> Layout:
        """This layout, or an error if no tensor here can have it."""
        if self.row.container is None:
            raise NotImplementedError(f"atenshim has no storage for layout {self} (Layout.{self.name})")
        return self

    def __repr__(self) -> str:
        return f"torch.{self.row.python_name}"

    __str__ = __repr__


class MemoryFormat(Enum):
    """An order for a strided tensor's dims in memory."""

    Contiguous = 0
    Preserve = 1
    ChannelsLast = 2
    ChannelsLast3d = 3

    def __repr__(self) -> str:
        return "torch." + ("contiguous_format", "preserve_format", "channels_last", "channels_last_3d")[self.value]

    __str__ = __repr__


STRIDED = Layout.Strided  # for hot paths: before Python 3.12, looking up an enum's member costs as much as a call
