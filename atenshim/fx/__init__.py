"""`torch.fx`: trace a module into a graph, edit the graph, and run it. It is what PyG's `to_hetero` is built on."""

from typing import TYPE_CHECKING

from atenshim._missing import missing_name
from atenshim.fx._symbolic_trace import Tracer, symbolic_trace, wrap
from atenshim.fx.graph import Graph
from atenshim.fx.graph_module import GraphModule
from atenshim.fx.node import Node, map_arg
from atenshim.fx.proxy import Proxy

__all__ = ["Graph", "GraphModule", "Node", "Proxy", "Tracer", "map_arg", "symbolic_trace", "wrap"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise missing_name("torch.fx", name)
