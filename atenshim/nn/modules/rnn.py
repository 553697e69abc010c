"""Recurrent layers and their cells."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import atenshim
from atenshim._core.tensor import Tensor
from atenshim._ops.nn.dropout import check_probability
from atenshim.c10 import ScalarType
from atenshim.c10.device import DeviceLike
from atenshim.nn import functional as F
from atenshim.nn import init
from atenshim.nn.modules._recurrence import KINDS, State, Weights
from atenshim.nn.modules.module import Module
from atenshim.nn.parameter import empty_parameter
from atenshim.nn.utils.rnn import PackedSequence


def _plain_mode(nonlinearity: str, error: type[Exception]) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise error(f"nonlinearity must be 'tanh' or 'relu', not {nonlinearity!r}")
    return f"RNN_{nonlinearity.upper()}"


def _reordered(state: State, order: Tensor | None) -> State:
    return state if order is None else tuple(part.index_select(1, order) for part in state)


class _Recurrent(Module):
    input_size: int
    hidden_size: int

    def reset_parameters(self) -> None:
        """Draw every weight and bias afresh, uniformly within 1 / sqrt(hidden_size) of zero."""
        bound = self.hidden_size**-0.5 if self.hidden_size else 0
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _first_state(self, input: Tensor, hx: Tensor | Sequence[Tensor] | None, *shapes: tuple[int, ...]) -> State:
        """`hx` as a tuple of tensors of these shapes, or zeros, once the input's features are checked."""
        if input.size(-1) != self.input_size:
            raise RuntimeError(f"expected {self.input_size} input features, but got {input.size(-1)}")
        if hx is None:
            return tuple(atenshim.zeros(shape, dtype=input.dtype, device=input.device) for shape in shapes)
        state = (hx,) if isinstance(hx, Tensor) and len(shapes) == 1 else tuple(hx)
        if (found := tuple(part._shape for part in state)) != shapes:
            raise RuntimeError(f"expected a hidden state of sizes {list(shapes)}, but got {list(found)}")
        return state

    def _describe(self, **usual: object) -> str:
        unusual = [f"{name}={getattr(self, name)}" for name in usual if getattr(self, name, usual[name]) != usual[name]]
        return ", ".join([str(self.input_size), str(self.hidden_size), *unusual])


