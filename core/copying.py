"""Copies users' objects so that a NumPy view in the copy still shows the array that it viewed.

`pickle` and `copy.deepcopy` give each view memory of its own. An env that writes to a board and
observes a slice of it would then show one frozen observation for ever.
"""

from array import array
from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np

Thing = TypeVar("Thing")


def view_recipe(thing: Any) -> tuple[Callable[..., Any], tuple[Any, ...]] | None:
    """Returns pickle's recipe for a view of numbers, or None for any other object."""
    if type(thing) is not np.ndarray or thing.dtype.hasobject or not thing.size:
        return None
    base: Any = thing.base
    if type(base) is np.ndarray and isinstance(base.base, memoryview | bytearray | array):
        base = base.base
    if isinstance(base, memoryview):
        base = base.obj
    if isinstance(base, bytearray | array):
        start = np.frombuffer(base, np.uint8).ctypes.data
    elif type(base) is np.ndarray and base.flags.forc and not base.dtype.hasobject:
        start = base.ctypes.data
    else:
        return None
    return np.ndarray, (thing.shape, thing.dtype, base, thing.ctypes.data - start, thing.strides)


def copy_with_views(thing: Thing) -> Thing:
    """Returns a deep copy, in which each view shows the copy of its array."""
    first_memo: dict[int, Any] = {}
    plain_copy = deepcopy(thing, first_memo)
    memo: dict[int, Any] = {}
    for part in first_memo.get(id(first_memo), ()):  # Here `deepcopy` lists all that it copied.
        if recipe := view_recipe(part):
            make, arguments = recipe
            memo[id(part)] = make(*deepcopy(arguments, memo))
    return deepcopy(thing, memo) if memo else plain_copy
