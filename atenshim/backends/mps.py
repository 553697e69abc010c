"""Apple's GPU backend."""


def is_available() -> bool:
    """Always False: atenshim does not use Apple's GPUs."""
    return False


is_built = is_available
