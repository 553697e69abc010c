"""How every loop is compiled, and how its machine code is kept on disk."""

import os
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from time import monotonic_ns
from typing import Any, TypeVar, cast
from uuid import uuid4

import numba
import numpy as np
from llvmlite import ir
from numba.core import serialize

from atenshim._kernels.interrupts import holding_ctrl_c
from atenshim._kernels.stand_ins import ledger

Loop = TypeVar("Loop", bound=Callable[..., Any])

# An unsigned subscript spares Numba's check for a negative one.
unsigned: Any = np.uint64
# Numba follows a loop's own file only, and loops share these two.
_SHARED_CODE = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("compiler.py", "simd.py")))


class _CheckedFiles:
    """In place of Numba's cache files, which it numbers without a lock and runs without a check.

    Each signature has its own file, which starts with a digest of its code and of all that the code was made from.
    A file that is stale, cut short or overwritten counts as absent, so the loop is compiled and filed again.
    """

    def __init__(self, cache: Any) -> None:
        self.folder, self.name = Path(cache.cache_path), cache._impl.filename_base
        self.sources = numba.__version__, _SHARED_CODE, cache._impl.locator.get_source_stamp()

    def _path(self, key: Any) -> Path:
        return self.folder / f"{self.name}.{zlib.crc32(repr(key[:2]).encode()):x}.nbc"

    def _digest(self, key: Any, code: bytes) -> bytes:
        return sha256(repr((key[:2], self.name, self.sources)).encode() + code).digest()

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            if stored[:32] == self._digest(key, stored[32:]):
                return pickle.loads(stored[32:])
        return None

    def save(self, key: Any, data: Any) -> None:
        code, draft = serialize.dumps(data), self.folder / f"{uuid4().hex}.tmp"
        try:
            draft.write_bytes(self._digest(key, code) + code)
            os.replace(draft, self._path(key))
        finally:
            draft.unlink(missing_ok=True)


def _timed(dispatcher: Any) -> Any:
    """Tells the ledger what compiling costs. A loop that another one calls is part of that one's time."""
    compile_or_load = dispatcher.compile

    @holding_ctrl_c()
    def compile(signature: tuple[Any, ...]) -> Any:
        before, start = ledger.compiling, monotonic_ns()
        with suppress(OSError):  # on a full disk the code is compiled, and only not kept
            compile_or_load(signature)
        ledger.compiling = before + monotonic_ns() - start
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


def kept_on_disk(dispatcher: Any) -> Any:
    """Make a Numba function keep its machine code on disk, wherever that can be done."""
    # Numba's cache does not tell checked code from unchecked, and it raises where no directory is writable.
    if not numba.config.BOUNDSCHECK:
        with suppress(RuntimeError):
            dispatcher.enable_caching()
            dispatcher._cache._cache_file = _CheckedFiles(dispatcher._cache)
    return _timed(dispatcher)


def loop(function: Loop) -> Loop:
    """Compile on first call, without the GIL, and keep the machine code on disk."""
    return cast(Loop, kept_on_disk(numba.njit(nogil=True, error_model="numpy")(function)))


def specialised(closure: Loop, *constants: object) -> Loop:
    """`loop` for a function that closes over what `constants` describe. Each needs its own cache file and symbol."""
    closure.__qualname__ = (
        f"{closure.__qualname__.partition('.')[0]}_{sha256(repr(constants).encode()).hexdigest()[:16]}"
    )
    return loop(closure)
