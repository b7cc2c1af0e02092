"""A few things for compiled code that Python has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once, alloca_once_value, get_item_pointer, raw_memcpy
from numba.extending import intrinsic

SCRATCH = 512


@intrinsic  # type: ignore[untyped-decorator]
def seldom(_: Any, condition: Any) -> Any:
    """The condition as it is. Without this hint the compiler may work out both cases, and wait for the slower."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = arguments[0].type
        expect = builder.module.declare_intrinsic("llvm.expect", [flag], ir.FunctionType(flag, [flag, flag]))
        return builder.call(expect, [arguments[0], flag(0)])

    return types.boolean(types.boolean), lower


@intrinsic  # type: ignore[untyped-decorator]
def eight_bytes(_: Any, cells: Any, row: Any, column: Any) -> Any:
    """Those of a raster from this column on, as one number. They must all lie within the row."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        raster = context.make_array(cells)(context, builder, arguments[0])
        first = get_item_pointer(context, builder, cells, raster, arguments[1:])
        return builder.load(builder.bitcast(first, ir.IntType(64).as_pointer()), align=1)

    return (types.int64(cells, types.intp, types.intp), lower) if cells.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def put_bytes(_: Any, cells: Any, first: Any, number: Any, count: Any) -> Any:
    """Stores the first bytes of a number in one go, from this cell of a contiguous array on. They must all fit."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.gep(context.make_array(cells)(context, builder, arguments[0]).data, [arguments[1]])
        raw_memcpy(builder, start, alloca_once_value(builder, arguments[2]), arguments[3], 1)
        return context.get_dummy_value()

    return (types.none(cells, types.intp, types.int64, types.intp), lower) if cells.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def scratch(_: Any, kind: Any) -> Any:
    """An array of `SCRATCH` numbers that lasts until the caller returns, for one that may not allocate.

    With it a loop can be split in two, so that its arithmetic is done for several items at once.
    """
    made = types.Array(kind.instance_type, 1, "C")

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, size = context.make_array(made)(context, builder), kind.instance_type.bitwidth // 8
        data = alloca_once(builder, context.get_data_type(made.dtype), SCRATCH)
        count, stride = (context.get_constant(types.intp, number) for number in (SCRATCH, size))
        context.populate_array(array, data=data, shape=[count], strides=[stride], itemsize=stride, meminfo=None)
        return array._getvalue()

    return made(kind), lower
