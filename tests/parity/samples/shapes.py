"""Construction, shapes and storage."""

import array

import numpy as np
import torch

from tests.parity.samples.indexing import numbers
from tests.parity.tables import by_name, op_db_call, samples


@op_db_call("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided")
def without_contents(torch, name, *call):
    result = by_name(name)(torch, *call)
    return (
        result.shape,
        result.dtype,
        result.requires_grad,
        result.numel() > 1 and "strided" in name and result.stride(),
    )


def calls(name, input, *argument_lists):
    for args in argument_lists:
        yield by_name(name), input, args, {}


@samples("tensor", "as_tensor", "asarray")
def from_data(name):
    nested = ([], [[]], [[1, 2], [3, 4.5]], [True, 2], [1j], (np.float64(1), 2), [[1], [2, 3]], range(3))
    for data in (1, 2.5, True, np.float32(1), np.arange(3, dtype=np.int16), numbers(2, grad=False), *nested):
        for options in ({}, {"dtype": torch.complex128}):
            yield by_name(name), data, (), options


@samples("new_tensor")
def like_another():
    yield from calls("new_tensor", numbers(2), ([1, 2],), (3,))


@samples("from_numpy")
def from_arrays():
    def shared(torch, array):
        tensor = torch.from_numpy(array[2:5])
        return tensor, tensor.storage_offset(), tensor.untyped_storage().nbytes()

    yield shared, np.arange(12.0).reshape(6, 2)
    yield lambda torch, array: torch.from_numpy(array[::-1]), np.arange(3)
    yield (lambda torch: torch.from_numpy([1]),)


@samples("frombuffer", "asarray")
def from_buffers(name):
    yield (lambda torch: getattr(torch, name)(array.array("i", range(4)), dtype=torch.int32),)
    for options in ({"count": 2}, {"offset": 4}, {"offset": 1}, {"count": 5}, {"count": 0}, {"offset": 16}):
        yield lambda torch, kwargs: torch.frombuffer(bytearray(range(16)), dtype=torch.int32, **kwargs), options


@samples("asarray")
def copies():
    def shares(torch, input, kwargs):
        result = torch.asarray(input, **kwargs)
        return result, result.data_ptr() == input.data_ptr()

    for options in ({}, {"copy": True}, {"copy": False}, {"copy": False, "dtype": torch.float32}):
        yield shares, numbers(2), options


@samples("fill_")
def fills():
    yield from calls("fill_", numbers(2, grad=False), (1,), (torch.tensor(2),), (torch.ones(2),))


@samples("fill_diagonal_")
def diagonal_fills():
    for shape in ((3, 3), (7, 3), (2, 5), (2, 2, 2), (2, 2, 3), (3,), (0, 2)):
        yield from calls("fill_diagonal_", numbers(*shape, grad=False), (9,), (9, True))


@samples("adjoint", "numel", "is_floating_point", "is_complex", "is_nonzero", "storage_offset")
def of_one_tensor(name):
    for input in (numbers(2, 3), torch.tensor([[1j]]), torch.tensor([[0]]), torch.ones(0, 2)):
        yield from calls(name, input, ())


@samples("is_same_size", "is_set_to")
def of_two_tensors(name):
    for other in (lambda x: x, lambda x: x.clone(), lambda x: x.t(), lambda x: x[1:], lambda x: x.view(2, 2)):
        yield lambda _, input, other=other: getattr(input, name)(other(input)), numbers(2, 2)


@samples("select_copy", "slice_copy", "split_copy")
def view_copies(name):
    yield from calls(name, numbers(3, 4), (1, -1), (5, 5))


@samples("slice", "alias")
def aten_views(name):
    args = {"slice": (1, -3, 9, 2), "alias": ()}[name]
    yield lambda torch, input: getattr(torch.ops.aten, name)(input, *args), numbers(3, 4)


def layout_of(tensor):
    return tensor, tensor.stride(), tensor.storage_offset(), tensor.untyped_storage().nbytes(), len(tensor.storage())


@samples("storage_offset", "as_strided")
def layouts():
    for view in (
        lambda x: x[1:, 2],
        lambda x: x.t()[1],
        lambda x: x.diagonal(1),
        lambda x: x[2].expand(2, 4),
        lambda x: x[1].view(x.int().dtype),
        lambda x: x[1].unfold(0, 2, 1),
        lambda x: x[1].as_strided((2, 2), (4, 1)),
        lambda x: x[1].as_strided((2, 2), (1, 1), 0),
        lambda x: x[1].as_strided((3, 2), (4, 1)),
        lambda x: x.as_strided((2,), (-1,), 3),
    ):
        yield lambda _, input, view=view: layout_of(view(input.clone())), numbers(3, 4, grad=False)


@samples("set_")
def rebinding():
    for args in (
        lambda _: (),
        lambda x: (x[1],),
        lambda x: (x.untyped_storage(),),
        lambda x: (x.storage(), 2, (2, 2), (1, 3)),
        lambda x: (x.untyped_storage(), 1, (2, 2)),
        lambda x: (x.float(),),
    ):
        yield (
            lambda _, input, args=args: layout_of(input.new_ones(5).set_(*args(input.clone()))),
            numbers(3, 4, grad=False),
        )


@samples("resize_")
def resizes():
    yield lambda _, input: layout_of(input.clone()[1].resize_(2, 3)), numbers(3, 4, grad=False)
    yield lambda _, input: input.clone().t().resize_(20)[:12], numbers(3, 4, grad=False)
    yield lambda _, input: input.clone().resize_(2).resize_(12), numbers(3, 4, grad=False)
    yield from calls("resize_", numbers(3), (4,), (-1,))


@samples("split", "unbind")
def partly_used(name):
    args = {"split": (2, 1), "unbind": (1,)}[name]
    yield lambda _, input: getattr(input, name)(*args)[1], numbers(2, 5)


@samples("tensor_split")
def named_cuts():
    for cuts in ({"indices": [3, 1]}, {"sections": 2}, {"tensor_indices_or_sections": torch.tensor([1])}, {}):
        yield by_name("tensor_split"), numbers(5), (), cuts


@samples("cat")
def joins():
    for tensors in ([], [numbers()], [numbers(2), torch.tensor([1])], [numbers(2, 1), numbers(0)], numbers(2, 2)):
        yield from calls("cat", tensors, (), (-1,), (2,))


@samples("arange")
def ranges():
    for args in ((0, 1, 0.1), (5, 0, -2), (np.int64(3),), (torch.tensor(3),), (torch.tensor(2.5),), (-1,), (0, 0, 0)):
        yield lambda torch, args: torch.arange(*args), args
    yield (lambda torch: torch.arange(2**62, 2**62 + 3),)
    yield (lambda torch: torch.arange(float("inf")),)
