"""Names for the kinds of array that pass between modules, and small helpers for them."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def bits(numbers: Array, width: int) -> Bools:
    """Returns the lowest `width` bits of each number along a new last axis, lowest first."""
    return (numbers[..., None] >> np.arange(width) & 1).astype(bool)


def as_keys(observations: Array) -> Array:
    """Views each observation of a batch as one item, which can be sorted and compared."""
    rows = np.ascontiguousarray(observations).reshape(-1, math.prod(observations.shape[1:]))
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()


def ranges(firsts: Array, sizes: Array) -> Ints:
    """Returns the concatenation of `range(first, first + size)` for each first and size."""
    return np.asarray(np.repeat(firsts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum()))


def packed(numbers: Sequence[Any], dtype: type) -> Array:
    """Converts a long list to a read-only array, in half the time of `np.array`."""
    layout = struct.Struct(f"{len(numbers)}{np.dtype(dtype).char}")
    return np.frombuffer(layout.pack(*numbers), dtype)


def floats_of(numbers: Sequence[Any]) -> Floats:
    """Converts a list to floats, with NaN for whatever is not a number or is too large."""
    try:
        return packed(numbers, np.float64)
    except (struct.error, OverflowError):
        if len(numbers) == 1:
            return np.array([np.nan])
    half = len(numbers) // 2
    return np.append(floats_of(numbers[:half]), floats_of(numbers[half:]))


class WritableWhenUnpickled:
    """A mixin that copies read-only arrays on unpickling, as Ray and joblib produce them."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            frozen = isinstance(value, np.ndarray) and not value.flags.writeable
            vars(self)[name] = value.copy("K") if frozen else value
