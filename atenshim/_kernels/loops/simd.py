"""Vectors that live in registers, for Numba loops.

A row is cut into tiles, and a tile is held in one vector, which is a few register-sized pieces. The last piece ends
where the tile does, overlapping the one before if need be. So any width needs no scalar loop and no masked store,
which some processors run many times slower, and no memory past the tile is touched.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from atenshim._kernels.loops.compiler import call_llvm, loop, specialised

_I32 = ir.IntType(32)
_PIECE_BYTES, _TILE_BYTES, _BLOCK_ROWS = 32, 256, 64


def tiled(build: Callable[[int], Callable[..., None]]) -> Callable[[int, int], Callable[..., None]]:
    """From a function that writes a loop for vectors of some lanes, one that picks it by row width and item size."""

    @cache
    def compiled(lanes: int) -> Callable[..., None]:
        return specialised(build(lanes), lanes)

    def for_rows(width: int, itemsize: int) -> Callable[..., None]:
        tiles = -(-width * itemsize // _TILE_BYTES)
        longest, piece = -(-width // tiles), _PIECE_BYTES // itemsize
        return compiled(-(-longest // piece) * piece if longest > piece else 1 << (width - 1).bit_length())

    return for_rows


@loop
def steps(start: int, stop: int, width: int, lanes: int) -> int:
    return -(-(stop - start) // _BLOCK_ROWS) * -(-width // lanes)


@loop
def tile_at(step: int, start: int, stop: int, width: int, lanes: int) -> tuple[int, int, int, int]:
    """A step's rows, and its tile's offset and span. Each tile of a block of rows comes while the block is cached."""
    tiles = -(-width // lanes)
    first, number = start + step // tiles * _BLOCK_ROWS, step % tiles
    offset = width * number // tiles
    return first, min(first + _BLOCK_ROWS, stop), offset, width * (number + 1) // tiles - offset


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes, self.alignment = element, lanes, element.bitwidth // 8
        self.piece_lanes = min(_PIECE_BYTES // self.alignment, max(lanes // 2, 1))
        self.piece = ir.VectorType(ir.FloatType() if element.bitwidth == 32 else ir.DoubleType(), self.piece_lanes)
        self.llvm = ir.ArrayType(self.piece, lanes // self.piece_lanes)
        super().__init__(f"Vector({element}, {lanes})")

    def split(self, builder: Any, whole: Any) -> list[Any]:
        return [builder.extract_value(whole, number) for number in range(self.llvm.count)]

    def join(self, builder: Any, pieces: Iterable[Any]) -> Any:
        whole = ir.Constant(self.llvm, None)
        for number, piece in enumerate(pieces):
            whole = builder.insert_value(whole, piece, number)
        return whole

    def map(self, builder: Any, function: Callable[..., Any], *wholes: Any) -> Any:
        return self.join(builder, map(function, *(self.split(builder, whole) for whole in wholes)))


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


register_model(Vector)(_VectorModel)


def _picked(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, lanes), None), scalar, _I32(0))
    return _picked(builder, first, first, [0] * lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, pointee: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def _pieces(context: Any, builder: Any, vector: Vector, array_type: Any, array: Any, offset: Any, span: Any) -> Any:
    """The address of each piece of the tile at array[offset : offset + span]."""
    step = vector.piece_lanes
    starts = [*map(span.type, range(0, vector.lanes - step, step)), builder.sub(span, span.type(step))]
    return [_address(context, builder, array_type, array, builder.add(offset, at), vector.piece) for at in starts]


def _zeros(_typing: Any, array: Any, lanes: Any) -> Any:
    """A vector of `lanes` zeros of the array's element type."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, lanes), lambda *_: ir.Constant(vector.llvm, None)


def _load(_typing: Any, like: Vector, array: Any, _offset: Any, _span: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        addresses = _pieces(context, builder, like, array, *args[1:])
        return like.join(builder, (builder.load(address, align=like.alignment) for address in addresses))

    return like(like, array, types.intp, types.intp), build


def _store(_typing: Any, vector: Vector, array: Any, _offset: Any, _span: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        addresses = _pieces(context, builder, vector, array, *args[1:])
        for piece, address in zip(vector.split(builder, args[0]), addresses, strict=True):
            builder.store(piece, address, align=vector.alignment)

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


def _multiply_add(_typing: Any, scale: Any, vector: Vector, _total: Vector) -> Any:
    """scale * vector + total, rounded twice as by SciPy."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        factor = _spread(builder, args[0], vector.piece_lanes)
        return vector.map(builder, lambda piece, total: builder.fadd(total, builder.fmul(factor, piece)), *args[1:])

    return vector(scale, vector, vector), build


def _multiply(_typing: Any, scale: Any, vector: Vector) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return vector.map(builder, partial(builder.fmul, _spread(builder, args[0], vector.piece_lanes)), args[1])

    return vector(scale, vector), build


def _larger(builder: Any, old: Any, new: Any) -> Any:
    """NaN wins."""
    bits = ir.VectorType(ir.IntType(32 if isinstance(old.type.element, ir.FloatType) else 64), old.type.count)
    kept = builder.select(builder.fcmp_ordered(">", new, old), new, old)  # one instruction; an old NaN stays
    is_nan = builder.sext(builder.fcmp_unordered("uno", new, new), bits)
    return builder.bitcast(builder.or_(builder.bitcast(kept, bits), is_nan), old.type)


def _maximum(_typing: Any, best: Vector, _other: Vector) -> Any:
    return best(best, best), lambda _context, builder, _, args: best.map(builder, partial(_larger, builder), *args)


def _add_products(_typing: Any, vector: Vector, _other: Vector, _total: Vector) -> Any:
    """vector * other + total, lane by lane."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return vector.map(builder, lambda a, b, total: builder.fadd(total, builder.fmul(a, b)), *args)

    return vector(vector, vector, vector), build


def _in_pairs(builder: Any, vector: Vector, whole: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combines neighbouring lanes, then neighbouring results, until one is left. The vector has two pieces at most."""
    pieces = vector.split(builder, whole)
    first, second, lanes = pieces[0], pieces[-1], vector.lanes
    while lanes > 1:
        first = second = combine(*(_picked(builder, first, second, list(range(at, lanes, 2))) for at in (0, 1)))
        lanes //= 2
    return builder.extract_element(first, _I32(0))


def _sum_in_pairs(_typing: Any, vector: Vector) -> Any:
    return vector.element(vector), lambda _context, builder, _, args: _in_pairs(builder, vector, args[0], builder.fadd)


def _largest_lane(_typing: Any, vector: Vector) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _in_pairs(builder, vector, args[0], partial(_larger, builder))

    return vector.element(vector), build


zeros = intrinsic(prefer_literal=True)(_zeros)
load, store, prefetch, prefetch_tile = map(intrinsic, (_load, _store, _prefetch, _prefetch_tile))
multiply, multiply_add, add_products, maximum = map(intrinsic, (_multiply, _multiply_add, _add_products, _maximum))
sum_in_pairs, largest_lane = map(intrinsic, (_sum_in_pairs, _largest_lane))
