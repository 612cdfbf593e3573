"""Tells a chance such as `1 - p - q`, which only rounding keeps from zero, from a rare event."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Bools, Floats

SUSPECT = 1e-12  # No remainder is larger.
_FEW_BITS = 20


def remainders_among(chances: Sequence[float]) -> set[float]:
    """Those of one call's positive chances that are left over from a subtraction.

    Size alone cannot tell, as a chance of 1e-18 may be meant. But a subtraction leaves a few units
    in the last place of the numbers that it took away, and a chance that is meant does not.
    """
    limit = min(SUSPECT, sys.float_info.epsilon * len(chances))
    tiny = [chance for chance in chances if chance <= limit]
    if not tiny or len(tiny) == len(chances):
        return set()
    # They are summed, because a remainder may have been shared out among several outcomes.
    units = math.fsum(tiny) / math.ulp(min(chance for chance in chances if chance > limit))
    if 1 <= round(units) <= 2**_FEW_BITS and abs(units - round(units)) < 1e-6:
        return set(tiny)
    # After a long tail of rare events, `1 - sum(tail)` stands out as the one round number.
    round_numbers = np.array(chances)[_are_round(np.array(chances))].tolist()
    return set(round_numbers) & set(tiny) if len(round_numbers) == 1 else set()


def _are_round(chances: Floats) -> Bools:
    return np.asarray(chances.view(np.int64) & (2 ** (53 - _FEW_BITS) - 1) == 0)


def may_have_remainders(sizes: Array, chance: Floats) -> Bools:
    """[move]: False where `remainders_among` is sure to find none, for many moves at once."""
    if not ((chance > 0) & (chance <= SUSPECT)).any():
        return np.zeros(len(sizes), bool)
    firsts, chance = sizes.cumsum() - sizes, np.append(chance, 0)  # A move may be empty.
    counts = np.add.reduceat(is_positive := chance > 0, firsts)
    limits = np.append(np.minimum(SUSPECT, sys.float_info.epsilon * counts).repeat(sizes), 0)
    is_tiny = is_positive & (chance <= limits)
    smallest = np.minimum.reduceat(np.where(chance > limits, chance, 1), firsts)
    units = np.add.reduceat(np.where(is_tiny, chance, 0), firsts) / np.spacing(smallest)
    has_round = np.logical_or.reduceat(is_tiny & _are_round(chance), firsts)
    return np.asarray(((units > 0.5) & (units < 2**_FEW_BITS + 1)) | has_round)
