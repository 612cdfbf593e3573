"""Finds *remainders*: chances such as `1 - p - q` that only rounding keeps from being zero.

Size alone cannot tell a remainder from a rare event, since a chance of 1e-18 may be meant. But a
subtraction leaves a small multiple of the last bit of its operands, and a rare event does not.
"""

import math
import sys
from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Bools, Floats

LARGEST_REMAINDER = 1e-12
_FEW_BITS = 20  # A remainder has at most this many significant bits.


def remainders_among(chances: Sequence[float]) -> set[float]:
    """Returns the remainders among the positive chances of one move."""
    limit = min(LARGEST_REMAINDER, sys.float_info.epsilon * len(chances))
    tiny = [chance for chance in chances if chance <= limit]
    if not tiny or len(tiny) == len(chances):
        return set()
    # They are summed, because a remainder may have been shared out among several outcomes.
    units = math.fsum(tiny) / math.ulp(min(chance for chance in chances if chance > limit))
    if 1 <= round(units) <= 2**_FEW_BITS and abs(units - round(units)) < 1e-6:
        return set(tiny)
    # After a long tail of rare events, `1 - sum(tail)` stands out as the one number with few bits.
    short_numbers = np.array(chances)[_have_few_bits(np.array(chances))].tolist()
    return set(short_numbers) & set(tiny) if len(short_numbers) == 1 else set()


def _have_few_bits(chances: Floats) -> Bools:
    return np.asarray(chances.view(np.int64) & (2 ** (53 - _FEW_BITS) - 1) == 0)


def may_have_remainders(sizes: Array, chance: Floats) -> Bools:
    """Screens many moves at once. It gives False where `remainders_among` would find none."""
    if not ((chance > 0) & (chance <= LARGEST_REMAINDER)).any():
        return np.zeros(len(sizes), bool)
    firsts, chance = first_branches(sizes), np.append(chance, 0)  # A move may be empty.
    counts = np.add.reduceat(is_positive := chance > 0, firsts)
    limits = np.append(
        np.minimum(LARGEST_REMAINDER, sys.float_info.epsilon * counts).repeat(sizes), 0
    )
    is_tiny = is_positive & (chance <= limits)
    smallest = np.minimum.reduceat(np.where(chance > limits, chance, 1), firsts)
    units = np.add.reduceat(np.where(is_tiny, chance, 0), firsts) / np.spacing(smallest)
    has_short = np.logical_or.reduceat(is_tiny & _have_few_bits(chance), firsts)
    return np.asarray(((units > 0.5) & (units < 2**_FEW_BITS + 1)) | has_short)


def first_branches(sizes: Array) -> Array:
    """Returns the index of each move's first branch, given how many branches each has."""
    return np.asarray(sizes.cumsum() - sizes)
