"""Small stack arrays that the compiler keeps in registers, so that each env is one SIMD lane.

A loop copies an env's row into such an array, works on it and copies it back. That needs rules
whose `widths` are constants and that index their state by constants alone. For other rules the
array is empty, and the same loops work on the row in place.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import config, extending, njit, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from ..arrays import Array
from .jit import Class, jit_struct_with_constants
from .rules import Rules

MOST_SLOTS = 32
VARYING = 0, 0, 0  # The `widths` of rules whose sizes are known only at run time.
_MOST_INTERLEAVED = 8  # SIMD writes longer rows by scatter, which is slower than no SIMD.

_sized_classes: dict[type, type] = {}


def sized_by(*names: str) -> Callable[[Class], Class]:
    """Marks a subclass of some rules as their fixed-size form, which `fit_to_registers` uses.

    The named fields are compiled in. They must settle the `widths` and the length of every loop.
    """

    def register(cls: Class) -> Class:
        _sized_classes[cls.__mro__[1]] = cls
        return jit_struct_with_constants(*names)(cls)

    return register


def fit_to_registers(rules: Rules) -> Rules:
    """Returns the rules' fixed-size form if it exists and is small enough, else the rules."""
    sized_class = _sized_classes.get(type(rules))
    sized: Rules = sized_class(*cast(tuple[object, ...], rules)) if sized_class else rules
    return sized if sized.widths() != VARYING and max(sized.widths()) <= MOST_SLOTS else rules


@extending.intrinsic  # type: ignore[untyped-decorator]
def _on_stack(_typing: Any, like: Any, length: Any) -> Any:
    array_type = types.Array(like.dtype, 1, "C")

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(like.dtype)
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        slots = cgutils.alloca_once(builder, item, MOST_SLOTS)
        array = context.make_array(array_type)(context, builder)
        populate_array(array, slots, [arguments[1]], [size], size, None)
        return array._getvalue()

    return array_type(like, types.intp), build


def _on_heap(like: Array, length: int) -> Array:
    return np.zeros(length, like.dtype)


# Returns an uninitialised array of up to `MOST_SLOTS` items, valid until the caller returns.
on_stack = _on_heap if config.DISABLE_JIT else _on_stack


@extending.intrinsic  # type: ignore[untyped-decorator]
def _fence(_typing: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        builder.fence("acquire", "singlethread")
        return context.get_dummy_value()

    return types.none(), build


# Keeps the loop around it out of SIMD. It costs no instruction.
_forbid_simd = (lambda: None) if config.DISABLE_JIT else _fence


@extending.intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_typing: Any, row: Any, slot: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = context.make_array(row)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(first, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # Read, high locality, data.
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(hint, [address, *flags])
        return context.get_dummy_value()

    return types.none(row, types.intp), build


# Starts to bring a slot of a row into the processor's cache. A slot out of range does no harm.
prefetch = (lambda row, slot: None) if config.DISABLE_JIT else _prefetch


# Numba inlines these: callers know the width, and a call cannot return a view without refcounts.
@njit(inline="always")  # type: ignore[untyped-decorator]
def load_row(rows: Array, index: int, local: Array) -> Array:
    """Copies the row into `local` and returns that, or the row itself if `local` is empty."""
    for slot in range(len(local)):
        local[slot] = rows[index, slot]
    return local if len(local) else rows[index]


@njit(inline="always")  # type: ignore[untyped-decorator]
def store_row(rows: Array, index: int, local: Array) -> None:
    for slot in range(len(local)):
        rows[index, slot] = local[slot]


@njit(inline="always")  # type: ignore[untyped-decorator]
def store_packed_row(rows: Array, index: int, local: Array) -> None:
    """Does `store_row` for a C-ordered array, so that the compiler knows the stride."""
    if len(local) > _MOST_INTERLEAVED:
        _forbid_simd()
    for slot in range(len(local)):
        rows.flat[np.int64(index) * len(local) + slot] = local[slot]
