"""What programs ask and tell torch's accelerator libraries, none of which is present."""

from typing import TYPE_CHECKING, Any

from atenshim._missing import stand_in
from atenshim.backends import cuda as cuda
from atenshim.backends import cudnn as cudnn
from atenshim.backends import mps as mps

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return stand_in("torch.backends", name)
