"""Vectors that live in registers, for Numba loops. LLVM splits them to fit the host's instruction set.

A row is cut into tiles, and a tile is held in one vector: a head, and a tail that ends where the tile does. The two
overlap unless the tile is a whole number of tails long. So any width needs no scalar loop and no masked store, which
some processors run many times slower, and no memory past the tile is touched.

Numba's disk cache follows a loop's own file only: after editing this one, touch the loops that use it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from atenshim._kernels.loops.compiler import call_llvm, loop

_I32 = ir.IntType(32)
_TAIL_BYTES, _TILE_BYTES = 32, 256


def tiled(build: Callable[[int], Callable[..., None]]) -> Callable[[int, int], Callable[..., None]]:
    """From a function that writes a loop for vectors of some lanes, one that picks it by row width and item size."""

    @cache
    def compiled(lanes: int) -> Callable[..., None]:
        function = build(lanes)
        function.__qualname__ = f"{build.__name__}_{lanes}"  # each needs its own cache file and symbol
        return loop(function)

    def for_rows(width: int, itemsize: int) -> Callable[..., None]:
        tiles = -(-width * itemsize // _TILE_BYTES)
        longest, tail = -(-width // tiles), _TAIL_BYTES // itemsize
        return compiled(-(-longest // tail) * tail if longest > tail else 1 << (width - 1).bit_length())

    return for_rows


@loop
def tile_span(width: int, lanes: int, start: int) -> int:
    """The length of the tile that starts there: what is left of the row, shared evenly among the tiles it needs."""
    left = width - start
    return left if left <= lanes else -(-left // -(-left // lanes))


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes, self.alignment = element, lanes, element.bitwidth // 8
        self.tail = min(_TAIL_BYTES // self.alignment, max(lanes // 2, 1))
        self.llvm = self.of(lanes)
        super().__init__(f"Vector({element}, {lanes})")

    def of(self, lanes: int) -> Any:
        return ir.VectorType(ir.FloatType() if self.element.bitwidth == 32 else ir.DoubleType(), lanes)


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


register_model(Vector)(_VectorModel)


def _picked(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def _part(builder: Any, vector: Any, start: int, lanes: int) -> Any:
    return _picked(builder, vector, vector, list(range(start, start + lanes)))


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, lanes), None), scalar, _I32(0))
    return _picked(builder, first, first, [0] * lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, pointee: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def _pieces(context: Any, builder: Any, vector: Vector, array_type: Any, array: Any, offset: Any, span: Any) -> Any:
    """The address of each tail-sized piece of the tile at array[offset : offset + span]."""
    starts = [
        *map(span.type, range(0, vector.lanes - vector.tail, vector.tail)),
        builder.sub(span, span.type(vector.tail)),
    ]
    return [
        _address(context, builder, array_type, array, builder.add(offset, at), vector.of(vector.tail)) for at in starts
    ]


def _zeros(_typing: Any, array: Any, lanes: Any) -> Any:
    """A vector of `lanes` zeros of the array's element type."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, lanes), lambda *_: ir.Constant(vector.llvm, None)


def _load(_typing: Any, like: Vector, array: Any, _offset: Any, _span: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        whole, lanes, tail = ir.Constant(like.llvm, None), like.lanes, like.tail
        for number, address in enumerate(_pieces(context, builder, like, array, *args[1:])):
            piece = builder.load(address, align=like.alignment)
            repeated = _picked(builder, piece, piece, [lane % tail for lane in range(lanes)])
            whole = _picked(
                builder, whole, repeated, [lane + lanes * (lane // tail == number) for lane in range(lanes)]
            )
        return whole

    return like(like, array, types.intp, types.intp), build


def _store(_typing: Any, vector: Vector, array: Any, _offset: Any, _span: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        for number, address in enumerate(_pieces(context, builder, vector, array, *args[1:])):
            builder.store(_part(builder, args[0], number * vector.tail, vector.tail), address, align=vector.alignment)

    return types.void(vector, array, types.intp, types.intp), build


def _ask_for(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> None:
    address = _address(context, builder, array_type, array, offset, ir.IntType(8))
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


def _prefetch(_typing: Any, array: Any, _offset: Any) -> Any:
    return types.void(array, types.intp), lambda context, builder, _, args: _ask_for(context, builder, array, *args)


def _prefetch_tile(_typing: Any, like: Vector, array: Any, _offset: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        for lane in range(0, like.lanes, 64 // like.alignment):
            _ask_for(context, builder, array, args[1], builder.add(args[2], args[2].type(lane)))

    return types.void(like, array, types.intp), build


def _fused(builder: Any, first: Any, second: Any, total: Any) -> Any:
    bits = 32 if isinstance(total.type.element, ir.FloatType) else 64
    return call_llvm(builder, f"llvm.fmuladd.v{total.type.count}f{bits}", total.type, first, second, total)


def _multiply_add(_typing: Any, scale: Any, vector: Vector, _total: Vector) -> Any:
    """scale * vector + total."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _fused(builder, _spread(builder, args[0], vector.lanes), *args[1:])

    return vector(scale, vector, vector), build


def _multiply(_typing: Any, scale: Any, vector: Vector) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.fmul(_spread(builder, args[0], vector.lanes), args[1])

    return vector(scale, vector), build


def _maximum(_typing: Any, best: Vector, _other: Vector) -> Any:
    """NaN wins."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        old, new = args
        larger = builder.select(
            builder.fcmp_ordered(">", new, old), new, old
        )  # one instruction, which keeps an old NaN
        bits = ir.VectorType(ir.IntType(best.element.bitwidth), best.lanes)
        is_nan = builder.sext(builder.fcmp_unordered("uno", new, new), bits)
        return builder.bitcast(builder.or_(builder.bitcast(larger, bits), is_nan), best.llvm)

    return best(best, best), build


def _dot(_typing: Any, vector: Vector, _other: Vector, _span: Any) -> Any:
    """Of two tiles, counting once what head and tail both hold."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        tail = vector.tail
        *head, last = ([_part(builder, side, at, tail) for side in args[:2]] for at in range(0, vector.lanes, tail))
        overlap = _spread(builder, builder.sub(_I32(vector.lanes), builder.trunc(args[2], _I32)), tail)
        is_new = builder.icmp_signed(">=", ir.Constant(overlap.type, list(range(tail))), overlap)
        total = builder.select(is_new, builder.fmul(*last), ir.Constant(vector.of(tail), None))
        for pair in head:
            total = _fused(builder, *pair, total)
        while tail := tail // 2:
            total = builder.fadd(_part(builder, total, 0, tail), _part(builder, total, tail, tail))
        return builder.extract_element(total, _I32(0))

    return vector.element(vector, vector, types.intp), build


zeros = intrinsic(prefer_literal=True)(_zeros)
load, store, prefetch, prefetch_tile = map(intrinsic, (_load, _store, _prefetch, _prefetch_tile))
multiply, multiply_add, maximum, dot = map(intrinsic, (_multiply, _multiply_add, _maximum, _dot))
