"""The build of torch that atenshim answers as."""

__version__ = "2.13.0+cpu"
cuda = hip = xpu = None
debug = False
