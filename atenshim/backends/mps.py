"""Apple's GPU backend."""


def is_available() -> bool:
    return False


is_built = is_available
