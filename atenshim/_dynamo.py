"""The private spellings of `torch.compiler` that libraries use."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from atenshim._missing import stand_in
from atenshim.compiler import OptimizedModule, allow_in_graph, disable, is_compiling, reset

__all__ = ["OptimizedModule", "allow_in_graph", "config", "disable", "graph_break", "is_compiling", "reset"]

config = SimpleNamespace()  # takes any setting, since none can change a result
graph_break = reset

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return stand_in("torch._dynamo", name)
