"""The loop behind `_kernels.formulas`."""

import marshal
from ast import literal_eval
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from atenshim._kernels.arrays import Array
from atenshim._kernels.formulas import Kernel, Steps
from atenshim._kernels.loops.compiler import specialised, unsigned


def _items(_typing: Any, operands: Any, out: Any, place: Any, layout: Any) -> Any:
    """Each operand's item at a (row, group, lane). `layout` spells out their steps, and which of them are `out`.

    Those are read through `out` itself: LLVM vectorises nothing once it finds that two arrays overlap.
    """
    if not isinstance(layout, types.StringLiteral):
        return None
    items = types.Tuple([operand.dtype for operand in operands])

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        loaded, coordinates = [], [builder.extract_value(args[2], axis) for axis in range(3)]
        for number, (steps, is_out) in enumerate(literal_eval(layout.literal_value)):
            kind, array = (out, args[1]) if is_out else (operands[number], builder.extract_value(args[0], number))
            address = context.make_array(kind)(context, builder, array).data
            for coordinate, step in zip(coordinates, steps, strict=True):
                address = builder.gep(address, [builder.mul(coordinate, coordinate.type(step))], inbounds=True)
            loaded.append(context.unpack_value(builder, kind.dtype, address))
        return context.make_tuple(builder, items, loaded)

    return items(operands, out, place, layout), build


items = intrinsic(prefer_literal=True)(_items)
_compilable = cache(register_jitable(error_model="numpy"))


@cache
def mapping(per_element: Kernel, row_shape: tuple[int, int], steps: Steps, in_place: tuple[bool, ...]) -> Any:
    """The loop for one formula on operands that lie one way."""
    (groups, lanes), layout = row_shape, repr(list(zip(steps, in_place, strict=True)))
    is_ufunc = isinstance(per_element, np.ufunc)
    function = per_element if is_ufunc else _compilable(per_element)

    def rows(start: int, stop: int, operands: tuple[Array, ...], out: Array) -> None:
        # Told of 16 to 63 lanes, LLVM unrolls them, and then finds nothing to vectorise.
        untold = min(lanes, len(out))
        for row in range(start, stop):
            for group in range(groups):
                for lane in range(untold if 16 <= lanes < 64 else lanes):
                    result = function(*items(operands, out, (row, group, lane), layout))
                    out[unsigned((row * groups + group) * lanes + lane)] = result

    source = per_element.__name__ if is_ufunc else marshal.dumps(per_element.__code__, 2)
    return specialised(rows, source, row_shape, layout)
