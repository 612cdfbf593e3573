"""Small arrays that live in registers, which lets the compiler run many episodes as SIMD lanes.

That works for rules whose `widths` are constants and that index their state by constants alone.
Other rules run through the same loops, on the rows where they lie.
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

_sized_kinds: dict[type, type] = {}


def sized_by(*names: str) -> Callable[[Class], Class]:
    """Mark a subclass of some rules as their form for `fit_to_registers`.

    The named fields are compiled in. They must settle the `widths` and the length of every loop.
    """

    def register(cls: Class) -> Class:
        _sized_kinds[cls.__mro__[1]] = cls
        return jit_struct_with_constants(*names)(cls)

    return register


def fit_to_registers(rules: Rules) -> Rules:
    """The same rules with constant sizes, if they have such a form and are small enough for it."""
    kind = _sized_kinds.get(type(rules))
    sized: Rules = kind(*cast(tuple[object, ...], rules)) if kind else rules
    return sized if sized.widths() != VARYING and max(sized.widths()) <= MOST_SLOTS else rules


@extending.intrinsic  # type: ignore[untyped-decorator]
def _on_stack(_typing: Any, like: Any, length: Any) -> Any:
    kind = types.Array(like.dtype, 1, "C")

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(like.dtype)
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        slots = cgutils.alloca_once(builder, item, MOST_SLOTS)
        array = context.make_array(kind)(context, builder)
        populate_array(array, slots, [arguments[1]], [size], size, None)
        return array._getvalue()

    return kind(like, types.intp), build


def _on_heap(like: Array, length: int) -> Array:
    return np.zeros(length, like.dtype)


# An unset array of up to `MOST_SLOTS` items like these. It ends with its caller.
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
        settings = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # To read, soon, as data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, *settings])
        return context.get_dummy_value()

    return types.none(row, types.intp), build


# Starts to bring a slot of a row into the processor's cache. A slot out of range does no harm.
prefetch = (lambda row, slot: None) if config.DISABLE_JIT else _prefetch


# Pasted into their callers, which know the width. Lean functions may not return a view either.
@njit(inline="always")  # type: ignore[untyped-decorator]
def load_row(rows: Array, index: int, spare: Array) -> Array:
    """A copy of the row in `spare`, or the row itself if `spare` is empty."""
    for slot in range(len(spare)):
        spare[slot] = rows[index, slot]
    return spare if len(spare) else rows[index]


@njit(inline="always")  # type: ignore[untyped-decorator]
def store_row(rows: Array, index: int, spare: Array) -> None:
    for slot in range(len(spare)):
        rows[index, slot] = spare[slot]


@njit(inline="always")  # type: ignore[untyped-decorator]
def store_packed_row(rows: Array, index: int, spare: Array) -> None:
    """`store_row` for rows that lie one after another, whose stride is then a constant."""
    if len(spare) > _MOST_INTERLEAVED:
        _forbid_simd()
    for slot in range(len(spare)):
        rows.flat[np.int64(index) * len(spare) + slot] = spare[slot]
