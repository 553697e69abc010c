"""The process-wide default dtype."""

from atenshim.c10.scalar_type import ScalarType

_default_dtype = ScalarType.Float


def get_default_dtype() -> ScalarType:
    """The dtype that Python floats and factories get when none is named. It starts as float32."""
    return _default_dtype


def set_default_dtype(d: ScalarType) -> None:
    """Choose the floating dtype that Python floats and factories get when none is named."""
    global _default_dtype
    if not isinstance(d, ScalarType) or not d.is_floating_point or d.row.numpy is None:
        raise TypeError(f"the default dtype has to be a floating one, and {d!r} is not")
    _default_dtype = d
