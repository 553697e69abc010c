"""`save` and `load`, in torch's own formats."""

from typing import TYPE_CHECKING, Any

from atenshim._missing import missing_name
from atenshim.serialization._load import load
from atenshim.serialization._names import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals
from atenshim.serialization._save import DEFAULT_PROTOCOL, save

__all__ = [
    "DEFAULT_PROTOCOL",
    "add_safe_globals",
    "clear_safe_globals",
    "get_safe_globals",
    "load",
    "safe_globals",
    "save",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_name("torch.serialization", name)
