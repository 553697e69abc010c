"""Einstein notation: reading an equation into labelled terms."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from atenshim._core.registry import function
from atenshim._core.tensor import Tensor
from atenshim._ops.linalg.contraction import Labels, Term, contract
from atenshim._primitives.checks import require_tensor

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def _spelled(sublist: Sequence[Any]) -> str:
    if not isinstance(sublist, list | tuple):
        raise TypeError(f"einsum(): an operand's subscripts must be a list, not {type(sublist).__name__}")
    for subscript in sublist:
        if subscript is not ... and not 0 <= operator.index(subscript) < len(_LETTERS):
            raise ValueError(f"einsum(): the subscripts of a sublist run from 0 to 51, so {subscript} is not one")
    return "".join("..." if subscript is ... else _LETTERS[subscript] for subscript in sublist)


def _equation_and_operands(args: Sequence[Any]) -> tuple[str, Sequence[Tensor]]:
    if len(args) < 2:
        raise ValueError("einsum(): expected an equation and operands, or operands each followed by its subscripts")
    if isinstance(args[0], str):
        return args[0], args[1] if len(args) == 2 and isinstance(args[1], list | tuple) else args[1:]
    inputs = ",".join(map(_spelled, args[1::2]))
    return (f"{inputs}->{_spelled(args[-1])}", args[:-1:2]) if len(args) % 2 else (inputs, args[::2])


def _labels(subscripts: str, ellipsis_dims: int, where: str) -> list[Hashable]:
    """Letters, and for the dims under an ellipsis their negative positions in it, which line up as in broadcasting."""
    before, ellipsis, after = subscripts.partition("...")
    for letter in before + after:
        if letter not in _LETTERS:
            raise RuntimeError(
                f"einsum(): invalid subscript {letter!r} for {where}; subscripts are [a-zA-Z] and at most one '...'"
            )
    return [*before, *range(-ellipsis_dims if ellipsis else 0, 0), *after]


def _term(subscripts: str, tensor: Tensor, position: int) -> Term:
    """The labelled operand, with each repeated label replaced by a diagonal."""
    labels = _labels(subscripts, tensor.ndim - len(subscripts.replace("...", "")), f"operand {position}")
    if len(labels) != tensor.ndim:
        raise RuntimeError(
            f"einsum(): the subscripts {subscripts!r} do not match the {tensor.ndim} dimensions of operand {position}"
        )
    while repeated := [label for label in labels if labels.count(label) > 1]:
        first, second = [dim for dim, label in enumerate(labels) if label == repeated[0]][:2]
        if tensor._shape[first] != tensor._shape[second]:
            raise RuntimeError(
                f"einsum(): subscript {repeated[0]} is repeated for operand {position} but the sizes don't match, "
                f"{tensor._shape[first]} != {tensor._shape[second]}"
            )
        tensor = tensor.diagonal(0, first, second)
        labels = [*(label for dim, label in enumerate(labels) if dim not in (first, second)), repeated[0]]
    return Term(tensor, labels)


def _broadcast_sizes(terms: Sequence[Term]) -> dict[Hashable, int]:
    sizes: dict[Hashable, int] = {}
    for position, term in enumerate(terms):
        for label, size in term.sizes.items():
            if sizes.setdefault(label, size) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                raise RuntimeError(
                    f"einsum(): subscript {(label if isinstance(label, str) else '...')} stands for {sizes[label]} "
                    f"elements, but for {size} in operand {position}"
                )
    return sizes


def _output_labels(subscripts: str, known: Labels) -> Labels:
    labels = _labels(subscripts, sum(isinstance(label, int) for label in known), "the output")
    for label in labels:
        if label not in known or labels.count(label) > 1:
            fault = "is repeated in the output" if label in known else "is missing from the inputs"
            raise RuntimeError(f"einsum(): output subscript {label} {fault}")
    return labels


@function(overloads="default")
def einsum(*args: Any) -> Tensor:
    """Multiply operands and sum over the dims that a formula such as "ij,jk->ik" leaves out of its result.

    Call `einsum(equation, *operands)`, or `einsum(operand, sublist, ..., [output_sublist])`.
    """
    equation, operands = _equation_and_operands(args)
    for operand in operands:
        require_tensor("einsum", "operands", operand)
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    if len(subscripts := inputs.split(",")) != len(operands):
        raise RuntimeError(f"einsum(): the equation has {len(subscripts)} operands, but {len(operands)} were provided")
    terms = list(map(_term, subscripts, operands, range(len(operands))))
    if not arrow:
        counts = Counter(filter(str.isalpha, inputs))
        output = "..." + "".join(sorted(letter for letter, count in counts.items() if count == 1))
    result = contract(terms, _output_labels(output, list(_broadcast_sizes(terms))), widen=True)
    return result.view(result._shape) if result is operands[0] and result._sparse is None else result
