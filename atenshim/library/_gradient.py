"""An Autograd kernel made from `register_autograd`'s two functions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from atenshim._core.tensor import Tensor
from atenshim.autograd import Function
from atenshim.library._operator import Operator

# A Function sees only top-level tensors, so lists of them are spread out. A length of None marks any other value.
Lengths = list[int | None]


def _spread(values: Iterable[Any]) -> tuple[list[Any], Lengths]:
    flat: list[Any] = []
    lengths: Lengths = []
    for value in values:
        is_spread = isinstance(value, list) and any(isinstance(item, Tensor) for item in value)
        flat += value if is_spread else [value]
        lengths.append(len(value) if is_spread else None)
    return flat, lengths


def _gathered(flat: Iterable[Any], lengths: Lengths) -> tuple[Any, ...]:
    items = iter(flat)
    return tuple(next(items) if length is None else list(itertools.islice(items, length)) for length in lengths)


class _Call:
    """What one call knows besides its positional arguments."""

    def __init__(self, inputs: Lengths, keywords: dict[str, Any]) -> None:
        self.inputs, self.keywords = inputs, keywords
        self.outputs: Lengths = []


class Formula:
    needs_backend = True

    def __init__(
        self, operator: Operator, backward: Callable[..., Any], setup_context: Callable[..., None] | None
    ) -> None:
        schema = operator.defined_schema()
        if schema.is_mutable:
            raise RuntimeError(f"Cannot register an autograd formula for {schema}, which writes to its arguments")
        if any(argument.kwarg_only and "Tensor" in argument.type for argument in schema.arguments):
            raise NotImplementedError(f"register_autograd: {schema} has keyword-only tensors; make them positional")
        self.operator, self.backward, self.setup_context = operator, backward, setup_context
        self.returns_one = len(schema.returns) == 1
        name = "GeneratedBackwardFor_" + f"{schema.name}_{schema.overload_name or 'default'}".replace("::", "_")
        members = {"forward": staticmethod(self._forward), "backward": staticmethod(self._backward)}
        self.function: Any = type(name, (Function,), members)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        flat, lengths = _spread(args)
        call = _Call(lengths, kwargs)
        results = _gathered(self.function.apply(*flat, call), call.outputs)
        return results[0] if self.returns_one else results or None

    def _forward(self, ctx: Any, *flat: Any) -> tuple[Any, ...]:
        call = ctx._call = flat[-1]
        inputs = _gathered(flat, call.inputs)
        ctx.needs_input_grad = _gathered(ctx.needs_input_grad, call.inputs)
        output = self.operator.run(list(inputs), call.keywords)
        if self.setup_context is not None:
            keywords = {"keyword_only_inputs": call.keywords} if call.keywords else {}
            self.setup_context(ctx=ctx, inputs=inputs, output=output, **keywords)
        outputs, call.outputs = _spread([output] if self.returns_one else output or ())
        return tuple(outputs)

    def _backward(self, ctx: Any, *flat: Any) -> tuple[Any, ...]:
        call = ctx._call
        returned = self.backward(ctx, *_gathered(flat, call.outputs))
        gradients: Sequence[Any] = returned if isinstance(returned, tuple) else (returned,)
        if len(gradients) > len(call.inputs) or any(ctx.needs_input_grad[len(gradients) :]):
            raise RuntimeError(
                f"the backward of {self.operator.name} gave {len(gradients)} gradients for {len(call.inputs)} inputs"
            )
        spread: list[Any] = []
        for gradient, length in itertools.zip_longest(gradients, call.inputs):
            spread += [gradient] if length is None else [None] * length if gradient is None else gradient
        return (*spread, None)
