"""ATen's core vocabulary: dtypes, layouts, devices, options, promotion, and the checking and dispatch macros."""

from atenshim.c10.constants import *  # noqa: F403
from atenshim.c10.defaults import get_default_dtype as get_default_dtype
from atenshim.c10.device import Device as Device
from atenshim.c10.device import DeviceType as DeviceType
from atenshim.c10.dispatch import *  # noqa: F403
from atenshim.c10.errors import *  # noqa: F403
from atenshim.c10.layout import Layout as Layout
from atenshim.c10.layout import MemoryFormat as MemoryFormat
from atenshim.c10.options import TensorOptions as TensorOptions
from atenshim.c10.promotion import can_cast as can_cast
from atenshim.c10.promotion import promote_types as promote_types
from atenshim.c10.scalar_type import ScalarType as ScalarType

canCast, promoteTypes = can_cast, promote_types
