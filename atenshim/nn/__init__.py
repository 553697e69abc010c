"""torch.nn: modules, layers and losses."""

from typing import TYPE_CHECKING

from atenshim.nn import functional as functional
from atenshim.nn import init as init
from atenshim.nn import modules as modules
from atenshim.nn import utils as utils
from atenshim.nn.modules import *  # noqa: F403
from atenshim.nn.parameter import Buffer as Buffer
from atenshim.nn.parameter import Parameter as Parameter
from atenshim.nn.parameter import UninitializedBuffer as UninitializedBuffer
from atenshim.nn.parameter import UninitializedParameter as UninitializedParameter

if TYPE_CHECKING:
    from atenshim.nn.modules.map_embedding import MapEmbedding as MapEmbedding
else:
    __getattr__ = modules.__getattr__
