"""Batches of sequences of different lengths: padded to the longest, or packed one time step after another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.c10 import ScalarType


class PackedSequence_(NamedTuple):
    """The fields of a PackedSequence."""

    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


def _on_data(name: str) -> Callable[..., PackedSequence]:
    def method(self: PackedSequence, *args: Any, **kwargs: Any) -> PackedSequence:
        """The same sequences, with Tensor's method of this name applied to `data`."""
        data = getattr(self.data, name)(*args, **kwargs)
        return self if data is self.data else self._replace(data=data)

    return method


class PackedSequence(PackedSequence_):
    """`data` holds each time step in turn, with a row for each of the `batch_sizes[step]` sequences that reach it.

    Within a step the longest sequence comes first. `sorted_indices` gives that order, if the batch had another.
    """

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:  # made from a tuple of its fields
            return cls(*data)
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    to, cpu, cuda, pin_memory = map(_on_data, ("to", "cpu", "cuda", "pin_memory"))
    double, float, half, long = map(_on_data, ("double", "float", "half", "long"))
    int, short, char, byte = map(_on_data, ("int", "short", "char", "byte"))
    is_cuda = False

    def is_pinned(self) -> bool:
        """Whether `data` is in pinned memory."""
        return self.data.is_pinned()


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The order that undoes this one."""
    return None if permutation is None else permutation.argsort()


def _is_reached(lengths: Tensor, steps: int) -> Tensor:
    """Whether each sequence (column) lasts to each step (row)."""
    return atenshim.arange(steps).unsqueeze(1) < lengths


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Pack a batch of size (steps, batch, ...), leaving out what lies past each sequence's length."""
    input, order = input.transpose(0, 1) if batch_first else input, None
    lengths = atenshim.as_tensor(lengths, dtype=ScalarType.Long)
    if not input.numel() or lengths._shape != input._shape[1:2] or lengths.min() < 1 or lengths.max() > len(input):
        raise RuntimeError(
            f"expected a length from 1 to {len(input)} for each of {input.size(1)} sequences, but got {lengths}"
        )
    if not enforce_sorted:
        lengths, order = lengths.sort(descending=True)
        input = input.index_select(1, order)
    elif (lengths.diff() > 0).any():
        raise RuntimeError("lengths must be sorted with the longest first, unless enforce_sorted=False")
    is_reached = _is_reached(lengths, int(lengths[0]))
    return PackedSequence(input[: len(is_reached)][is_reached], is_reached.sum(1), order)


def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0, total_length: int | None = None
) -> tuple[Tensor, Tensor]:
    """The padded batch and the lengths that `pack_padded_sequence` was given."""
    data, batch_sizes, _, order = sequence
    steps = len(batch_sizes) if total_length is None else total_length
    if steps < len(batch_sizes):
        raise ValueError(f"total_length is {steps}, but the longest sequence has {len(batch_sizes)} steps")
    lengths = _is_reached(batch_sizes, int(batch_sizes[0])).sum(1)
    padded = data.new_full((steps, len(lengths), *data.shape[1:]), padding_value)
    padded[_is_reached(lengths, steps)] = data
    padded = padded.transpose(0, 1) if batch_first else padded
    return (padded, lengths) if order is None else (padded.index_select(int(not batch_first), order), lengths[order])


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack tensors that differ in their first size, padding each to the longest."""
    sequences = list(sequences)
    if not sequences or padding_side not in ("left", "right"):
        raise RuntimeError(f"expected some sequences and 'left' or 'right', not {len(sequences)} and {padding_side!r}")
    lengths = [len(sequence) for sequence in sequences]
    is_reached = _is_reached(atenshim.tensor(lengths), max(lengths)).T
    rows = atenshim.cat(sequences).to(sequences[0].dtype)
    padded = rows.new_full((*is_reached.shape, *rows.shape[1:]), padding_value)
    padded[is_reached if padding_side == "right" else is_reached.flip(1)] = rows
    return padded if batch_first else padded.transpose(0, 1).contiguous()


def unpad_sequence(padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False) -> list[Tensor]:
    """Each sequence of a padded batch, cut to its length."""
    rows = padded_sequences.unbind(int(not batch_first))
    return [row[: int(length)].clone() for row, length in zip(rows, lengths, strict=True)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack tensors that differ in their first size."""
    return pack_padded_sequence(pad_sequence(sequences), list(map(len, sequences)), enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The tensors that `pack_sequence` was given."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
