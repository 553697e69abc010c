"""ATen's bundle of factory arguments."""

from __future__ import annotations

from typing import Any, overload

from atenshim.c10.defaults import get_default_dtype
from atenshim.c10.device import CPU, Device, DeviceLike
from atenshim.c10.layout import Layout
from atenshim.c10.scalar_type import ScalarType


class TensorOptions:
    """A dtype, layout, device and `requires_grad` to make a tensor with.

    Immutable. As in C++, `dtype()` reads a setting and `dtype(x)` returns a copy with it changed.
    """

    def __init__(self, setting: TensorOptions | ScalarType | Layout | DeviceLike | None = None) -> None:
        self._settings: dict[str, Any] = {}
        if isinstance(setting, TensorOptions):
            self._settings = setting._settings
        elif isinstance(setting, ScalarType):
            self._settings["dtype"] = setting
        elif isinstance(setting, Layout):
            self._settings["layout"] = setting
        elif setting is not None:
            self._settings["device"] = Device(setting)

    def _access(self, name: str, value: Any, default: Any) -> Any:
        if value is None:
            return self._settings.get(name, default)
        if not isinstance(value, type(default)):
            raise TypeError(f"TensorOptions.{name}() takes a {type(default).__name__}, not {value!r}")
        changed = TensorOptions()
        changed._settings = {**self._settings, name: value}
        return changed

    @overload
    def dtype(self) -> ScalarType: ...
    @overload
    def dtype(self, value: ScalarType) -> TensorOptions: ...
    def dtype(self, value: ScalarType | None = None) -> Any:
        """The dtype or, given one, a copy of the options with it."""
        return self._access("dtype", value, get_default_dtype())

    @overload
    def layout(self) -> Layout: ...
    @overload
    def layout(self, value: Layout) -> TensorOptions: ...
    def layout(self, value: Layout | None = None) -> Any:
        """The layout or, given one, a copy of the options with it."""
        return self._access("layout", value, Layout.Strided)

    @overload
    def device(self) -> Device: ...
    @overload
    def device(self, value: DeviceLike) -> TensorOptions: ...
    def device(self, value: DeviceLike | None = None) -> Any:
        """The device or, given one, a copy of the options with it."""
        return self._access("device", None if value is None else Device(value), CPU)

    @overload
    def requires_grad(self) -> bool: ...
    @overload
    def requires_grad(self, value: bool) -> TensorOptions: ...
    def requires_grad(self, value: bool | None = None) -> Any:
        """The flag or, given one, a copy of the options with it."""
        return self._access("requires_grad", value, False)

    @overload
    def pinned_memory(self) -> bool: ...
    @overload
    def pinned_memory(self, value: bool) -> TensorOptions: ...
    def pinned_memory(self, value: bool | None = None) -> Any:
        """The flag or, given one, a copy of the options with it."""
        return self._access("pin_memory", value, False)

    def has_dtype(self) -> bool:
        """Whether a dtype was set."""
        return "dtype" in self._settings

    def has_layout(self) -> bool:
        """Whether a layout was set."""
        return "layout" in self._settings

    def has_device(self) -> bool:
        """Whether a device was set."""
        return "device" in self._settings

    def is_sparse(self) -> bool:
        """Whether the layout is COO."""
        return self.layout() is Layout.Sparse

    def is_sparse_csr(self) -> bool:
        """Whether the layout is CSR."""
        return self.layout() is Layout.SparseCsr

    def is_sparse_compressed(self) -> bool:
        """Whether the layout is CSR, CSC, BSR or BSC."""
        return self.layout().is_compressed

    def keywords(self) -> dict[str, Any]:
        """The settings that were made, as a factory's keyword arguments."""
        return dict(self._settings)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorOptions) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(frozenset(self._settings.items()))

    def __repr__(self) -> str:
        return f"TensorOptions({', '.join(f'{name}={value}' for name, value in self._settings.items())})"
