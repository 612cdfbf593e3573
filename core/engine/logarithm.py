"""A logarithm that runs in SIMD, which a call to the C library's does not."""

import math

import numpy as np

from .jit import compiled_estimate

_FRACTION_BITS = 52
_ROOT_OF_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))  # As bits.
_LOG_2 = math.log(2)


@compiled_estimate
def simd_log(number: float) -> float:
    """Returns the natural logarithm of a positive, normal float, to a relative error of 2**-50."""
    bits = np.float64(number).view(np.int64)
    exponent = (bits - _ROOT_OF_HALF) >> _FRACTION_BITS
    near_one = np.int64(bits - (exponent << _FRACTION_BITS)).view(np.float64)
    # log(x) = 2 (s + s**3 / 3 + s**5 / 5 + ...) for s = (x - 1) / (x + 1), and here |s| < 0.172.
    s = (near_one - 1) / (near_one + 1)
    s2 = s * s  # The terms are summed in groups, which the CPU can work on side by side.
    s4 = s2 * s2
    s8 = s4 * s4
    low = (2 / 3 + 2 / 5 * s2) + (2 / 7 + 2 / 9 * s2) * s4
    high = (2 / 11 + 2 / 13 * s2) + (2 / 15 + 2 / 17 * s2) * s4 + 2 / 19 * s8
    return float(exponent * _LOG_2 + (2 * s + s * s2 * (low + high * s8)))
