"""The layers, one module per family, under torch's paths."""

from atenshim.nn.modules.container import ModuleDict, ModuleList, ParameterDict, ParameterList, Sequential
from atenshim.nn.modules.module import Module

__all__ = ["Module", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]
