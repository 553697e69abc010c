"""The pieces of `repr` from which Tensor subclasses build their own."""

from atenshim._python.print_options import options as PRINT_OPTS
from atenshim._python.printing import contents_text as _tensor_str
from atenshim._python.printing import tensor_text as _str_intern
from atenshim._python.printing import with_keywords as _add_suffixes

_str = _str_intern

__all__ = ["PRINT_OPTS", "_add_suffixes", "_str", "_str_intern", "_tensor_str"]
