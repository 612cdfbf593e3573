"""Names for the kinds of array that pass between modules, and small helpers for them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def bits(numbers: Array, width: int) -> Bools:
    return (numbers[..., None] >> np.arange(width) & 1).astype(bool)


def as_keys(observations: Array) -> Array:
    """Each observation of a batch as one item that can be sorted and compared."""
    rows = np.ascontiguousarray(observations).reshape(-1, math.prod(observations.shape[1:]))
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()


class WritableWhenUnpickled:
    """Ray and joblib unpickle arrays as read-only views, which an env could not play on."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            frozen = isinstance(value, np.ndarray) and not value.flags.writeable
            vars(self)[name] = value.copy("K") if frozen else value
