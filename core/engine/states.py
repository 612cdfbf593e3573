"""The memory layout of many envs' states: a row per env, stored column by column for SIMD.

Before it uses SIMD, compiled code checks at run time that no two columns overlap. The compiler
gives up on that for wide states, so their height is compiled in, which proves the columns apart.
"""

import numpy as np

from ..arrays import Ints
from .jit import Constant, compiled
from .registers import VARYING
from .rules import Rules

_MOST_CHECKED_COLUMNS = 12
_SPARE_ROWS = 128  # Many columns that lie a power of two apart would evict each other from cache.
_CACHE_LINE = 8  # In slots.


@compiled
def _spare_rows(rules: Rules) -> int:
    return _SPARE_ROWS if rules.widths()[0] > _MOST_CHECKED_COLUMNS else 0


def blank_states(rules: Rules, envs: int, width: int) -> Ints:
    """Returns zeroed states, aligned to a cache line. Wide ones are followed by spare rows."""
    if rules.widths() == VARYING:
        return np.zeros((envs, width), np.int64)
    height = envs + _spare_rows(rules)
    slots = np.zeros(height * width + _CACHE_LINE, np.int64)
    first = -slots.ctypes.data // slots.itemsize % _CACHE_LINE
    return slots[first : first + height * width].reshape((height, width), order="F")


def height_of(rules: Rules, states: Ints) -> int:
    """Returns the number of rows, for a loop to pass to `declare_height`."""
    return Constant(len(states)) if _spare_rows(rules) else len(states)


@compiled
def declare_height(rules: Rules, states: Ints, height: int) -> None:
    if _spare_rows(rules):
        assert len(states) == height  # From here on the compiler uses the constant.


@compiled
def count_envs(rules: Rules, states: Ints) -> np.uint64:
    """Returns the count as unsigned, as Numba's check for a negative index can prevent SIMD."""
    return np.uint64(len(states) - _spare_rows(rules))