class RNNBase(_Recurrent):
    """Stacked recurrent layers. A call takes a sequence and an optional first state, and gives outputs and last state.

    The sequence has size (steps, [batch], features) or is packed. A state has size (layers * directions, [batch], ...).
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        super().__init__()
        check_probability(dropout, ValueError)
        if mode not in KINDS or (proj_size and mode != "LSTM"):
            raise ValueError(f"the modes are {list(KINDS)} and only LSTM has a proj_size, but got {mode!r}")
        if min(input_size, hidden_size, num_layers) < 1 or not 0 <= proj_size < hidden_size:
            raise ValueError(
                f"input_size ({input_size}), hidden_size ({hidden_size}) and num_layers ({num_layers}) must be "
                f"positive, and proj_size ({proj_size}) from 0 to less than hidden_size"
            )
        if dropout and num_layers == 1:
            warnings.warn("dropout acts between recurrent layers, so it does nothing with one layer", stacklevel=3)
        self.mode, self.input_size, self.hidden_size, self.num_layers = mode, input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout = bias, batch_first, float(dropout)
        self.bidirectional, self.proj_size = bidirectional, proj_size
        self._all_weights: list[list[str]] = []
        rows, outputs, suffixes = KINDS[mode].gates * hidden_size, proj_size or hidden_size, ["", "_reverse"]
        for layer in range(num_layers):
            inputs = outputs * (1 + bidirectional) if layer else input_size
            shapes: dict[str, tuple[int, ...]] = {"weight_ih": (rows, inputs), "weight_hh": (rows, outputs)}
            shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)} if bias else {}
            shapes |= {"weight_hr": (proj_size, hidden_size)} if proj_size else {}
            for suffix in suffixes[: 1 + bidirectional]:
                self._all_weights.append(names := [f"{role}_l{layer}{suffix}" for role in shapes])
                for name, shape in zip(names, shapes.values(), strict=True):
                    self.register_parameter(name, empty_parameter(shape, device, dtype))
        self.reset_parameters()

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each direction of each layer."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def __getstate__(self) -> dict[str, Any]:
        """With the flat lists that torch needs in order to load the layer."""
        names = [name for group in self._all_weights for name in group]
        return vars(self) | {"_flat_weights_names": names, "_flat_weights": [self._parameters.get(n) for n in names]}

    def flatten_parameters(self) -> None:
        """Does nothing, as in torch on a CPU: only cuDNN wants the weights in one block."""

    def _state_shapes(self, *batch: int) -> list[tuple[int, ...]]:
        widths = [self.proj_size or self.hidden_size, self.hidden_size][: 1 + (self.mode == "LSTM")]
        return [(len(self._all_weights), *batch, width) for width in widths]

    def _run(self, rows: Tensor, batch_sizes: Sequence[int], first: State) -> tuple[Tensor, State]:
        if rows.dtype is not (dtype := self.weight_ih_l0.dtype):
            raise ValueError(f"the input is {rows.dtype}, but the weights are {dtype}")
        last: list[State] = []
        for layer in range(self.num_layers):
            rows, outputs = F.dropout(rows, self.dropout, self.training) if layer else rows, []
            for backwards in (False, True)[: 1 + self.bidirectional]:
                weights = Weights(**{name.split("_l")[0]: getattr(self, name) for name in self._all_weights[len(last)]})
                start = tuple(part[len(last)] for part in first)
                output, state = KINDS[self.mode].walk(weights, rows, batch_sizes, start, backwards)
                outputs.append(output)
                last.append(state)
            rows = atenshim.cat(outputs, 1)
        return rows, tuple(map(atenshim.stack, zip(*last, strict=True)))

    def _run_packed(self, input: PackedSequence, hx: Any) -> tuple[PackedSequence, State]:
        batch_sizes = input.batch_sizes.tolist()
        first = self._first_state(input.data, hx, *self._state_shapes(batch_sizes[0]))
        rows, last = self._run(input.data, batch_sizes, _reordered(first, input.sorted_indices))
        return input._replace(data=rows), _reordered(last, input.unsorted_indices)

    def _run_padded(self, input: Tensor, hx: Any) -> tuple[Tensor, State]:
        if input.ndim not in (2, 3):
            raise ValueError(f"{self._get_name()} expects a 2-D or 3-D input, but got size {list(input.shape)}")
        is_batch_first = self.batch_first and input.ndim == 3
        steps = input.transpose(0, 1) if is_batch_first else input
        if not len(steps):
            raise RuntimeError(f"{self._get_name()} needs at least one time step, but got size {list(input.shape)}")
        batch = steps.shape[1:-1]
        first = self._first_state(steps, hx, *self._state_shapes(*batch))
        first = first if batch else tuple(part.unsqueeze(1) for part in first)
        rows, last = self._run(steps.flatten(0, -2), [batch.numel()] * len(steps), first)
        output = rows.unflatten(0, steps.shape[:-1])
        last = last if batch else tuple(part.squeeze(1) for part in last)
        return output.transpose(0, 1) if is_batch_first else output, last

    def forward(self, input: Tensor | PackedSequence, hx: Tensor | Sequence[Tensor] | None = None) -> tuple[Any, Any]:
        output, last = self._run_packed(input, hx) if isinstance(input, PackedSequence) else self._run_padded(input, hx)
        return output, last if self.mode == "LSTM" else last[0]

    def extra_repr(self) -> str:
        return self._describe(proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False)


class RNN(RNNBase):
    """Layers whose next state is the tanh or relu of an affine map of the input and the state."""

    def __init__(
        self, input_size: int, hidden_size: int, num_layers: int = 1, nonlinearity: str = "tanh", *args: Any, **kw: Any
    ) -> None:
        self.nonlinearity = nonlinearity
        super().__init__(_plain_mode(nonlinearity, ValueError), input_size, hidden_size, num_layers, *args, **kw)


class LSTM(RNNBase):
    """Long short-term memory. Its state is a pair: the hidden state and the cell state."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)


class GRU(RNNBase):
    """Gated recurrent units."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)


class RNNCellBase(_Recurrent):
    """The weights of a single time step, in `num_chunks` blocks of rows."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = num_chunks * hidden_size
        self.weight_ih = empty_parameter((rows, input_size), device, dtype)
        self.weight_hh = empty_parameter((rows, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, empty_parameter((rows,), device, dtype) if bias else None)
        self.reset_parameters()

    def _step(self, mode: str, input: Tensor, hx: Tensor | Sequence[Tensor] | None) -> State:
        if input.ndim not in (1, 2):
            raise ValueError(f"{self._get_name()} expects a 1-D or 2-D input, but got size {list(input.shape)}")
        state = self._first_state(input, hx, *[(*input.shape[:-1], self.hidden_size)] * (1 + (mode == "LSTM")))
        weights = Weights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return KINDS[mode].step(weights, F.linear(input, weights.weight_ih, weights.bias_ih), state)

    def extra_repr(self) -> str:
        return self._describe(bias=True, nonlinearity="tanh")


class RNNCell(RNNCellBase):
    """One time step of an RNN."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(_plain_mode(self.nonlinearity, RuntimeError), input, hx)[0]


class _GatedCell(RNNCellBase):
    _mode: str

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: ScalarType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, KINDS[self._mode].gates, device, dtype)


class LSTMCell(_GatedCell):
    """One time step of an LSTM. It takes and gives the hidden state and the cell state."""

    _mode = "LSTM"

    def forward(self, input: Tensor, hx: Sequence[Tensor] | None = None) -> State:
        return self._step(self._mode, input, hx)


class GRUCell(_GatedCell):
    """One time step of a GRU."""

    _mode = "GRU"

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(self._mode, input, hx)[0]
