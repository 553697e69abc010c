"""Reading a checkpoint."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import IO, Any, BinaryIO, TypeAlias, cast

from atenshim.c10.device import DeviceLike
from atenshim.serialization._archive import SIGNATURE, Archive
from atenshim.serialization._flat import FlatFile
from atenshim.serialization._interpreter import Interpreter
from atenshim.serialization._names import resolve_any, resolve_safe
from atenshim.serialization._source import Source
from atenshim.serialization._tensors import Storage, StorageId

MapLocation: TypeAlias = DeviceLike | Mapping[str, DeviceLike] | Callable[[Storage, str], Storage | None] | None


def load(
    f: str | os.PathLike[str] | IO[bytes],
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read what `save` wrote, in either library. No code from the file runs unless `weights_only` is off.

    It is on unless you pass `weights_only=False` or a `pickle_module`, or set TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1.
    With `mmap=True` tensors are read from the file as they are used, and writes to them stay in memory.
    """
    is_path = isinstance(f, str | os.PathLike)
    if mmap and not is_path:
        raise ValueError("mmap=True maps a file by its path, so it cannot take a file object")
    if not is_path and not hasattr(f, "seek"):
        raise AttributeError(f"f must be a path or a file that can seek, not {type(f).__name__}; wrap bytes in BytesIO")
    weights_only, options = _is_weights_only(weights_only, pickle_module), {"encoding": "utf-8", **pickle_load_args}
    if weights_only and pickle_module is not None:
        raise RuntimeError("pickle_module needs weights_only=False")
    if weights_only and (others := set(options) - {"encoding"}):
        raise TypeError(f"a weights_only load takes no {', '.join(sorted(others))}; of pickle's options, only encoding")
    name = os.fspath(f) if isinstance(f, str | os.PathLike) else "the checkpoint"
    with open(name, "rb") if is_path else nullcontext(cast(BinaryIO, f)) as file:
        source = Source(file, bool(mmap))
        if not source.size - source.start:
            raise EOFError(f"cannot load {name}: it is empty")
        with _naming(name):
            is_zip = file.read(len(SIGNATURE)) == SIGNATURE
            file.seek(source.start)
            container = Archive(source) if is_zip else FlatFile(source)
        storages, pickled = _Storages(container, map_location), io.BytesIO(container.pickled)
        if not weights_only:
            return _unpickle(pickle_module or pickle, pickled, storages, options)
        with _naming(name):
            return Interpreter(resolve_safe, storages.load, len(container.pickled), **options).run(pickled)


def _is_weights_only(asked: bool | None, pickle_module: Any) -> bool:
    always, not_by_default = (
        os.environ.get(name, "").lower() in ("1", "y", "yes", "true")
        for name in ("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    )
    if always and not_by_default:
        raise RuntimeError("TORCH_FORCE_WEIGHTS_ONLY_LOAD and TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD are both set; unset one")
    return always or (pickle_module is None and not not_by_default if asked is None else bool(asked))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """A damaged file can make any step fail in any way. The caller sees torch's two types of error."""
    try:
        yield
    except pickle.UnpicklingError as error:
        raise pickle.UnpicklingError(
            f"Weights only load failed for {name}: {error}. If you trust the file to run code, pass weights_only=False."
        ) from None
    except MemoryError:
        raise
    except Exception as error:
        cause = error if isinstance(error, RuntimeError) else f"it is damaged ({type(error).__name__}: {error})"
        raise RuntimeError(f"cannot load {name}: {cause}") from error


class _Storages:
    def __init__(self, container: Archive | FlatFile, map_location: MapLocation) -> None:
        self.container, self.map_location = container, map_location
        self.loaded: dict[str, Storage] = {}

    def load(self, saved_id: Any) -> Any:
        if saved_id[0] == "module":  # the old container sends a Module's class this way, with its source text
            return saved_id[1]
        named = StorageId.checked(saved_id)
        if named.key not in self.loaded:
            storage = Storage(self.container.storage(named.key, named.nbytes), named.dtype)
            self.loaded[named.key] = self.placed(storage, named.location)
        return self.loaded[named.key].as_loaded(named)

    def placed(self, storage: Storage, location: str) -> Storage:
        rule = self.map_location
        if callable(rule) and (chosen := rule(storage, location)) is not None:
            return chosen
        device = rule.get(location) if isinstance(rule, Mapping) else None if callable(rule) else rule
        try:
            return storage.to(location if device is None else device)
        except (AssertionError, RuntimeError) as error:
            raise RuntimeError(f"a tensor saved on {location} needs map_location='cpu'. {error}") from None


def _unpickle(pickle_module: Any, pickled: BinaryIO, storages: _Storages, options: dict[str, Any]) -> Any:
    class Unpickler(pickle_module.Unpickler):  # type: ignore[misc]
        def find_class(self, module: str, name: str) -> Any:
            is_torch = module.split(".")[0] == "torch"
            return resolve_any(module, name) if is_torch else super().find_class(module, name)

    unpickler = Unpickler(pickled, **options)
    unpickler.persistent_load = storages.load
    return unpickler.load()
