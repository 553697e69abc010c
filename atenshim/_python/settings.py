"""Process-wide switches. Every op is deterministic and runs at full precision, which satisfies any setting."""

from __future__ import annotations

from dataclasses import dataclass

from atenshim._core.registry import export
from atenshim.c10 import Device

_DEBUG_MODES = ("default", "warn", "error")
_PRECISIONS = ("highest", "high", "medium")


@dataclass
class _Settings:
    deterministic: bool = False
    warn_only: bool = False
    matmul_precision: str = "highest"
    interop_threads: int = 1


_settings = _Settings()


@export
def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Record a request for repeatable results. No op here chooses its algorithm by it."""
    if not isinstance(mode, bool) or not isinstance(warn_only, bool):
        raise TypeError(f"mode and warn_only must be bools, but got {mode!r} and {warn_only!r}")
    _settings.deterministic, _settings.warn_only = mode, warn_only


@export
def are_deterministic_algorithms_enabled() -> bool:
    """The `mode` last given to `use_deterministic_algorithms`."""
    return _settings.deterministic


@export
def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` last given to `use_deterministic_algorithms`."""
    return _settings.warn_only


@export
def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms` by level: 0 or "default", 1 or "warn", 2 or "error"."""
    if debug_mode not in (*_DEBUG_MODES, 0, 1, 2):
        raise RuntimeError(f"debug_mode must be one of {_DEBUG_MODES} or its position, but got {debug_mode!r}")
    level = _DEBUG_MODES.index(debug_mode) if isinstance(debug_mode, str) else debug_mode
    use_deterministic_algorithms(level > 0, warn_only=level == 1)


@export
def get_deterministic_debug_mode() -> int:
    """The determinism setting as a level: 0 for off, 1 for warn, 2 for error."""
    return 2 - _settings.warn_only if _settings.deterministic else 0


@export
def set_float32_matmul_precision(precision: str) -> None:
    """Record how much precision float32 products may give up. They always keep all of it."""
    if precision not in _PRECISIONS:
        raise ValueError(f"precision must be one of {_PRECISIONS}, but got {precision!r}")
    _settings.matmul_precision = precision


@export
def get_float32_matmul_precision() -> str:
    """The setting last given to `set_float32_matmul_precision`."""
    return _settings.matmul_precision


@export
def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Always False: no op is moved to a lower precision automatically."""
    Device(device_type)
    return False


@export
def set_num_interop_threads(num: int) -> None:
    """Record a cap on how many ops may be started in parallel. They run one at a time, which meets any cap."""
    if num < 1:
        raise RuntimeError(f"set_num_interop_threads expects a positive integer, but got {num}")
    _settings.interop_threads = num


@export
def get_num_interop_threads() -> int:
    """The cap that `set_num_interop_threads` sets."""
    return _settings.interop_threads
