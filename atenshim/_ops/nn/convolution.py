"""Convolutions of one to three dims, each as one matrix product with the input's windows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from atenshim._core.registry import aten, function
from atenshim._core.tensor import Tensor
from atenshim._ops.nn.windows import Sizes, Slide, Windows, per_dim, slides, spatial_shape
from atenshim._primitives.densifying import dense_result


def _check_operands(
    rank: int, input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool
) -> None:
    if weight.ndim != rank + 2 or groups < 1 or len(weight) % groups:
        raise RuntimeError(f"a {rank}D convolution in {groups} groups cannot use a weight of size {list(weight.shape)}")
    outputs, inputs = (len(weight), weight.size(1) * groups)[:: -1 if transposed else 1]
    if input.size(-rank - 1) != inputs:
        raise RuntimeError(f"the weight expects {inputs} channels, but the input has size {list(input.shape)}")
    if bias is not None and bias._shape != (outputs,):
        raise RuntimeError(f"{outputs} output channels need as many biases, but the size is {list(bias.shape)}")
    for operand in (weight, bias):
        if operand is not None and operand.dtype is not input.dtype:
            raise RuntimeError(f"the input is {input.dtype}, but the weight or bias is {operand.dtype}")


def _by_group(weight: Tensor, groups: int) -> Tensor:
    return (
        dense_result(weight, "a convolution's weight")
        .flatten(1)
        .unflatten(0, (groups, len(weight) // groups))
        .to(weight.dtype.opmath)
    )


def _with_bias(result: Tensor, bias: Tensor | None, rank: int) -> Tensor:
    return result if bias is None else result + bias.reshape(len(bias), *[1] * rank)


def same_padding(move: Slide) -> Slide:
    """The move with the padding that keeps a dim's size. An odd cell goes after."""
    return move._replace(before=(move.span - 1) // 2, after=move.span // 2)


def _moves(kernel: Sequence[int], stride: Sizes, padding: Sizes | str, dilation: Sizes) -> list[Slide]:
    if not isinstance(padding, str):
        return slides(len(kernel), kernel, stride, padding, dilation)
    moves = slides(len(kernel), kernel, stride, 0, dilation)
    if padding == "valid":
        return moves
    if padding != "same" or any(move.stride > 1 for move in moves):
        raise RuntimeError(f"padding is 'valid', or 'same' with a stride of 1, but got {padding!r} and stride {stride}")
    return list(map(same_padding, moves))


def _convolution(rank: int) -> Callable[..., Tensor]:
    @function(name=f"conv{rank}d", overloads="default padding")
    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] | str = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
    ) -> Tensor:
        """Correlate an input of size ([batch], channels, ...) with filters of size (out, channels / groups, ...)."""
        grid = spatial_shape(input, rank)
        _check_operands(rank, input, weight, bias, groups, transposed=False)
        windows = Windows.sliding(grid, _moves(weight._shape[2:], stride, padding, dilation))
        filters, batch = _by_group(weight, groups), input.shape[: -rank - 1]
        columns = windows.gather(input.to(filters.dtype)).reshape(*batch, groups, filters.size(2), prod(windows.shape))
        result = (filters @ columns).reshape(*batch, len(weight), *windows.shape)
        return _with_bias(result, bias, rank).to(input.dtype)

    return conv


def _transposed_convolution(rank: int) -> Callable[..., Tensor]:
    @function(name=f"conv_transpose{rank}d", overloads="default" if rank == 1 else "input")
    def conv_transpose(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] = 0,
        output_padding: int | Sequence[int] = 0,
        groups: int = 1,
        dilation: int | Sequence[int] = 1,
    ) -> Tensor:
        """The transpose of the convolution with this weight. `output_padding` lengthens each dim at its end."""
        steps = spatial_shape(input, rank)
        _check_operands(rank, input, weight, bias, groups, transposed=True)
        moves, grid = slides(rank, weight._shape[2:], stride, padding, dilation), []
        for move, count, extra in zip(moves, steps, per_dim(rank, "output_padding", output_padding, 0), strict=True):
            if extra >= max(move.stride, move.dilation):
                raise RuntimeError(f"output_padding must be smaller than the stride or the dilation, but is {extra}")
            grid.append(move.covered(count) + extra)
        if min(grid) < 1:
            raise RuntimeError(f"an input of size {list(input.shape)} would give an output of size {grid}")
        windows = Windows(grid, list(map(Slide.coordinates, moves, steps)))
        filters, batch = _by_group(weight, groups), input.shape[: -rank - 1]
        taps = filters.mT @ input.to_dense().to(filters.dtype).reshape(*batch, *filters.shape[:2], prod(steps))
        result = windows.add_up(taps.reshape(*batch, groups * weight.size(1), *windows.positions.shape))
        return _with_bias(result, bias, rank).to(input.dtype)

    return conv_transpose


conv1d, conv2d, conv3d = map(_convolution, (1, 2, 3))
conv_transpose1d, conv_transpose2d, conv_transpose3d = map(_transposed_convolution, (1, 2, 3))


@aten(name="im2col")
def unfold(input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1) -> Tensor:
    """The windows of an image as columns: ([batch], channels * taps, windows)."""
    windows = Windows.sliding(spatial_shape(input, 2), slides(2, kernel_size, stride, padding, dilation))
    return windows.gather(input).flatten(-3, -2)


@aten(name="col2im")
def fold(
    input: Tensor, output_size: Sizes, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Lay columns like those of `unfold` back on an image, adding where they overlap."""
    windows = Windows.sliding(per_dim(2, "output_size", output_size), slides(2, kernel_size, stride, padding, dilation))
    taps, count = windows.positions.shape
    if spatial_shape(input, 1) != (count,) or input.size(-2) % taps:
        raise RuntimeError(f"expected {count} columns of {taps} taps per channel, but got size {list(input.shape)}")
    return windows.add_up(dense_result(input, "the input of fold()").unflatten(-2, (input.size(-2) // taps, taps)))
