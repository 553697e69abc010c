"""How every loop is compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir

Loop = TypeVar("Loop", bound=Callable[..., Any])

# An unsigned subscript spares Numba's check for a negative one.
unsigned: Any = np.uint64
# Numba's cache follows a loop's own file only, so the name that it files code under follows what loops share.
_SHARED_CODE = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("compiler.py", "simd.py")))


def _distrusting_cache(dispatcher: Any) -> Any:
    """Numba numbers its cache files without a lock, so two processes can file one signature's code under another."""
    compile_or_load = dispatcher.compile

    def compile(signature: tuple[Any, ...]) -> Any:
        with suppress(OSError):  # on a full disk the code is compiled, and only not kept
            compile_or_load(signature)
        if signature not in dispatcher.signatures:
            dispatcher.recompile()  # empties the cache
        return compile_or_load(signature)

    dispatcher.compile = compile
    return dispatcher


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    try:
        declared = builder.module.get_global(name)
    except KeyError:
        declared = ir.Function(builder.module, ir.FunctionType(result, [arg.type for arg in args]), name)
    return builder.call(declared, args)


def loop(function: Loop) -> Loop:
    """Compile on first call, without the GIL, and keep the machine code on disk."""
    function.__qualname__ += f"_{_SHARED_CODE:x}"
    options = {"nogil": True, "error_model": "numpy"}
    # Numba's cache does not tell checked code from unchecked, and it raises where no directory is writable.
    if not numba.config.BOUNDSCHECK:
        with suppress(RuntimeError):
            return cast(Loop, _distrusting_cache(numba.njit(cache=True, **options)(function)))
    return cast(Loop, numba.njit(**options)(function))
