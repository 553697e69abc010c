"""A module that runs a graph."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim.fx.graph import Graph
from atenshim.nn import Module, Parameter


class GraphModule(Module):
    """It takes from `root`, a module or a dict by dotted name, the submodules and tensors that `graph` uses."""

    def __init__(self, root: Module | dict[str, Any], graph: Graph, class_name: str = "GraphModule") -> None:
        super().__init__()
        self.training, self._class_name, self.graph = getattr(root, "training", True), class_name, graph
        for node in graph.nodes:
            if node.op in ("get_attr", "call_module"):
                member = root[node.target] if isinstance(root, dict) else attrgetter(node.target)(root)
                self._place(node.target, member)
        self.recompile()

    def _place(self, target: str, member: Any) -> None:
        *path, name = target.split(".")
        owner: Module = self
        for step in path:
            if not hasattr(owner, step):
                owner.add_module(step, Module())
            owner = getattr(owner, step)
        if getattr(owner, name, None) is member:
            return
        if isinstance(member, Tensor) and not isinstance(member, Parameter):
            owner.register_buffer(name, member)
        else:
            setattr(owner, name, member)

    def recompile(self) -> None:
        """Make `forward` follow the graph, after that has been edited."""
        self.code, namespace = self.graph.python_code("self")
        exec(compile(self.code, f"<forward of {self._class_name}>", "exec"), namespace)
        self._run = namespace.pop("forward")

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._run(self, *args, **kwargs)

    def _get_name(self) -> str:
        return self._class_name

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_run": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.recompile()
