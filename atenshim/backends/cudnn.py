"""cuDNN's flags. As in torch, they have no bearing on the CPU."""

enabled = allow_tf32 = True
benchmark = deterministic = False


def is_available() -> bool:
    """Always False: atenshim does not use cuDNN."""
    return False


def version() -> None:
    """None, since there is no cuDNN."""
