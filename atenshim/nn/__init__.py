"""torch.nn: modules, layers and losses."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from atenshim._missing import missing_name as _missing_name
from atenshim.nn.modules import *  # noqa: F403
from atenshim.nn.parameter import Buffer as Buffer
from atenshim.nn.parameter import Parameter as Parameter

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "MapEmbedding":
            return _import_module("atenshim.nn.modules.map_embedding").MapEmbedding
        raise _missing_name("torch.nn", name)
