"""Mapping a function over a dim of its arguments."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import atenshim
from atenshim._core.arguments import wrap_dim
from atenshim._core.tensor import Tensor
from atenshim.func import _rules  # noqa: F401 - importing it registers them
from atenshim.func._batched import Batched, Level
from atenshim.func._randomness import Randomness
from atenshim.utils._pytree import tree_flatten, tree_leaves, tree_map

running_levels: ContextVar[tuple[Level, ...]] = ContextVar("vmap", default=())  # the outermost first


def _dim_for_each(name: str, dims: Any, nest: Any) -> list[int | None]:
    """A dim for each leaf of `nest`, from `dims`, which may give one for a whole branch."""
    given, structure = tree_flatten(dims)
    if not all(dim is None or type(dim) is int for dim in given):
        raise ValueError(f"vmap: {name} must hold ints or None, but is {dims!r}")
    try:
        branches = structure.flatten_up_to(nest)
    except ValueError as error:
        raise ValueError(f"vmap: {name}={dims!r} does not match the structure of what it describes") from error
    return [dim for dim, branch in zip(given, branches, strict=True) for _ in tree_leaves(branch)]


def _batch_first(value: object, dim: int) -> Tensor:
    if not isinstance(value, Tensor):
        raise ValueError(f"vmap cannot map over a {type(value).__name__}; give None as its entry in in_dims")
    if not -value.ndim <= dim < value.ndim:
        raise ValueError(f"vmap cannot map over dim {dim} of a tensor of size {list(value.shape)}")
    return value.movedim(dim, 0) if dim else value


def _unbatched(level: Level, output: Any, dim: int | None) -> Any:
    if dim is None:
        if level.owns(output):
            raise ValueError("vmap: out_dims is None for an output that differs between samples")
        return output
    if not isinstance(output, Tensor):
        raise ValueError(
            f"vmap: the function must return tensors, not {type(output).__name__}, or have None as out_dims"
        )
    batch = level.batch_of(output)
    return batch.movedim(0, dim) if wrap_dim(dim, batch.ndim) else batch


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """A function that applies `func` to each slice of its arguments along `in_dims`, and stacks along `out_dims`.

    None in `in_dims` shares an argument among the samples, as keyword arguments always are. `randomness` is "error",
    "same" or "different". With `chunk_size`, only so many samples are in work at a time.
    """
    if randomness not in ("error", "same", "different"):
        raise RuntimeError(f"randomness must be 'error', 'same' or 'different', not {randomness!r}")
    if chunk_size is not None and chunk_size < 1:
        raise ValueError(f"vmap: chunk_size must be positive, but is {chunk_size}")

    def dims_of(outputs: Any) -> list[int | None]:
        is_lone = isinstance(outputs, Tensor) and isinstance(out_dims, tuple) and len(out_dims) == 1
        return _dim_for_each("out_dims", out_dims[0] if is_lone else out_dims, outputs)

    def run(level: Level, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        token = running_levels.set((*running_levels.get(), level))
        try:
            with Randomness(level):
                outputs = func(*args, **kwargs)
        finally:
            running_levels.reset(token)
        leaves, structure = tree_flatten(outputs)
        return structure.unflatten(map(functools.partial(_unbatched, level), leaves, dims_of(outputs)))

    @functools.wraps(func, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = tree_flatten(args)
        dims = _dim_for_each("in_dims", tuple(in_dims) if isinstance(in_dims, list) else in_dims, args)
        batches = {at: _batch_first(leaves[at], dim) for at, dim in enumerate(dims) if dim is not None}
        if len(sizes := {len(batch) for batch in batches.values()}) != 1:
            raise ValueError(
                f"vmap needs at least one mapped dim, all of one size, but their sizes are {sorted(sizes)}"
            )
        (size,), chunks = sizes, []
        step, state = chunk_size or size or 1, atenshim.get_rng_state() if randomness == "same" else None
        for start in range(0, size or 1, step):
            if start and state is not None:
                atenshim.set_rng_state(state)
            level = Level(min(step, size - start), randomness)
            for at, batch in batches.items():
                leaves[at] = Batched(batch if step >= size else batch.narrow(0, start, level.size), level)
            chunks.append(run(level, structure.unflatten(leaves), kwargs))
        if len(chunks) == 1:
            return chunks[0]
        along = iter(dims_of(chunks[0]))
        return tree_map(lambda *parts: parts[0] if (dim := next(along)) is None else atenshim.cat(parts, dim), *chunks)

    return mapped
