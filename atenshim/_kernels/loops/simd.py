"""Vectors that live in registers, for Numba loops. LLVM splits them to fit the host's instruction set.

Loads and stores take a count of live lanes and touch no memory past it, so any width works without a scalar tail.
Numba's disk cache follows a loop's own file only: after editing this one, touch the loops that use it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from atenshim._kernels.loops.compiler import call_llvm

_I32, _I64 = ir.IntType(32), ir.IntType(64)


def lanes_for(width: int, itemsize: int) -> int:
    """The smallest tile of one, two or four cache lines that holds a row."""
    return next((size for size in (64, 128) if width * itemsize <= size), 256) // itemsize


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        self.llvm = ir.VectorType(ir.FloatType() if element.bitwidth == 32 else ir.DoubleType(), lanes)
        self.suffix = f"v{lanes}f{element.bitwidth}"
        super().__init__(f"Vector({element}, {lanes})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


register_model(Vector)(_VectorModel)


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    first = builder.insert_element(blank, scalar, _I32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_I32, lanes), None))


def _masked(context: Any, builder: Any, vector: Vector, array_type: Any, array: Any, offset: Any, live: Any) -> Any:
    """The address, alignment and mask that LLVM's masked load and store take."""
    data = context.make_array(array_type)(context, builder, array).data
    address = builder.bitcast(builder.gep(data, [offset]), vector.llvm.as_pointer())
    lanes = ir.Constant(ir.VectorType(_I32, vector.lanes), list(range(vector.lanes)))
    mask = builder.icmp_signed("<", lanes, _spread(builder, builder.trunc(live, _I32), vector.lanes))
    return address, _I32(vector.element.bitwidth // 8), mask


def _zeros(_typing: Any, array: Any, lanes: Any) -> Any:
    """A vector of `lanes` zeros of the array's element type."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, lanes), lambda *_: ir.Constant(vector.llvm, None)


def _load(_typing: Any, like: Vector, array: Any, _offset: Any, _live: Any) -> Any:
    """array[offset : offset + live], padded with zeros to the size of `like`."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        access = _masked(context, builder, like, array, *args[1:])
        return call_llvm(
            builder, f"llvm.masked.load.{like.suffix}.p0", like.llvm, *access, ir.Constant(like.llvm, None)
        )

    return like(like, array, types.intp, types.intp), build


def _store(_typing: Any, vector: Vector, array: Any, _offset: Any, _live: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        access = _masked(context, builder, vector, array, *args[1:])
        call_llvm(builder, f"llvm.masked.store.{vector.suffix}.p0", ir.VoidType(), args[0], *access)

    return types.void(vector, array, types.intp, types.intp), build


def _prefetch(_typing: Any, array: Any, _offset: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        pointer = builder.bitcast(address, ir.IntType(8).as_pointer())
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(3), _I32(1))

    return types.void(array, types.intp), build


def _multiply_add(_typing: Any, scale: Any, vector: Vector, _total: Vector) -> Any:
    """scale * vector + total, where scale is a scalar or a vector."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        factor = args[0] if isinstance(scale, Vector) else _spread(builder, args[0], vector.lanes)
        return call_llvm(builder, f"llvm.fmuladd.{vector.suffix}", vector.llvm, factor, *args[1:])

    return vector(scale, vector, vector), build


def _multiply(_typing: Any, scale: Any, vector: Vector) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.fmul(_spread(builder, args[0], vector.lanes), args[1])

    return vector(scale, vector), build


def _maximum(_typing: Any, best: Vector, _other: Vector) -> Any:
    """NaN wins."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        keep = builder.or_(builder.fcmp_ordered(">=", *args), builder.fcmp_unordered("uno", args[0], args[0]))
        return builder.select(keep, *args)

    return best(best, best), build


def _sum_lanes(_typing: Any, vector: Vector) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        total, lanes = args[0], vector.lanes
        while lanes := lanes // 2:
            halves = [ir.Constant(ir.VectorType(_I32, lanes), list(range(at, at + lanes))) for at in (0, lanes)]
            total = builder.fadd(*(builder.shuffle_vector(total, total, half) for half in halves))
        return builder.extract_element(total, _I64(0))

    return vector.element(vector), build


zeros = intrinsic(prefer_literal=True)(_zeros)
load, store, prefetch, sum_lanes = map(intrinsic, (_load, _store, _prefetch, _sum_lanes))
multiply, multiply_add, maximum = map(intrinsic, (_multiply, _multiply_add, _maximum))
