"""Names for the kinds of array that pass between modules, and sets as arrays of flags."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def bits(numbers: Array, width: int) -> Bools:
    return (numbers[..., None] >> np.arange(width) & 1).astype(bool)
