"""One time step of each kind of recurrent layer, and the walk over a packed batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import atenshim
from atenshim._core.tensor import Tensor
from atenshim.nn import functional as F

State: TypeAlias = tuple[Tensor, ...]  # the hidden state, and for an LSTM the cell state


class Weights(NamedTuple):
    """The parameters of one direction of one layer."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None


def _lstm(from_input: Tensor, from_state: Tensor, state: State) -> State:
    write, keep, candidate, read = (from_input + from_state).chunk(4, -1)
    cell = keep.sigmoid() * state[1] + write.sigmoid() * candidate.tanh()
    return read.sigmoid() * cell.tanh(), cell


def _gru(from_input: Tensor, from_state: Tensor, state: State) -> State:
    gates = 2 * state[0].size(-1)
    reset, keep = (from_input[..., :gates] + from_state[..., :gates]).sigmoid().chunk(2, -1)
    candidate = (from_input[..., gates:] + reset * from_state[..., gates:]).tanh()
    return (candidate + keep * (state[0] - candidate),)


class Kind(NamedTuple):
    """How many blocks of rows a kind's weights have, and how it joins their products into the next state."""

    gates: int
    combine: Callable[[Tensor, Tensor, State], State]

    def step(self, weights: Weights, from_input: Tensor, state: State) -> State:
        hidden, *rest = self.combine(from_input, F.linear(state[0], weights.weight_hh, weights.bias_hh), state)
        return hidden if weights.weight_hr is None else F.linear(hidden, weights.weight_hr), *rest

    def walk(
        self, weights: Weights, rows: Tensor, batch_sizes: Sequence[int], state: State, backwards: bool
    ) -> tuple[Tensor, State]:
        """The outputs, packed as `rows` are, and each sequence's last state."""
        order, outputs = slice(None, None, -1 if backwards else 1), []
        for from_input in F.linear(rows, weights.weight_ih, weights.bias_ih).split(list(batch_sizes))[order]:
            if (active := len(from_input)) == len(state[0]):
                state = moved = self.step(weights, from_input, state)
            else:  # the shorter sequences keep their state
                moved = self.step(weights, from_input, tuple(part[:active] for part in state))
                state = tuple(atenshim.cat([new, old[active:]]) for new, old in zip(moved, state, strict=True))
            outputs.append(moved[0])
        return atenshim.cat(outputs[order]), state


KINDS = {
    "LSTM": Kind(4, _lstm),
    "GRU": Kind(3, _gru),
    "RNN_TANH": Kind(1, lambda from_input, from_state, _: ((from_input + from_state).tanh(),)),
    "RNN_RELU": Kind(1, lambda from_input, from_state, _: ((from_input + from_state).relu(),)),
}
