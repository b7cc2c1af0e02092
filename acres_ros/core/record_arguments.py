"""How compiled code takes a record from Python.

Numba asks for the record's buffer, for which NumPy spells out all its fields at every call. That takes longer than a
driver's whole step. The address stands in the record itself: see `PyVoidScalarObject` in NumPy's `arrayscalars.h`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import get_or_insert_function, is_null, pointer_add
from numba.core.pythonapi import NativeValue, _unboxers

_VOID = "acres_ros_void_type"
_ADDRESS_AT = object.__basicsize__ + np.intp(0).itemsize
binding.add_symbol(_VOID, id(np.void))


def _unbox(kind: Any, given: Any, call: Any) -> Any:
    builder, python = call.builder, call.pyapi
    is_subtype = get_or_insert_function(
        builder.module, ir.FunctionType(ir.IntType(32), [python.pyobj] * 2), "PyType_IsSubtype"
    )
    is_wrong = is_null(builder, builder.call(is_subtype, [python.get_type(given), python.get_c_object(_VOID)]))
    with builder.if_then(is_wrong, likely=False):
        python.err_set_string("PyExc_TypeError", "expected a record")
    place = pointer_add(builder, given, _ADDRESS_AT, call.context.get_value_type(kind).as_pointer())
    return NativeValue(builder.load(builder.select(is_wrong, builder.bitcast(given, place.type), place)), is_wrong)


@contextmanager
def taking_records_directly() -> Iterator[None]:
    """For what is compiled within. A user's own compiled code is left as it is."""
    import_module("numba.core.boxing")  # It registers the usual way.
    usual, _unboxers.functions[types.Record] = _unboxers.functions[types.Record], _unbox
    try:
        yield
    finally:
        _unboxers.functions[types.Record] = usual
