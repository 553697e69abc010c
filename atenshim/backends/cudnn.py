"""cuDNN's flags. As in torch, they have no bearing on the CPU."""

enabled = allow_tf32 = True
benchmark = deterministic = False


def is_available() -> bool:
    return False


def version() -> None:
    return None
